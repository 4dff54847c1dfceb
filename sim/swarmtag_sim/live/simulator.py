"""The simulator's loop: tick the agents, fly one step, judge it, tell the ground station."""

import gc
import secrets
import time
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import SITE, Fix, to_fix
from swarmtag_core.live.messages import Direction, Snapshot, pack_array
from swarmtag_core.live.plan import Plan
from swarmtag_core.live.sockets import SIMULATOR, Spoke
from swarmtag_sim.live.agent_monitor import PATIENCE, PROBE, AgentMonitor
from swarmtag_sim.live.backend import SLICE, parked
from swarmtag_sim.live.backend_factory import open_backends
from swarmtag_sim.live.game import Game
from swarmtag_sim.tasks import task_starts

ORIGIN_SPREAD = 100  # m either way
LEAST_SHARE = 0.75  # of a decision step, which agents get to answer in however late their ticks are
GROUND_LAG = 5  # decision steps by which lockstep may lead the ground station


def draw_origin() -> Fix:
    """A centre for the arena that no other GPS, real or simulated, is likely to agree with."""
    north, east = (secrets.SystemRandom().uniform(-ORIGIN_SPREAD, ORIGIN_SPREAD) for _ in "ne")
    return to_fix(SITE, north, east, 0.0)


class Simulator(ExitStack):
    def __init__(self, plan: Plan, folder: Path, tell: Callable[[str], None]) -> None:
        super().__init__()
        self._plan, self._period = plan, plan.scenario.clock.period
        self._digest = plan.digest()
        origin = draw_origin()
        self._game = Game(plan, origin)
        self._agents = AgentMonitor(plan)
        self.callback(self._agents.close)
        self._ground = Spoke(plan.ground_address, SIMULATOR, Direction, plan.keys)
        self.callback(self._ground.close)
        self._direction = Direction("preflight", 0)
        self._ground_present = False
        self._steps = 0
        has_firmware = any(instance.autopilot != "builtin" for instance in plan.instances)
        self._slices = max(round(self._period / SLICE), 1) if has_firmware else 1
        self._play_wall_seconds = self._episode_wall_seconds = 0.0

        self._states = parked(task_starts(plan.scenario, plan.seed, 0))
        self._game.warm_up(self._states)
        self._told = self._snapshot()
        with ExitStack() as backends:
            self._backends = open_backends(
                backends, plan, self._states, origin, folder, tell, self._repeat
            )
            self.push(backends.pop_all())
        places = {
            i: (backend, place)
            for backend, indices in self._backends
            for place, i in enumerate(indices)
        }
        self._speakers = [
            partial(backend.speak, place) for _, (backend, place) in sorted(places.items())
        ]

    @property
    def _time(self) -> float:
        return self._steps * self._period

    def run(self) -> NoReturn:
        gc.freeze()  # a collection that went through Numba's objects would cost a step
        deadline = time.monotonic()
        while True:
            began = time.monotonic()
            # Time lost to a stall is not made up for: a burst of ticks would outrun the agents.
            deadline = max(deadline + self._period, began + min(self._period / 4, 0.02))
            self._follow_ground()
            running = self._game.running
            # Each agent gets its state and its tick together, and sets to work while the rest wait.
            called = time.monotonic()
            last_frames = (speak() for speak in self._speakers)
            self._agents.call(self._game.ticks(self._time, self._states, self._gps(), last_frames))
            self._told = self._snapshot()
            self._ground.send(self._told)
            if self._plan.lockstep:
                # The ground station must not blame the simulator for an agent's silence.
                self._agents.gather_all(self._repeat)
            if self._plan.lockstep and self._direction.hurry and self._ground_present:
                deadline = time.monotonic()
            else:
                self._keep_pace(deadline)
                self._agents.gather(max(deadline, called + LEAST_SHARE * self._period))
            self._fly()
            if running:
                self._episode_wall_seconds += time.monotonic() - began
                self._play_wall_seconds += self._episode_wall_seconds * self._game.over

    def _repeat(self) -> None:
        self._ground.send(self._told)

    def _gps(self) -> np.ndarray:
        """[vehicles, 3]: the position that each autopilot is being fed."""
        positions = self._states[:, col.POSITION].copy()
        for backend, indices in self._backends:
            positions[indices] += backend.gps_errors
        return positions

    def _keep_pace(self, deadline: float) -> None:
        """Wait for the end of the step. Firmware flies meanwhile, so a late command acts late."""
        for number in range(1, self._slices + 1):
            share = number / self._slices
            time.sleep(max(deadline - (1 - share) * self._period - time.monotonic(), 0))
            for backend, _ in self._backends:
                backend.keep_pace(share)

    def _follow_ground(self) -> None:
        given_up = time.monotonic() + PATIENCE
        while True:
            if direction := self._ground.newest():
                self._direction, self._ground_present = direction, True
            lagging = self._time - self._direction.seen >= GROUND_LAG * self._period
            if not (self._plan.lockstep and self._ground_present and lagging):
                break
            if not self._ground.wait(PROBE):
                self._ground.send(self._told)  # a restarted ground station speaks only after one
                self._ground_present = time.monotonic() < given_up
        if (starts := self._game.follow(self._direction)) is not None:
            self._episode_wall_seconds = 0.0
            for backend, indices in self._backends:
                backend.line_up(starts[indices], self._game.episode)
                self._states[indices] = backend.states

    def _fly(self) -> None:
        last_frames = self._agents.close_tick()
        self._game.radio.note(self._agents.answers)
        before = self._states.copy()
        wind = self._game.wind()
        for backend, indices in self._backends:
            if wind is not None:
                backend.blow(wind[indices])
            backend.advance(last_frames if self._plan.lockstep else {})
            self._states[indices] = backend.states
        self._steps += 1
        self._game.judge(before, self._states)

    def _snapshot(self) -> Snapshot:
        game, referee = self._game, self._game.referee
        return Snapshot(
            time=self._time,
            plan=self._digest,
            episode=game.episode,
            over=game.over,
            states=pack_array(self._states),
            play_statuses=referee.play_status[0].tolist(),
            held=(referee.held[0] * self._period).tolist(),
            holding=referee.holding[0].tolist(),
            score=referee.score(0),
            results=game.results,
            play_wall_seconds=self._play_wall_seconds,
            missed=list(self._agents.missed.values()),
            dropped=sorted(self._agents.dropped),
            failsafes=list(self._agents.failsafes.values()),
            markers=pack_array(referee.markers[0]),
        )
