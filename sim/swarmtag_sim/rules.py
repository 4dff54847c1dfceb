"""The calls that every task has, for one decision step in one arena."""

import math

import numba
import numpy as np

from swarmtag_core import columns as col


@numba.njit(cache=True, inline="always")
def squared_distance(a: np.ndarray, b: np.ndarray) -> float:
    return (
        (a[col.NORTH] - b[col.NORTH]) ** 2
        + (a[col.EAST] - b[col.EAST]) ** 2
        + (a[col.DOWN] - b[col.DOWN]) ** 2
    )


@numba.njit(cache=True)
def indices(mask: np.ndarray, room: np.ndarray) -> np.ndarray:
    """As `np.flatnonzero`, but within `room`, which spares an allocation for each arena."""
    count = 0
    for i, chosen in enumerate(mask):
        room[count] = i
        count += chosen
    return room[:count]


@numba.njit(cache=True, inline="always")
def is_outside(state: np.ndarray, radius: float, floor: float, ceiling: float) -> bool:
    within = state[col.NORTH] ** 2 + state[col.EAST] ** 2 <= radius**2
    return not (within and floor <= -state[col.DOWN] <= ceiling)


@numba.njit(cache=True, inline="always")
def meets_pillar(a: np.ndarray, b: np.ndarray, pillars: np.ndarray) -> bool:
    """Whether the straight line from one position to another does."""
    north, east = b[col.NORTH] - a[col.NORTH], b[col.EAST] - a[col.EAST]
    squared = max(north * north + east * east, 1e-12)
    for p in range(len(pillars)):
        x, y = pillars[p, col.NORTH] - a[col.NORTH], pillars[p, col.EAST] - a[col.EAST]
        share = min(max((x * north + y * east) / squared, 0.0), 1.0)
        if (x - share * north) ** 2 + (y - share * east) ** 2 < pillars[p, col.PILLAR_RADIUS] ** 2:
            return True
    return False


@numba.njit(cache=True)
def find_close_passes(
    before: np.ndarray,
    after: np.ndarray,
    playing: np.ndarray,
    limit: float,
    close: np.ndarray,
    entries: np.ndarray,
) -> None:
    """Mark who came within `limit` of another during the step, and count each new entry."""
    stride = 0.0
    for i in playing:
        stride = max(stride, squared_distance(before[i], after[i]))
    within_reach = (limit + 2 * math.sqrt(stride)) ** 2
    for place, i in enumerate(playing):
        for j in playing[:place]:
            at_start = squared_distance(before[i], before[j])
            if at_start >= within_reach:
                continue
            # The gap moves in a straight line, so its square is a parabola in time.
            closing, speed = 0.0, 0.0
            for axis in (col.NORTH, col.EAST, col.DOWN):
                gap = before[j, axis] - before[i, axis]
                change = after[j, axis] - after[i, axis] - gap
                closing -= gap * change
                speed += change * change
            moment = min(max(closing / speed, 0.0), 1.0) if speed else 0.0
            if at_start - 2 * closing * moment + speed * moment**2 < limit**2:
                close[i] = close[j] = 1
                if at_start >= limit**2:
                    entries[i] += 1
                    entries[j] += 1
