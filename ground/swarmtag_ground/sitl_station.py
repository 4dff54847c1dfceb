"""The ground process of a SITL swarm. It records and shows the vehicles, and directs nothing."""

import math
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NoReturn

from msgspec.structs import replace

from swarmtag_core.game.results import versions
from swarmtag_core.live.messages import NO_EPISODE, Direction, MatchPhase, Report, SitlStep
from swarmtag_core.live.plan import Plan
from swarmtag_core.live.sockets import SIMULATOR, Hub
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.status import Alert
from swarmtag_ground.page.live import KEPT, LiveFeed, LiveState
from swarmtag_ground.page.scenes import NO_GAME
from swarmtag_ground.page.server import PageServer
from swarmtag_ground.recording.layout import Header
from swarmtag_ground.recording.reader import Step
from swarmtag_ground.recording.recorder import BATCH_SECONDS, Recorder

VIEW_GAP = 0.1  # s of wall time


class SitlStation:
    def __init__(self, plan: Plan, folder: Path, stack: ExitStack) -> None:
        header = Header(
            secrets.token_hex(8),
            "sitl",
            time.time(),
            plan.scenario,
            plan.seed,
            {instance.vehicle: instance.team for instance in plan.instances},
            sorted({instance.autopilot for instance in plan.instances}),
            (),
            versions("jsbsim", "pymavlink"),
        )
        self._steps: deque[Step] = deque(maxlen=plan.scenario.clock.steps_in(KEPT))
        self._heard, self._problem = 0.0, ""
        self._events: list[Event] = []
        self._feed = LiveFeed(header, folder, self._events, self._view())
        self._hub = stack.enter_context(closing(Hub(plan.ground_address, SitlStep)))
        page = PageServer(self._feed, plan.page_host, plan.page_port, secrets.token_hex())
        self.url = stack.enter_context(closing(page)).url
        stack.callback(lambda: self._feed.publish(self._view("done")))
        self._recorder = stack.enter_context(closing(Recorder(folder, header)))

    def run(self, warn: Callable[[str], object]) -> NoReturn:
        viewed = recorded = -math.inf
        while True:
            self._hub.wait(VIEW_GAP)
            for _, step in self._hub.receive():
                self._keep(step)
            if self._steps:
                self._hub.send(SIMULATOR, Direction("play", NO_EPISODE, seen=self._steps[-1].time))
            if self._problem != self._recorder.problem:
                self._problem = self._recorder.problem
                warn(self._problem)
            if (now := time.monotonic()) - viewed >= VIEW_GAP:
                viewed = now
                self._feed.publish(self._view())
            if now - recorded >= BATCH_SECONDS:
                recorded = now
                self._recorder.hand_over()

    @property
    def _reports(self) -> dict[int, Report]:
        return self._steps[-1].reports if self._steps else {}

    def _keep(self, step: SitlStep) -> None:
        now, batch = step.truth.time, self._recorder.batch
        if not self._steps or now > self._steps[-1].time:
            events = _changes(now, self._reports, step.reports)
            self._events += events
            batch.events += events
            batch.snapshots.append(step.truth)
            batch.reports += [(now, *each) for each in step.reports.items()]
            self._steps.append(Step(now, step.truth, step.reports, None))
            self._heard = time.time()

    def _view(self, phase: MatchPhase = "play") -> LiveState:
        alerts = [Alert(self._problem)] if self._problem else []
        status = replace(NO_GAME, phase=phase, alerts=alerts)
        steps = tuple(self._steps)
        return LiveState(steps, self._reports, status, (), len(self._events), self._heard)


def _changes(now: float, before: Mapping[int, Report], after: Mapping[int, Report]) -> list[Event]:
    """Vehicles that do the same in one step share an event."""
    changes = defaultdict(list)
    for vehicle, report in after.items():
        last = before.get(vehicle, report)
        if report.armed != last.armed:
            changes["armed" if report.armed else "disarmed"].append(vehicle)
        if report.mode != last.mode:
            changes[report.mode].append(vehicle)
    news = (Alert(words, tuple(vehicles)) for words, vehicles in changes.items())
    return [Event(now, "phase", str(each), None, each.vehicles) for each in news]
