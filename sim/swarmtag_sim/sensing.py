"""The sensor model: the only way in which a vehicle learns of another."""

import math

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.observation import Observation, blank_observation
from swarmtag_core.game.scenario import Senses
from swarmtag_sim.rules import squared_distance

FAR = 1e6  # beyond any distance in m, and any kind of marker


def sense(
    states: np.ndarray,
    in_play: np.ndarray,
    team: slice,
    senses: Senses,
    held: np.ndarray,
    time_left: np.ndarray,
    rules: np.ndarray,
    markers: np.ndarray | None = None,
) -> Observation:
    """One row for each of the team's vehicles in play, in the order of `in_play[:, team]`.

    The first `senses.opponents` slots are for opponents and the rest for team-mates, each nearest
    first. Empty slots hold zeros. `markers` is the task's, [arenas, markers, MARKER_SIZE].
    """
    observation = blank_observation(senses, int(in_play[:, team].sum()))
    observation.rules[:] = rules
    _sense(
        states, in_play, team.start, team.stop, senses.range, senses.opponents, held, time_left,
        observation.own, observation.contacts, observation.mask,
    )  # fmt: skip
    if senses.markers and markers is not None:
        _sense_markers(
            states, in_play, team.start, team.stop, senses.range, np.asarray(markers, float),
            observation.extras["markers"],
        )  # fmt: skip
    return observation


@numba.njit(cache=True)
def _sense(
    states: np.ndarray,
    in_play: np.ndarray,
    first: int,
    stop: int,
    reach: float,
    opponent_slots: int,
    held: np.ndarray,
    time_left: np.ndarray,
    own: np.ndarray,
    contacts: np.ndarray,
    mask: np.ndarray,
) -> None:
    slots = mask.shape[1]
    nearest, distances = np.empty(slots, np.int64), np.empty(slots)
    row = 0
    for a in range(len(states)):
        arena, playing = states[a], np.flatnonzero(in_play[a])
        is_mate = (playing >= first) & (playing < stop)
        mates, opponents = playing[is_mate], playing[~is_mate]
        for i in mates:
            for column in range(col.STATE_SIZE):
                own[row, column] = arena[i, column]
            own[row, col.HELD], own[row, col.TIME_LEFT] = held[a, i], time_left[a]

            distances[:] = np.inf
            _rank(i, arena, opponents, reach, nearest, distances, 0, opponent_slots)
            _rank(i, arena, mates, reach, nearest, distances, opponent_slots, slots)
            for slot in range(slots):
                if distances[slot] < np.inf:
                    for column in range(col.HEADING):
                        contacts[row, slot, column] = arena[nearest[slot], column]
                    contacts[row, slot, col.HEADING] = arena[nearest[slot], col.YAW]
                    contacts[row, slot, col.OPPONENT] = slot < opponent_slots
                    mask[row, slot] = 1
            row += 1


@numba.njit(cache=True, inline="always")
def _rank(
    vehicle: int,
    states: np.ndarray,
    others: np.ndarray,
    reach: float,
    nearest: np.ndarray,
    distances: np.ndarray,
    first: int,
    stop: int,
) -> None:
    """Fill the slots from `first` to `stop` with the nearest of `others`, by insertion."""
    own = states[vehicle]
    for other in others if first < stop else others[:0]:
        distance = squared_distance(own, states[other])
        if distance <= reach * reach and other != vehicle:
            _insert(other, distance, nearest, distances, first, stop)


@numba.njit(cache=True)
def _sense_markers(
    states: np.ndarray,
    in_play: np.ndarray,
    first: int,
    stop: int,
    reach: float,
    markers: np.ndarray,
    sensed: np.ndarray,
) -> None:
    """The nearest fill the slots, in an order that keeps each of a few markers in one slot."""
    slots, team = sensed.shape[1], col.BLUE if first else col.RED
    nearest, chosen = np.empty(slots, np.int64), np.empty(slots, np.int64)
    distances, groups = np.empty(slots), np.empty(slots)
    row = 0
    for a in range(len(states)):
        for i in range(first, stop):
            if not in_play[a, i]:
                continue
            distances[:] = groups[:] = np.inf
            for m, marker in enumerate(markers[a]):
                distance = math.sqrt(squared_distance(states[a, i], marker))
                if marker[col.MARKER_PRESENT] == col.EVERYWHERE:
                    _insert(m, distance - FAR, nearest, distances, 0, slots)
                elif marker[col.MARKER_PRESENT] == col.IN_SIGHT and distance <= reach:
                    _insert(m, distance, nearest, distances, 0, slots)
            count = np.searchsorted(distances, np.inf)
            for slot in range(count):
                marker = markers[a, nearest[slot]]
                group = 3 * marker[col.MARKER_KIND] - _side(marker, team)
                _insert(
                    nearest[slot], group - FAR * (distances[slot] < 0), chosen, groups, 0, slots
                )
            for slot in range(count):
                if groups[slot] < np.inf:
                    sensed[row, slot] = markers[a, chosen[slot]]
                    sensed[row, slot, col.MARKER_TEAM] = _side(markers[a, chosen[slot]], team)
                    sensed[row, slot, col.MARKER_PRESENT] = 1
            row += 1


@numba.njit(cache=True, inline="always")
def _side(marker: np.ndarray, team: int) -> int:
    owner = marker[col.MARKER_TEAM]
    return 0 if owner == col.NOBODY else 1 if owner == team else -1


@numba.njit(cache=True, inline="always")
def _insert(
    item: int, key: float, items: np.ndarray, keys: np.ndarray, first: int, stop: int
) -> None:
    """Keep the items with the least keys, in order, in the slots from `first` to `stop`."""
    if key < keys[stop - 1]:
        slot = stop - 1
        while slot > first and keys[slot - 1] > key:
            items[slot], keys[slot] = items[slot - 1], keys[slot - 1]
            slot -= 1
        items[slot], keys[slot] = item, key
