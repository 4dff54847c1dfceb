"""Stands between the match's thread, which never waits, and the server's, which may."""

import asyncio
import contextlib
import math
import queue
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

import psutil

from swarmtag_core.live.messages import Report
from swarmtag_ground.control.actions import Control, Receipt
from swarmtag_ground.control.episodes import EpisodeSummary
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.status import Status
from swarmtag_ground.page.replay import replay_command
from swarmtag_ground.page.scenes import Ask, Intro, PageScene, list_rates, make_scene
from swarmtag_ground.recording.layout import Header
from swarmtag_ground.recording.reader import Step

KEPT = 30.0  # s of steps, for the chart of a vehicle that has just been chosen
PULSE = 1.0  # s of wall time after which a page gets a scene though nothing has changed
BUSY = 60.0  # % of all cores in use, beyond which pages draw only once a step
BUSY_FOR = 10.0  # s, so that the pages' own thrift does not end it at once


class LiveState(NamedTuple):
    """The match at one moment. Nothing in it is changed afterwards."""

    steps: tuple[Step, ...]
    reports: dict[int, Report]
    status: Status
    episodes: tuple[EpisodeSummary, ...]
    event_count: int
    heard: float  # Unix time of the last step's arrival

    def is_news(self, last: LiveState, hidden: bool) -> bool:
        if hidden:
            return self.status.phase != last.status.phase
        return self.heard != last.heard or self.status != last.status


type Shown = tuple[LiveState, int | None]  # with the vehicle whose rates the page has


class LiveFeed:
    def __init__(
        self, header: Header, folder: Path, events: Sequence[Event], view: LiveState
    ) -> None:
        """`events` may grow."""
        self.intro = Intro(header, replay_command(folder))
        self.view, self._events = view, events
        self._requests: queue.SimpleQueue[tuple[Control, Future[Receipt]]] = queue.SimpleQueue()
        self._next: Future[None] = Future()
        self._looked_at = self._busy_at = -math.inf

    # On the match's thread.

    def publish(self, view: LiveState) -> None:
        self.view = view
        published, self._next = self._next, Future()
        published.set_result(None)

    def requests(self) -> Iterator[tuple[Control, Future[Receipt]]]:
        while not self._requests.empty():
            control, answer = self._requests.get()
            if answer.set_running_or_notify_cancel():
                yield control, answer

    # On the server's.

    async def scene(self, ask: Ask, shown: Shown | None) -> tuple[PageScene, Shown]:
        """It waits for the match's thread, so a page hears nothing from a station that hangs."""
        last, charted = shown or (None, None)
        view, due = await self._after(last), time.monotonic() + PULSE
        while last and not view.is_news(last, ask.hidden) and time.monotonic() < due:
            view = await self._after(view)
        header = self.intro.header
        scene = make_scene(header, view.steps, view.reports, view.status, ask)
        scene.heard, scene.busy = view.heard, self._is_busy()
        scene.events = self._events[last.event_count if last else 0 : view.event_count]
        if not last or view.episodes is not last.episodes:
            scene.episodes = view.episodes
        # The last step that the page has comes again, as its command was not yet known.
        since = (ask.since or 0.0) if ask.vehicle == charted else 0.0
        scene.rates = list_rates(header, (s for s in view.steps if s.time >= since), ask.vehicle)
        return scene, (view, ask.vehicle)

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

    def _is_busy(self) -> bool:
        if (now := time.monotonic()) - self._looked_at >= PULSE:
            self._looked_at = now
            if psutil.cpu_percent() > BUSY:
                self._busy_at = now
        return now - self._busy_at < BUSY_FOR

    async def _after(self, shown: LiveState | None) -> LiveState:
        while True:
            following = self._next  # taken first, so that no view slips by in between
            if self.view is not shown:
                return self.view
            await asyncio.shield(asyncio.wrap_future(following))
