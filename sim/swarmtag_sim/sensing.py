"""The sensor model: the only way in which a vehicle learns of another."""

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.observation import Observation
from swarmtag_core.game.scenario import Senses
from swarmtag_sim.rules import squared_distance


def sense(
    states: np.ndarray,
    in_play: np.ndarray,
    team: slice,
    senses: Senses,
    held: np.ndarray,
    time_left: np.ndarray,
    rules: np.ndarray,
) -> Observation:
    """One row for each of the team's vehicles in play, in the order of `in_play[:, team]`.

    The first `senses.opponents` slots are for opponents and the rest for team-mates, each nearest
    first. Empty slots hold zeros.
    """
    count, slots = int(in_play[:, team].sum()), senses.opponents + senses.mates
    observation = Observation(
        own=np.empty((count, col.OWN_SIZE), np.float32),
        contacts=np.zeros((count, slots, col.CONTACT_SIZE), np.float32),
        mask=np.zeros((count, slots), np.float32),
        rules=np.tile(rules, (count, 1)),
    )
    _sense(
        states, in_play, team.start, team.stop, senses.range, senses.opponents, held, time_left,
        observation.own, observation.contacts, observation.mask,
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
        if distance >= distances[stop - 1] or distance > reach * reach or other == vehicle:
            continue
        slot = stop - 1
        while slot > first and distances[slot - 1] > distance:
            nearest[slot], distances[slot] = nearest[slot - 1], distances[slot - 1]
            slot -= 1
        nearest[slot], distances[slot] = other, distance
