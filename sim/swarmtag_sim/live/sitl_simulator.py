"""The simulator of a SITL swarm: vehicles for users' programs, with no game and no agent."""

import gc
import math
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import RunError
from swarmtag_core.frames import SITE
from swarmtag_core.game.declaration import TAG
from swarmtag_core.game.results import Score, TeamScore
from swarmtag_core.game.start import parking_states
from swarmtag_core.live.messages import NO_EPISODE, Direction, SitlStep, Snapshot, pack_array
from swarmtag_core.live.plan import Plan
from swarmtag_core.live.sockets import SIMULATOR, Spoke
from swarmtag_sim.live.backend import SLICE
from swarmtag_sim.live.backend_factory import open_backends
from swarmtag_sim.live.router import Router
from swarmtag_sim.live.sitl_reports import make_report

ARMING_PATIENCE = 60.0  # simulated s after booting
GROUND_LAG = 25  # steps by which the simulator may lead the recorder
PROBE = 0.1  # s of wall time between calls on a ground station that is awaited
CATCH_UP = 0.1  # s of wall time that is made up for after a stall

# At `--speed max`, as programs live by the wall clock: a stream of 20 setpoints a second then
# stays within PX4's time-out of 1 s, and 10 s between arming and take-off still last one.
SPEED_IN_USE = 10.0
STARTING_TIME = 5.0  # s of wall time in which a program is taken to be on its way

NO_SCORE = Score(0.0, *[TeamScore(0, 0, 0, 0, dict.fromkeys(TAG.figures, 0), 0)] * 2)


class SitlSimulator(ExitStack):
    def __init__(self, plan: Plan, folder: Path, tell: Callable[[str], None]) -> None:
        super().__init__()
        assert plan.sitl
        self._plan, self._choices, self._digest = plan, plan.sitl, plan.digest()
        self._period = plan.scenario.clock.period
        self._slices = max(round(self._period / SLICE), 1)
        self._states = parking_states(len(plan.instances))
        self._armable = np.zeros(len(plan.instances), bool)
        self._steps, self._seen, self._due = 0, -math.inf, 0.0
        with ExitStack() as stack:
            self._ground = Spoke(plan.ground_address, SIMULATOR, Direction)
            stack.callback(self._ground.close)
            self._backends = open_backends(stack, plan, self._states, SITE, folder, tell)
            self._router = stack.enter_context(Router(plan, self._choices.port_for_all))
            self.push(stack.pop_all())

    def prepare(self) -> None:
        """Run, as fast as it goes, until every vehicle can arm."""
        gc.freeze()
        self._record(lag=0)
        while not self._armable.all():
            if self._steps * self._period > ARMING_PATIENCE:
                late = [self._plan.instances[i].vehicle for i in np.flatnonzero(~self._armable)]
                raise RunError(
                    f"These vehicles do not pass their arming checks: {', '.join(map(str, late))}. "
                    "Check --parameter and the scenario, and see the firmware's log in logs/."
                )
            self._step(math.inf)

    def run(self) -> None:
        """Until the plan's seconds have passed, if it has any, and the recorder has them all."""
        seconds, speed, began = self._choices.seconds, self._choices.speed, time.monotonic()
        last = self._steps + self._plan.scenario.clock.steps_in(seconds) if seconds else math.inf
        while self._steps < last:
            starting = time.monotonic() - began < STARTING_TIME
            self._step(speed or (SPEED_IN_USE if starting or self._router.in_use else math.inf))
        self._record(lag=0)

    def _step(self, speed: float) -> None:
        for number in range(1, self._slices + 1):
            now = time.monotonic()
            self._due = max(self._due + self._period / self._slices / speed, now - CATCH_UP)
            if self._due > now:
                time.sleep(self._due - now)
            self._router.carry()
            for backend, _ in self._backends:
                backend.keep_pace(number / self._slices)
            self._router.carry()
        for backend, indices in self._backends:
            backend.advance({})
            self._states[indices], self._armable[indices] = backend.states, backend.armable()
        self._steps += 1
        self._record(GROUND_LAG)

    def _record(self, lag: int) -> None:
        """Tell the ground station of this step, and wait until it trails by `lag` at most."""
        step = self._describe(self._steps * self._period)
        while True:
            self._ground.send(step)
            if direction := self._ground.newest():
                self._seen = direction.seen
            if self._seen >= (self._steps - lag - 0.5) * self._period:
                return
            self._ground.wait(PROBE)

    def _describe(self, now: float) -> SitlStep:
        count = len(self._states)
        truth = Snapshot(
            time=now,
            plan=self._digest,
            episode=NO_EPISODE,
            over=True,
            states=pack_array(self._states),
            play_statuses=[col.IN_PLAY] * count,
            held=[0.0] * count,
            holding=[col.NOBODY] * count,
            score=NO_SCORE,
            results={},
            play_wall_seconds=0.0,
            missed=[0] * count,
            dropped=[],
        )
        routes = zip(self._router.routes.items(), self._armable.tolist(), strict=True)
        reports = {v: make_report(now, route.latest, armable) for (v, route), armable in routes}
        return SitlStep(truth, {vehicle: report for vehicle, report in reports.items() if report})
