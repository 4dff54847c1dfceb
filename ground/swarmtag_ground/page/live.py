"""Stands between the match's thread, which never waits, and the server's, which may."""

import asyncio
import contextlib
import queue
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple

from swarmtag_core.live.messages import Report
from swarmtag_ground.control.actions import Control, Receipt
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.progress import Entries
from swarmtag_ground.control.status import Status
from swarmtag_ground.page.scenes import Ask, Intro, PageScene, make_scene
from swarmtag_ground.recording.layout import Header
from swarmtag_ground.recording.reader import Step


class LiveState(NamedTuple):
    """The match at one moment. Nothing in it is changed afterwards."""

    steps: tuple[Step, ...]
    reports: dict[int, Report]
    status: Status
    events: tuple[Event, ...]  # the newest
    event_count: int  # of all there have been
    heard: float  # Unix time of the last step's arrival


class LiveFeed:
    def __init__(self, header: Header, view: LiveState) -> None:
        self.intro = Intro(header)
        self.view = view
        self._played: Entries | None = None
        self._requests: queue.SimpleQueue[tuple[Control, Future[Receipt]]] = queue.SimpleQueue()
        self._next: Future[None] = Future()

    # On the match's thread.

    def publish(self, view: LiveState) -> None:
        if view.status.phase == "play":
            self._played = view.status.entries
        self.view = view
        published, self._next = self._next, Future()
        published.set_result(None)

    def requests(self) -> Iterator[tuple[Control, Future[Receipt]]]:
        while not self._requests.empty():
            control, answer = self._requests.get()
            if answer.set_running_or_notify_cancel():
                yield control, answer

    # On the server's.

    async def scene(self, ask: Ask, shown: object) -> tuple[PageScene, object]:
        view = await self._after(shown)
        period = self.intro.header.scenario.clock.period
        scene = make_scene(view.steps, view.reports, view.status, ask, period)
        new = view.event_count - ask.events
        scene.events = view.events[-new:] if new > 0 else ()
        scene.event_count, scene.heard = view.event_count, view.heard
        scene.played = self._played
        return scene, view

    async def damage(self) -> list[str]:
        return []

    async def control(self, control: Control, patience: float) -> Receipt:
        """The receipt once every vehicle has confirmed, or as it stands after `patience` s."""
        answer: Future[Receipt] = Future()
        self._requests.put((control, answer))
        receipts = [await asyncio.wrap_future(answer)]
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._follow(receipts), patience)
        return receipts[0]

    async def _follow(self, receipts: list[Receipt]) -> None:
        view = None
        while receipts[0].waiting and not (view and view.status.phase == "done"):
            view = await self._after(view)
            if (newer := view.status.receipt) and newer.number >= receipts[0].number:
                if newer.number > receipts[0].number:
                    return
                receipts[0] = newer

    async def _after(self, shown: object) -> LiveState:
        while True:
            following = self._next  # taken first, so that no view slips by in between
            if self.view is not shown:
                return self.view
            await asyncio.shield(asyncio.wrap_future(following))
