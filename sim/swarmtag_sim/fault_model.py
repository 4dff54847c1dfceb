"""A scenario's faults in the batched environment, which has no links and no agents.

What a fault does to an agent does not depend on the play, so it is all worked out at the reset:
how old a state and how old contacts each decision rests on, and what the vehicle then follows.
"""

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
from swarmtag_core.game.observation import Observation
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.live import failsafes
from swarmtag_sim.builtin import guidance

HOLD, LAND = -1, -2  # in place of the step whose command a vehicle follows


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


def trace(schedule: Schedule, scenario: Scenario) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each step: those of the agent's state, of its contacts, and of the command in force."""
    period = scenario.clock.period

    def silence(newest: np.ndarray) -> np.ndarray:
        return steps_since(np.diff(newest, prepend=-1) > 0) * period

    state, tick, orders = (newest_arrived(schedule.lateness[c]) for c in (STATE, TICKS, ORDERS))
    state_age = (np.arange(len(state)) - state) * period
    failsafe = np.maximum(state_age, silence(tick)) > period + failsafes.GRACE
    holds = failsafe | (silence(orders) > failsafes.GROUND_SILENCE_TO_HOLD)
    lands = (steps_since(~failsafe) * period > failsafes.FAILSAFE_TO_LAND) | (
        silence(orders) > failsafes.GROUND_SILENCE_TO_LAND
    )
    wish = np.where(lands, LAND, np.where(holds, HOLD, np.arange(len(state))))
    heard = newest_arrived(schedule.lateness[COMMANDS], holds | (silence(tick) == 0))
    followed = np.where(heard < 0, HOLD, wish[heard])
    followed[(silence(heard) > command_timeout(scenario)) & (followed != LAND)] = HOLD
    return np.maximum(state, 0), np.maximum(tick, 0), followed


class FaultModel:
    """Arrays are [arenas, steps, vehicles]. Those of the past keep only as many steps as matter."""

    def __init__(self, scenario: Scenario, arenas: int) -> None:
        self._scenario = scenario
        shape = (arenas, scenario.clock.steps, scenario.size)
        self._state_from, self._tick_from, self._command_from = np.zeros((3, *shape), np.int32)
        self._blind = np.zeros(shape, bool)
        self._wind = np.zeros((*shape, 2), np.float32)
        longest = sum(fault.delay + fault.jitter for fault in scenario.faults.link)
        self._depth = scenario.clock.steps_in(longest + command_timeout(scenario)) + 3
        past = (arenas, self._depth, scenario.size)
        self._commands = np.zeros((*past, col.COMMAND_SIZE))
        self._seen: dict[TeamName, list[np.ndarray]] = {}
        for team in TEAMS:
            slots = scenario.team(team).senses.opponents + scenario.team(team).senses.mates
            shapes = ((col.OWN_SIZE,), (slots, col.CONTACT_SIZE), (slots,))
            self._seen[team] = [np.zeros((*past, *each), np.float32) for each in shapes]

    def reset(self, arena: int, seed: int, episode: int) -> None:
        for index in range(self._scenario.size):
            schedule = draw_schedule(self._scenario, seed, episode, index)
            at = (arena, slice(None), index)
            traced = trace(schedule, self._scenario)
            self._state_from[at], self._tick_from[at], self._command_from[at] = traced
            self._blind[at], self._wind[at] = schedule.blind, schedule.wind

    def observe(
        self, truth: Observation, team: TeamName, playing: np.ndarray, steps: np.ndarray
    ) -> Observation:
        """What reaches the agents of `truth`, which has a row for each one that is `playing`."""
        arenas, members = np.nonzero(playing)
        vehicles, step = members + self._scenario.members(team).start, steps[arenas]
        own, contacts, mask = self._seen[team]
        now = (arenas, step % self._depth, vehicles)
        own[now], contacts[now] = truth.own, truth.contacts
        mask[now] = truth.mask * ~self._blind[arenas, step, vehicles, None]

        state = (arenas, self._state_from[arenas, step, vehicles] % self._depth, vehicles)
        tick = (arenas, self._tick_from[arenas, step, vehicles] % self._depth, vehicles)
        known = own[tick]
        known[:, : col.STATE_SIZE] = own[state][:, : col.STATE_SIZE]
        return Observation(known, contacts[tick] * mask[tick][..., None], mask[tick], truth.rules)

    def obey(
        self, commands: np.ndarray, states: np.ndarray, in_play: np.ndarray, steps: np.ndarray
    ) -> np.ndarray:
        """What the vehicles follow, given this step's commands, [arenas, vehicles, ...]."""
        arenas, vehicles = np.nonzero(in_play)
        self._commands[arenas, steps[arenas] % self._depth, vehicles] = commands[in_play]
        source = self._command_from[arenas, steps[arenas], vehicles]
        followed = np.zeros_like(commands)
        followed[in_play] = self._commands[arenas, source % self._depth, vehicles]
        for row in np.flatnonzero(source < 0):
            state = states[arenas[row], vehicles[row]].tolist()
            velocity = guidance.descent(state) if source[row] == LAND else (0.0, 0.0, 0.0)
            followed[arenas[row], vehicles[row]] = guidance.steer(
                state, velocity, state[col.YAW], self._scenario
            )
        return followed

    def wind(self, steps: np.ndarray) -> np.ndarray:
        """[arenas x vehicles, 2], for the step that each arena is about to fly."""
        last = self._scenario.clock.steps - 1
        return self._wind[np.arange(len(steps)), np.minimum(steps, last)].reshape(-1, 2)
