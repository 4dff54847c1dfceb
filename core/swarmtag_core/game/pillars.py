"""A scenario's pillars as an array, and the room that they leave."""

import itertools
import math

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import Scenario

START_ROOM = 10.0  # m from a start to any pillar
SEARCH_STEP = 2.0  # m


def pillar_array(scenario: Scenario) -> np.ndarray:
    """[pillars, PILLAR_SIZE]"""
    rows = [(pillar.north, pillar.east, pillar.radius, 1) for pillar in scenario.pillars]
    return np.array(rows, float).reshape(-1, col.PILLAR_SIZE)


def room(places: np.ndarray, pillars: np.ndarray) -> np.ndarray:
    """From each place, [..., north and east first], to the nearest pillar's side."""
    least = np.full(places.shape[:-1], np.inf)
    for north, east, radius, _ in pillars.tolist():
        gap = np.hypot(places[..., col.NORTH] - north, places[..., col.EAST] - east)
        least = np.minimum(least, gap - radius)
    return least


def avoid_pillars(states: np.ndarray, scenario: Scenario) -> np.ndarray:
    """Moves each start that is near a pillar to the nearest free place."""
    pillars, arena = pillar_array(scenario), scenario.arena
    places, apart = states[:, : col.DOWN], max(scenario.start.spacing / 2, arena.close_pass)
    for vehicle in np.flatnonzero(room(places, pillars) < START_ROOM):
        others = np.delete(places, vehicle, 0)
        for ring in itertools.count(1):
            if ring * SEARCH_STEP > 2 * arena.radius:
                raise InputError(
                    f"The pillars leave no room to start: each vehicle needs {START_ROOM:g} m to "
                    "them and to the arena's edge. Use fewer or thinner ones."
                )
            angles = np.linspace(0, math.tau, min(8 * ring, 360), endpoint=False)
            directions = np.stack([np.cos(angles), np.sin(angles)], 1)
            tries = places[vehicle] + ring * SEARCH_STEP * directions
            edge = arena.radius - np.linalg.norm(tries, axis=1)
            tries = tries[np.minimum(room(tries, pillars), edge) >= START_ROOM]
            tries = tries[(np.linalg.norm(tries[:, None] - others, axis=2) >= apart).all(1)]
            if len(tries):
                places[vehicle] = tries[0]
                break
    return states
