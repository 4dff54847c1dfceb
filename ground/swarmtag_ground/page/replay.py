"""Feeds the page from a recording."""

from swarmtag_core.errors import InputError
from swarmtag_core.live.messages import Report
from swarmtag_ground.control.actions import Control, Receipt
from swarmtag_ground.page.scenes import PAST, Ask, Intro, PageScene, make_scene
from swarmtag_ground.recording.reader import Recording

REPORT_LIFE = 2.0  # s for which a report fills its vehicle's row


class ReplayFeed:
    def __init__(self, recording: Recording) -> None:
        self.intro = Intro(recording.header, (recording.start, recording.end), recording.events)
        self._recording = recording

    async def scene(self, ask: Ask, shown: object) -> tuple[PageScene, object]:
        now = self._recording.last_truth(ask.time)
        start = max(now - PAST, min(ask.since or 0.0, now - REPORT_LIFE))
        steps = list(self._recording.steps(start, now))
        reports: dict[int, Report] = {}
        for step in steps:
            if step.time >= now - REPORT_LIFE:
                reports |= step.reports
        period = self.intro.header.scenario.clock.period
        return make_scene(steps, reports, steps[-1].status, ask, period), None

    async def control(self, control: Control, patience: float) -> Receipt:
        raise InputError("This is a replay, which takes no controls.")
