"""Draws all that will befall one vehicle in one episode, step by step."""

from typing import NamedTuple

import numpy as np

from swarmtag_core.game.faults import Fault
from swarmtag_core.game.scenario import Scenario

# Each direction of each of an agent's links. An answer to a tick only paces lockstep.
CHANNELS = STATE, COMMANDS, TICKS, ORDERS, REPORTS = range(5)
_CHANNELS_OF = {
    "autopilot": [STATE, COMMANDS],
    "simulator": [TICKS],
    "ground": [ORDERS, REPORTS],
    "all": list(CHANNELS),
}
LOST = 1_000_000  # steps late: beyond the end of any episode


class Schedule(NamedTuple):
    lateness: np.ndarray  # [CHANNELS, steps]: by how many steps what is sent in each arrives late
    blind: np.ndarray  # [steps]
    dead: np.ndarray  # [steps]
    wind: np.ndarray  # [steps, 2]: the air's velocity, north and east


def draw_schedule(scenario: Scenario, seed: int, episode: int, index: int) -> Schedule:
    """For the vehicle at `index` in arrays of vehicles."""
    rng = np.random.default_rng([seed, episode, 2, index])
    clock, faults, steps = scenario.clock, scenario.faults, scenario.clock.steps
    team = "red" if index < scenario.red.size else "blue"

    def active(fault: Fault) -> np.ndarray:
        hit = rng.random() < fault.share and fault.team in (team, "both")
        during = np.zeros(steps, bool)
        if hit and (not fault.vehicles or index + 1 in fault.vehicles):
            during[clock.steps_in(fault.start) : clock.steps_in(fault.end)] = True
        return during

    delay, lost = np.zeros((len(CHANNELS), steps)), np.zeros((len(CHANNELS), steps), bool)
    for link in faults.link:
        channels, during = _CHANNELS_OF[link.link], active(link)
        delay[channels] += during * (link.delay + link.jitter * rng.random((len(channels), steps)))
        lost[channels] |= during & (rng.random((len(channels), steps)) < link.loss)
    blind, dead = np.zeros((2, steps), bool)
    for sensor in faults.sensor:
        blind |= active(sensor) & (rng.random(steps) < sensor.dropout)
    for kill in faults.kill:
        dead |= active(kill)
    wind = np.tile((scenario.wind.north, scenario.wind.east), (steps, 1)).astype(float)
    for gust in faults.wind:
        wind[active(gust)] += (gust.north, gust.east)

    # Agents act once a step, so a delay is rounded to whole steps, by chance to keep its mean.
    # One draw serves the episode, or a steady delay would act as jitter. What it adds on the way
    # in, it takes off on the way out, which keeps the round trip.
    rounding = np.full((len(CHANNELS), 1), rng.random())
    rounding[[COMMANDS, REPORTS]] = 1 - rounding[0]
    lateness = np.floor(delay * clock.decision_rate + rounding).astype(np.int32)
    lateness[lost | dead] = LOST
    return Schedule(lateness, blind, dead, wind)
