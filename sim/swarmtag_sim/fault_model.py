"""Links and agents' failsafes in the batched environment, which has neither links nor agents.

When each message arrives does not depend on the play, so it is worked out at the reset.
"""

from typing import Any

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.firmware.interface import command_timeout
from swarmtag_core.game.fault_schedule import (
    COMMANDS,
    ORDERS,
    STATE,
    TICKS,
    Schedule,
    draw_schedule,
)
from swarmtag_core.game.observation import Observation, input_shapes
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.live.failsafes import FLY, HOLD_MODE, LAND, input_timeout, is_slow, respond
from swarmtag_sim.builtin import guidance
from swarmtag_sim.referee import Referee

# What one vehicle's schedule comes to in one step.
TRACE = np.dtype(
    [
        ("state_from", np.int32),  # the step in which the agent's newest state was sent
        ("tick_from", np.int32),
        ("command_from", np.int32),  # likewise for the autopilot; -1 before the first
        ("ground_silence", np.int32),  # steps
        ("late", bool),  # whether the state or the tick is too old
        ("timed_out", bool),  # whether the autopilot has given up on the agent's commands
        ("noticed", bool),  # whether that begins now, while the agent still flies
        ("undecided", bool),  # whether the agent does not run its model
        ("dead", bool),
        ("blind", bool),
        ("wind", np.float32, 2),
    ]
)


def newest_arrived(lateness: np.ndarray, sent: np.ndarray | bool = True) -> np.ndarray:
    """[steps]: the step in which the newest message to have arrived was sent. -1 is before play."""
    steps = np.arange(len(lateness))
    arrives = sent & (steps + lateness < len(steps))
    newest = np.full(len(steps), -1)
    np.maximum.at(newest, (steps + lateness)[arrives], steps[arrives])
    return np.maximum.accumulate(newest)


def steps_since(happened: np.ndarray) -> np.ndarray:
    steps = np.arange(len(happened))
    return steps - np.maximum.accumulate(np.where(happened, steps, -1))


def trace(schedule: Schedule, scenario: Scenario) -> np.ndarray:
    """[steps] of `TRACE`."""
    period = scenario.clock.period

    def silence(newest: np.ndarray) -> np.ndarray:
        return steps_since(np.diff(newest, prepend=-1) > 0)

    state, tick, orders = (newest_arrived(schedule.lateness[c]) for c in (STATE, TICKS, ORDERS))
    steps = np.arange(len(state))
    age = np.maximum(steps - state, silence(tick)) * period
    tick_delay = (steps - silence(tick) - tick) * period
    late = (age > input_timeout(period)) | is_slow(2 * tick_delay, period)
    flies = respond(late, ground_silence=silence(orders) * period) == FLY
    command = newest_arrived(schedule.lateness[COMMANDS], ~flies | (silence(tick) == 0))
    timed_out = silence(command) * period > command_timeout(scenario)
    noticed = (steps_since(~timed_out) == 1) & flies & (command >= 0) & flies[command]
    columns = (
        state.clip(0), tick.clip(0), command, silence(orders), late, timed_out, noticed,
        ~flies | (silence(tick) > 0), schedule.dead, schedule.blind, schedule.wind,
    )  # fmt: skip
    return np.rec.fromarrays(columns, TRACE)


class Failsafes:
    """Those of every agent, [arenas, vehicles]."""

    def __init__(self, scenario: Scenario, arenas: int) -> None:
        self._scenario = scenario
        views = {team: scenario.for_team(team) for team in TEAMS}
        self._views = [views[team] for team in scenario.teams]
        self.counts = np.zeros((arenas, scenario.size), np.int32)
        self._lasted = np.zeros_like(self.counts)  # steps

    def reset(self, arena: int, seed: int, episode: int) -> None:
        self.counts[arena] = self._lasted[arena] = 0

    def obey(
        self, commands: np.ndarray, unfit: np.ndarray, states: np.ndarray, referee: Referee
    ) -> np.ndarray:
        """What the vehicles follow, given this step's commands and which were not finite."""
        if not unfit.any():
            self._lasted.fill(0)
            return commands
        return self._steer(commands, self._respond(unfit), states)

    def undecided(self, steps: np.ndarray) -> np.ndarray | bool:
        """Which agents make no decision in this step, and so send no radio message."""
        return False

    def _respond(self, failing: np.ndarray, dead: Any = False, silence: Any = 0) -> np.ndarray:
        period = self._scenario.clock.period
        self._lasted = (self._lasted + 1) * failing
        self.counts += (self._lasted == 1) & np.logical_not(dead)
        return respond(failing, self._lasted * period, silence * period)

    def _steer(self, commands: np.ndarray, responses: np.ndarray, states: np.ndarray) -> np.ndarray:
        """The autopilot flies each vehicle that is in Hold mode or landing."""
        for at in zip(*np.nonzero(responses), strict=True):
            state = states[at].tolist()
            velocity = guidance.descent(state) if responses[at] == LAND else (0.0, 0.0, 0.0)
            commands[at] = guidance.steer(state, velocity, state[col.YAW], self._views[at[1]])
        return commands


