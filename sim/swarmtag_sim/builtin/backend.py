"""Vehicles on the lumped JSBSim model, each with a built-in autopilot."""

import math
import select
from collections.abc import Mapping, Sequence

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import Fix
from swarmtag_core.live.plan import Instance, Plan
from swarmtag_sim.builtin import guidance
from swarmtag_sim.builtin.commander import Commander
from swarmtag_sim.builtin.port import Port
from swarmtag_sim.live.backend import SLICE, parked
from swarmtag_sim.physics import make_dynamics
from swarmtag_sim.physics.weather import Draw
from swarmtag_sim.senses.navigation import NavigationErrors

ON_THE_MARK = 3.0  # m
SAG = 0.01  # m that a vehicle may sink into the ground while its motors spin up


class BuiltinBackend:
    """The model has no legs: a vehicle that meets the ground is parked until it can lift off."""

    def __init__(
        self, plan: Plan, instances: Sequence[Instance], spawns: np.ndarray, origin: Fix
    ) -> None:
        scenario = plan.scenario
        longest = SLICE if plan.sitl else guidance.STEP
        self._steps = math.ceil(scenario.clock.period / longest - 1e-9)
        self._step = scenario.clock.period / self._steps
        teams = [instance.team for instance in instances]
        self._dynamics = make_dynamics("jsbsim", scenario, len(teams), self._step, teams)
        self.states = self._dynamics.states
        self.gps_errors = np.zeros((len(instances), 3))
        self._plan, self._instances = plan, instances
        self._time = 0.0
        self._drawn_at = np.zeros(len(instances))  # s
        self._navigation = None
        if scenario.navigation:
            self._navigation = NavigationErrors(scenario.navigation, len(instances))
        self._place(np.arange(len(instances)), spawns, 0)
        self._flown = 0  # steps of this decision step
        self._is_prompt = plan.sitl is not None
        self._airborne = np.zeros(len(instances), bool)
        self._commanders = [
            Commander(scenario.for_team(team), origin, state)
            for team, state in zip(teams, self.states.tolist(), strict=True)
        ]
        self._ports: list[tuple[Port, Port]] = []
        self._operators = select.poll()  # they are mostly silent, so one call asks for all
        for instance, commander in zip(instances, self._commanders, strict=True):
            agent, operator = (
                Port(address, instance.vehicle, commander)
                for address in (instance.far_end, plan.operator_end(instance))
            )
            self._ports.append((agent, operator))
            self._operators.register(operator.link, select.POLLIN)
        self._sense()

    def keep_pace(self, share: float) -> None:
        """In a match it flies each decision step in one go. A SITL swarm's programs get answers
        as they would from firmware."""
        if self._is_prompt:
            self._fly_to(share, {})
            for place in range(len(self._ports)):
                self.speak(place)

    def blow(self, wind: np.ndarray) -> None:
        self._dynamics.blow(wind)

    def advance(self, last_frames: Mapping[int, int]) -> None:
        self._fly_to(1.0, last_frames)
        self._flown = 0

    def speak(self, place: int) -> int | None:
        agent, operator = self._ports[place]
        spoke = agent.speak()
        operator.speak()
        self._commanders[place].remarks.clear()
        return agent.link.last_sent if spoke else None

    def armable(self) -> list[bool]:
        return [not commander.arming_problem for commander in self._commanders]

    def line_up(self, starts: np.ndarray, episode: int) -> None:
        """Set each vehicle exactly on its mark, so that play repeats however staging went."""
        believed = self.states[:, col.POSITION] + self.gps_errors
        gaps = np.linalg.norm(believed - starts[:, col.POSITION], axis=1)
        near = np.flatnonzero(gaps < ON_THE_MARK)
        self._place(near, starts[near], episode)
        self._sense()

    def close(self) -> None:
        for ports in self._ports:
            for port in ports:
                port.link.close()

    def _place(self, places: np.ndarray, states: np.ndarray, episode: int) -> None:
        """With the weather and the sensor errors that `eval` gives this episode."""
        plan = self._plan
        draws = [Draw(plan.seed, episode, plan.instances.index(self._instances[i])) for i in places]
        self._dynamics.place(places, states, draws=draws)
        if self._navigation:
            self._navigation.draw(places, draws)
            self._drawn_at[places] = self._time

    def _fly_to(self, share: float, last_frames: Mapping[int, int]) -> None:
        operator_spoke = self._operators.poll(0)
        for instance, (agent, operator) in zip(self._instances, self._ports, strict=True):
            agent.listen(last_frames.get(instance.vehicle))
            if operator_spoke:
                operator.listen(None)
        while self._flown < round(share * self._steps):
            self._flown += 1
            self._fly()

    def _fly(self) -> None:
        commands = np.array([commander.control() for commander in self._commanders])
        lifting = commands[:, col.THRUST] > 1
        self._airborne |= lifting
        self._dynamics.advance(commands, self._airborne)
        self._time += self._step
        down = np.flatnonzero(self._airborne & (self.states[:, col.DOWN] >= SAG * lifting))
        if len(down):
            self._airborne[down] = False
            self._dynamics.place(down, parked(self.states[down]))
        self._sense()

    def _sense(self) -> None:
        estimates = self.states
        if self._navigation:
            errors = self._navigation.estimate((self._time - self._drawn_at).round(6))
            self.gps_errors, estimates = errors[:, col.POSITION], estimates + errors
        vehicles = zip(self._commanders, estimates.tolist(), self._airborne.tolist(), strict=True)
        for commander, state, airborne in vehicles:
            commander.state, commander.airborne, commander.now = state, airborne, self._time
