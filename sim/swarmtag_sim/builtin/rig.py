"""Vehicles on the lumped JSBSim model, each with a built-in autopilot."""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from swarmtag import columns as col
from swarmtag.frames import Fix
from swarmtag.plan import Plan, Seat
from swarmtag_sim.builtin import guidance
from swarmtag_sim.builtin.commander import Commander
from swarmtag_sim.builtin.port import Port
from swarmtag_sim.live.rig import parked
from swarmtag_sim.physics import make_fleet

ON_THE_MARK = 3.0  # m


class BuiltinRig:
    """The model has no legs: a vehicle that meets the ground is parked until it can lift off."""

    def __init__(self, plan: Plan, seats: Sequence[Seat], spawns: np.ndarray, origin: Fix) -> None:
        scenario = plan.scenario
        self._steps = math.ceil(scenario.clock.period / guidance.STEP - 1e-9)
        self._step = scenario.clock.period / self._steps
        self._fleet = make_fleet("jsbsim", scenario, len(seats), self._step)
        self._fleet.place(np.arange(len(seats)), spawns)
        self.states = self._fleet.states
        self._seats = seats
        self._time = 0.0
        self._airborne = np.zeros(len(seats), bool)
        self._commanders = [Commander(scenario, origin) for _ in seats]
        self._ports: list[tuple[Port, Port]] = []
        for seat, commander in zip(seats, self._commanders, strict=True):
            agent, operator = (
                Port(address, seat.vehicle, commander, origin)
                for address in (seat.far_end, plan.operator_end(seat))
            )
            self._ports.append((agent, operator))

    def keep_pace(self, share: float) -> None:
        """It flies each decision step in one go."""

    def blow(self, wind: np.ndarray) -> None:
        self._fleet.blow(wind)

    def advance(self, last_frames: Mapping[int, int]) -> None:
        for seat, (agent, operator), airborne in zip(
            self._seats, self._ports, self._airborne.tolist(), strict=True
        ):
            agent.listen(last_frames.get(seat.vehicle), airborne, self._time)
            operator.listen(None, airborne, self._time)
        for _ in range(self._steps):
            self._fly()

    def speak(self, place: int) -> int | None:
        (agent, operator), state = self._ports[place], self.states[place].tolist()
        spoke = agent.speak(state, self._time)
        operator.speak(state, self._time)
        self._commanders[place].remarks.clear()
        return agent.link.last_sent if spoke else None

    def line_up(self, starts: np.ndarray) -> None:
        """Set each vehicle exactly on its mark, so that play repeats however staging went."""
        gaps = np.linalg.norm(self.states[:, col.POSITION] - starts[:, col.POSITION], axis=1)
        near = np.flatnonzero(gaps < ON_THE_MARK)
        self._fleet.place(near, starts[near])

    def close(self) -> None:
        for ports in self._ports:
            for port in ports:
                port.link.close()

    def _fly(self) -> None:
        vehicles = zip(self._commanders, self.states.tolist(), self._airborne.tolist(), strict=True)
        commands = np.array(
            [
                commander.control(state, airborne, self._time)
                for commander, state, airborne in vehicles
            ]
        )
        self._airborne |= commands[:, col.THRUST] > 1
        self._fleet.advance(commands, self._airborne)
        self._time += self._step
        down = np.flatnonzero(self._airborne & (self.states[:, col.DOWN] >= 0))
        if len(down):
            self._airborne[down] = False
            self._fleet.place(down, parked(self.states[down]))