class FaultModel(Failsafes):
    """Arrays are [arenas, steps, vehicles]. Those of the past keep only as many steps as matter."""

    def __init__(self, scenario: Scenario, arenas: int) -> None:
        super().__init__(scenario, arenas)
        self._trace = np.zeros((arenas, scenario.clock.steps, scenario.size), TRACE)
        self._responses = np.zeros(self._trace.shape, np.int8)
        longest = sum(fault.delay + fault.jitter for fault in scenario.faults.link)
        self._depth = scenario.clock.steps_in(longest + command_timeout(scenario)) + 3
        past = (arenas, self._depth, scenario.size)
        self._commands = np.zeros((*past, col.COMMAND_SIZE))
        self._seen: dict[TeamName, dict[str, np.ndarray]] = {}
        for team in TEAMS:
            shapes = input_shapes(scenario.team(team).senses).items()
            self._seen[team] = {n: np.zeros((*past, *each), np.float32) for n, each in shapes}

    def reset(self, arena: int, seed: int, episode: int) -> None:
        super().reset(arena, seed, episode)
        for index in range(self._scenario.size):
            schedule = draw_schedule(self._scenario, seed, episode, index)
            self._trace[arena, :, index] = trace(schedule, self._scenario)

    def observe(
        self, truth: Observation, team: TeamName, playing: np.ndarray, steps: np.ndarray
    ) -> Observation:
        """What reaches the agents of `truth`, which has a row for each one that is `playing`."""
        arenas, members = np.nonzero(playing)
        vehicles, step = members + self._scenario.members(team).start, steps[arenas]
        seen = self._seen[team]
        traced = self._trace[arenas, step, vehicles]
        now = (arenas, step % self._depth, vehicles)
        for name, array in truth.inputs().items():
            seen[name][now] = array
        seen["mask"][now] *= ~traced["blind"][:, None]

        state = (arenas, traced["state_from"] % self._depth, vehicles)
        tick = (arenas, traced["tick_from"] % self._depth, vehicles)
        known = {name: array[tick] for name, array in seen.items()}
        known["own"][:, : col.STATE_SIZE] = seen["own"][state][:, : col.STATE_SIZE]
        known["contacts"] *= known["mask"][..., None]
        return Observation.from_inputs(known | {"rules": truth.rules})

    def obey(
        self, commands: np.ndarray, unfit: np.ndarray, states: np.ndarray, referee: Referee
    ) -> np.ndarray:
        (arenas, steps), in_play = self._now(referee.steps), referee.in_play
        traced = self._trace[arenas, steps]
        failing = (traced["late"] | unfit) & in_play
        self._commands[arenas, steps % self._depth] = commands
        self._responses[arenas, steps] = self._respond(
            failing, traced["dead"], traced["ground_silence"]
        )
        self.counts += traced["noticed"] & in_play & ~failing & ~traced["dead"]

        rows, source, vehicles = arenas[:, None], traced["command_from"], range(in_play.shape[1])
        heard = np.where(source < 0, HOLD_MODE, self._responses[rows, source, vehicles])
        heard = np.maximum(heard, HOLD_MODE * traced["timed_out"]) * in_play
        followed = self._commands[rows, source % self._depth, vehicles] * in_play[..., None]
        return self._steer(followed, heard, states)

    def undecided(self, steps: np.ndarray) -> np.ndarray:
        return self._trace["undecided"][self._now(steps)]

    def wind(self, steps: np.ndarray) -> np.ndarray:
        """[arenas x vehicles, 2], for the step that each arena is about to fly."""
        return self._trace["wind"][self._now(steps)].reshape(-1, 2)

    def _now(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return np.arange(len(steps)), np.minimum(steps, self._scenario.clock.steps - 1)
