"""Where each vehicle starts, unless its task moves it. A seed gives the same starts everywhere."""

import math

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import wrap_angle
from swarmtag_core.game.pillars import avoid_pillars
from swarmtag_core.game.scenario import TEAMS, Scenario

PARKING_GAP = 5.0  # m
PARKING_ROW = 8  # vehicles, at least


def lineup_places(scenario: Scenario, lineup: Scenario) -> np.ndarray:
    """Where the vehicles of `lineup`, which has smaller teams, stand among the scenario's."""
    return np.append(np.arange(lineup.red.size), scenario.red.size + np.arange(lineup.blue.size))


def start_states(scenario: Scenario, seed: int, episode: int) -> np.ndarray:
    """[vehicles, STATE_SIZE]: two blocks of rows that hover and face each other."""
    rng = np.random.default_rng([seed, episode])
    start = scenario.start
    bearing = rng.uniform(-np.pi, np.pi)
    states = np.zeros((scenario.size, col.STATE_SIZE))
    for name, facing in zip(TEAMS, (bearing, bearing + np.pi), strict=True):
        size = scenario.team(name).size
        row, place = np.divmod(np.arange(size), start.row_length)
        row_size = np.minimum(start.row_length, size - row * start.row_length)
        ahead, right = rng.uniform(-start.position_jitter, start.position_jitter, (2, size))
        ahead -= start.front + row * start.spacing
        right += (place - (row_size - 1) / 2) * start.spacing
        heading = facing + rng.uniform(-start.heading_jitter, start.heading_jitter, size)

        team = states[scenario.members(name)]
        team[:, col.NORTH] = ahead * np.cos(facing) - right * np.sin(facing)
        team[:, col.EAST] = ahead * np.sin(facing) + right * np.cos(facing)
        team[:, col.DOWN] = -rng.uniform(start.low, start.high, size)
        team[:, col.YAW] = wrap_angle(heading)
    return avoid_pillars(states, scenario) if scenario.pillars else states


def parking_states(count: int) -> np.ndarray:
    """[count, STATE_SIZE]: a SITL swarm on the ground around the centre, facing north. Its rows
    run from west to east, and the first is the northernmost."""
    row, place = np.divmod(np.arange(count), max(PARKING_ROW, math.ceil(math.sqrt(count))))
    states = np.zeros((count, col.STATE_SIZE))
    states[:, col.NORTH] = (row.max() / 2 - row) * PARKING_GAP
    states[:, col.EAST] = (place - place.max() / 2) * PARKING_GAP
    return states
