"""Feeds the page from a recording."""

import asyncio
import re
import shlex
from bisect import bisect
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from swarmtag_core.errors import InputError
from swarmtag_core.live.messages import Report
from swarmtag_ground.control.actions import Control, Receipt
from swarmtag_ground.control.episodes import Entries, EpisodeLog, EpisodeSummary
from swarmtag_ground.control.events import Event
from swarmtag_ground.page.scenes import TRAIL, Ask, Intro, PageScene, list_rates, make_scene
from swarmtag_ground.recording.reader import Recording

REPORT_LIFE = 2.0  # s for which a report fills its vehicle's row
LONGEST_CHART = 120.0  # s

type Span = tuple[float, float]
type Charted = tuple[int | None, Span | None]  # the vehicle and the times whose rates a page has


def replay_command(path: Path) -> str:
    return shlex.join(["swarmtag", "replay", str(path)])


def list_episodes(recording: Recording) -> tuple[EpisodeSummary, ...]:
    """From the steps at which one began or ended, or the phase changed."""
    turns = {e.time for e in recording.events if e.kind in ("play", "result", "phase")}
    times = {recording.last_truth(time) for time in (*turns, recording.start, recording.end)}
    log, policies = EpisodeLog(), dict[int, Entries]()
    for time in sorted(times):
        for _, truth, _, status in recording.steps(time, time, ()):
            if truth and status:
                # Only where the episode's own steps are lost does a later status stand in.
                for number in (truth.episode, *truth.results):
                    policies.setdefault(number, status.entries)
                log.hear(truth, policies.__getitem__)
                if status.failure:
                    log.call_off(truth)
    return log.episodes


class ReplayFeed:
    def __init__(self, recording: Recording) -> None:
        span = (recording.start, recording.end)
        self.intro = Intro(recording.header, replay_command(recording.path), span)
        self._recording, self._episodes = recording, list_episodes(recording)

    async def scene(self, ask: Ask, shown: Charted | None) -> tuple[PageScene, Charted]:
        recording = self._recording
        now = recording.last_truth(ask.time)
        steps = list(recording.steps(min(max(now - TRAIL, ask.since or 0.0), now), now, ()))
        if recording.header.source == "eval" and steps and (last := steps[-1].snapshot):
            steps = [s for s in steps if s.snapshot and s.snapshot.episode == last.episode]
        status = steps[-1].status if steps else None
        scene = make_scene(recording.header, steps, self._reports(now), status, ask)
        if shown is None:
            scene.episodes, scene.events = self._episodes, list(self._events())
        truth = scene.truth
        staging = status and status.phase == "staging"
        number = status.episode if status and staging else truth.episode if truth else None
        span = self._charted(number, now)
        if (ask.vehicle, span) != shown:
            flown = recording.steps(*span, [ask.vehicle]) if ask.vehicle and span else ()
            scene.rates = list_rates(recording.header, flown, ask.vehicle)
        return scene, (ask.vehicle, span)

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

    def _events(self) -> Iterator[Event]:
        """Those of version 0.1 count episodes from 1 in their texts."""
        starts = [(e.start, e.number) for e in self._episodes if e.start is not None]
        for event in self._recording.events:
            if begun := bisect(starts, event.time + 1e-6, key=lambda start: start[0]):
                text = re.sub(r"^Episode \d+", f"Episode {starts[begun - 1][1]}", event.text)
                event = replace(event, text=text)
            yield event

    def _charted(self, number: int | None, now: float) -> Span | None:
        """An episode, or the part of a longer flight that `now` is in."""
        start, end = self._recording.start, self._recording.end
        if self.intro.header.has_game:
            episode = next((each for each in self._episodes if each.number == number), None)
            if episode is None or episode.start is None:
                return None
            start, end = episode.start, episode.end or end
        start += max(min(now, end - 1e-3) - start, 0) // LONGEST_CHART * LONGEST_CHART
        return start, min(start + LONGEST_CHART, end)
