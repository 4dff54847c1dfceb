"""Feeds the page from a recording."""

import asyncio

from swarmtag_core.errors import InputError
from swarmtag_core.live.messages import Report
from swarmtag_ground.control.actions import Control, Receipt
from swarmtag_ground.control.progress import Entries
from swarmtag_ground.page.scenes import PAST, Ask, Intro, PageScene, make_scene
from swarmtag_ground.recording.reader import Recording

REPORT_LIFE = 2.0  # s for which a report fills its vehicle's row


class ReplayFeed:
    def __init__(self, recording: Recording) -> None:
        self.intro = Intro(recording.header, (recording.start, recording.end), recording.events)
        self._recording = recording

    async def scene(self, ask: Ask, shown: object) -> tuple[PageScene, object]:
        now = self._recording.last_truth(ask.time)
        start = min(max(now - PAST, ask.since or 0.0), now)
        steps = list(self._recording.steps(start, now, [ask.vehicle or 0]))
        if self.intro.header.source == "eval" and steps and (last := steps[-1].snapshot):
            steps = [s for s in steps if s.snapshot and s.snapshot.episode == last.episode]
        period = self.intro.header.scenario.clock.period
        scene = make_scene(
            steps, self._reports(now), steps[-1].status if steps else None, ask, period
        )
        if scene.truth and scene.truth.over:
            scene.played = self._played(now)
        return scene, None

    async def damage(self) -> list[str]:
        """Apart from the scenes, which do not wait while every byte is checked."""
        return await asyncio.to_thread(lambda: list(map(str, self._recording.damage)))

    async def control(self, control: Control, patience: float) -> Receipt:
        raise InputError("This is a replay, which takes no controls.")

    def _reports(self, now: float) -> dict[int, Report]:
        """Each vehicle's newest. Most are in the last step, which spares decoding older ones."""
        reports: dict[int, Report] = {}
        for since in (now, now - REPORT_LIFE):
            if lacking := self.intro.header.teams.keys() - reports.keys():
                for step in self._recording.steps(since, now, lacking):
                    reports |= step.reports
        return reports

    def _played(self, now: float) -> Entries | None:
        begun = [e.time for e in self.intro.events if e.kind == "play" and e.time <= now + 1e-6]
        step = next(self._recording.steps(begun[-1], begun[-1], ()), None) if begun else None
        return step.status.entries if step and step.status else None
