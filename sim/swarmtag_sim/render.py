"""Draws an arena from above, north up, with NumPy alone."""

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import TEAMS, Scenario

PIXELS = 512
OUTSIDE, INSIDE, OUT = (226, 229, 233), (252, 252, 252), (170, 174, 180)
COLOURS = {"red": (214, 57, 57), "blue": (40, 104, 214)}
MARK = 4  # pixels from a vehicle's centre to its edge
CONE_OPACITY = 0.16


def draw_arena(scenario: Scenario, states: np.ndarray, play_statuses: np.ndarray) -> np.ndarray:
    """[PIXELS, PIXELS, 3]. Red vehicles are diamonds and blue ones discs; those out are grey."""
    pixel = 2.1 * scenario.arena.radius / PIXELS  # m
    easts = (np.arange(PIXELS) - (PIXELS - 1) / 2) * pixel
    norths = -easts[:, None]
    inside = np.hypot(norths, easts) <= scenario.arena.radius
    image = np.where(inside[..., None], INSIDE, OUTSIDE).astype(np.float32)
    for team in TEAMS:
        tag, members = scenario.team(team).tag, scenario.members(team)
        reach = max(tag.range, MARK * pixel) + 2 * pixel
        for state, play_status in zip(states[members], play_statuses[members], strict=True):
            rows, columns = (
                _span(-state[col.NORTH], reach, easts),
                _span(state[col.EAST], reach, easts),
            )
            north, east = norths[rows] - state[col.NORTH], easts[columns] - state[col.EAST]
            patch, distance = image[rows, columns], np.hypot(north, east)
            if play_status == col.IN_PLAY:
                ahead = north * np.cos(state[col.YAW]) + east * np.sin(state[col.YAW])
                cone = (distance <= tag.range) & (ahead >= distance * np.cos(tag.half_angle))
                patch[cone] += CONE_OPACITY * (COLOURS[team] - patch[cone])
            extent = (abs(north) + abs(east)) / 1.3 if team == "red" else distance
            patch[extent <= MARK * pixel] = COLOURS[team] if play_status == col.IN_PLAY else OUT
    return image.astype(np.uint8)


def _span(centre: float, reach: float, axis: np.ndarray) -> slice:
    return slice(*np.searchsorted(axis, (centre - reach, centre + reach)))
