"""The sensor model: the only way in which a vehicle learns of another."""

import math

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.observation import Observation, blank_observation, input_shapes, rules_row
from swarmtag_core.game.pillars import pillar_array
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_sim.rules import meets_pillar, squared_distance
from swarmtag_sim.senses import chance

FAR = 1e6  # beyond any distance in m, and any kind of marker

type Sight = tuple[float, float]  # the range, and the cosine of the angle to the view's edge


class Sensors:
    """Those of one team, in every arena."""

    def __init__(self, scenario: Scenario, team: TeamName, arenas: int) -> None:
        self._senses = senses = scenario.team(team).senses
        self._members, self._rules = scenario.members(team), rules_row(scenario, team)
        self._pillars, self._shapes = pillar_array(scenario), input_shapes(senses)
        all_round = senses.field_of_view >= math.tau
        self._sight = (senses.range, -math.inf if all_round else math.cos(senses.field_of_view / 2))
        self._sees_all = all_round and not (senses.miss or scenario.pillars)
        noises = (senses.position_noise, senses.velocity_noise, senses.heading_noise)
        self._noise = np.repeat(noises, (3, 3, 1)) if any(noises) else None
        self._keys = np.zeros(arenas, np.uint64)
        self._delay = scenario.clock.steps_in(senses.delay)
        self._past = np.zeros((self._delay, arenas, scenario.size, col.STATE_SIZE))

    def reset(self, arena: int, seed: int, episode: int, start: np.ndarray) -> None:
        self._past[:, arena] = start
        if self._senses.miss or self._noise is not None:
            self._keys[arena] = chance.episode_key(seed, episode)

    def remember(self, states: np.ndarray, steps: np.ndarray) -> None:
        """Each arena's states as its step began."""
        if self._delay:
            self._past[steps % self._delay, np.arange(len(steps))] = states

    def sense(
        self,
        states: np.ndarray,
        in_play: np.ndarray,
        steps: np.ndarray,
        held: np.ndarray,
        time_left: np.ndarray,
        markers: np.ndarray,
    ) -> Observation:
        """One row for each of the team's vehicles in play, in the order of `in_play[:, team]`.

        The first `senses.opponents` slots are for opponents and the rest for team-mates, each
        nearest first. Empty slots hold zeros. `markers` is [arenas, markers, MARKER_SIZE].
        """
        senses, team = self._senses, (self._members.start, self._members.stop)
        observation = blank_observation(self._shapes, int(in_play[:, self._members].sum()))
        own, contacts, mask, rules = observation
        rules[:] = self._rules
        seen = self._past[steps % self._delay, np.arange(len(steps))] if self._delay else states
        hidden = None
        if not self._sees_all:
            hidden = _find_hidden(
                seen, in_play, *team, self._sight, self._pillars, senses.miss, self._keys, steps
            )
        _sense(
            states, seen, hidden, in_play, *team, senses.range, senses.opponents, held, time_left,
            own, contacts, mask,
        )  # fmt: skip
        if self._noise is not None:
            _add_noise(in_play, *team, self._noise, self._keys, steps, contacts, mask)
        if senses.markers:
            sensed = observation.extras["markers"]
            _sense_markers(states, in_play, *team, self._sight, self._pillars, markers, sensed)
        if senses.pillars:
            _sense_pillars(own, self._pillars, observation.extras["pillars"])
        return observation


@numba.njit(cache=True, inline="always")
def _in_sight(own: np.ndarray, other: np.ndarray, sight: Sight, pillars: np.ndarray) -> bool:
    reach, edge = sight
    if squared_distance(own, other) > reach * reach:
        return False
    if edge > -math.inf:
        north, east = other[col.NORTH] - own[col.NORTH], other[col.EAST] - own[col.EAST]
        ahead = north * math.cos(own[col.YAW]) + east * math.sin(own[col.YAW])
        if ahead < edge * math.sqrt(north * north + east * east):
            return False
    return not meets_pillar(own, other, pillars)


@numba.njit(cache=True)
def _find_hidden(
    states: np.ndarray,
    in_play: np.ndarray,
    first: int,
    stop: int,
    sight: Sight,
    pillars: np.ndarray,
    miss: float,
    keys: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """[arenas, team size, vehicles]: whom each of the team does not detect in this step."""
    hidden = np.ones((len(states), stop - first, states.shape[1]), np.bool_)
    for a in range(len(states)):
        playing = np.flatnonzero(in_play[a])
        for i in playing[(playing >= first) & (playing < stop)]:
            for j in playing:
                if _in_sight(states[a, i], states[a, j], sight, pillars):
                    draw = chance.uniform(keys[a], chance.MISS, steps[a], i, j)
                    hidden[a, i - first, j] = draw < miss
    return hidden


@numba.njit(cache=True)
def _sense(
    states: np.ndarray,
    seen: np.ndarray,
    hidden: np.ndarray | None,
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
    """`seen` has the states that contacts are made of, which may be old."""
    slots = mask.shape[1]
    nearest, distances = np.empty(slots, np.int64), np.empty(slots)
    row = 0
    for a in range(len(states)):
        arena, playing = seen[a], np.flatnonzero(in_play[a])
        is_mate = (playing >= first) & (playing < stop)
        team, others = playing[is_mate], playing[~is_mate]
        for i in team:
            for column in range(col.STATE_SIZE):
                own[row, column] = states[a, i, column]
            own[row, col.HELD], own[row, col.TIME_LEFT] = held[a, i], time_left[a]

            distances[:] = np.inf
            if hidden is None:  # Numba compiles only one of the two
                rank(i, arena, others, reach, nearest, distances, 0, opponent_slots)
                rank(i, arena, team, reach, nearest, distances, opponent_slots, slots)
            else:
                shown = ~hidden[a, i - first]
                rank(i, arena, others[shown[others]], reach, nearest, distances, 0, opponent_slots)
                rank(i, arena, team[shown[team]], reach, nearest, distances, opponent_slots, slots)
            for slot in range(slots):
                if distances[slot] < np.inf:
                    for column in range(col.HEADING):
                        contacts[row, slot, column] = arena[nearest[slot], column]
                    contacts[row, slot, col.HEADING] = arena[nearest[slot], col.YAW]
                    contacts[row, slot, col.OPPONENT] = slot < opponent_slots
                    mask[row, slot] = 1
            row += 1


@numba.njit(cache=True, inline="always")
def rank(
    vehicle: int | np.integer,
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
        slot = stop - 1  # `_insert`, written out: a call here makes sensing a third slower
        while slot > first and distances[slot - 1] > distance:
            nearest[slot], distances[slot] = nearest[slot - 1], distances[slot - 1]
            slot -= 1
        nearest[slot], distances[slot] = other, distance


@numba.njit(cache=True)
def _add_noise(
    in_play: np.ndarray,
    first: int,
    stop: int,
    deviations: np.ndarray,
    keys: np.ndarray,
    steps: np.ndarray,
    contacts: np.ndarray,
    mask: np.ndarray,
) -> None:
    arenas, members = np.nonzero(in_play[:, first:stop])
    for row, a in enumerate(arenas):
        for slot in np.flatnonzero(mask[row]):
            contact = contacts[row, slot]
            for column, deviation in enumerate(deviations):
                item = slot * col.CONTACT_SIZE + column
                draw = chance.normal(keys[a], chance.NOISE, steps[a], first + members[row], item)
                contact[column] += deviation * draw
            contact[col.HEADING] = (contact[col.HEADING] + math.pi) % math.tau - math.pi


@numba.njit(cache=True)
def _sense_pillars(own: np.ndarray, pillars: np.ndarray, sensed: np.ndarray) -> None:
    """They are on every vehicle's map: the nearest by their sides, from any distance."""
    slots = sensed.shape[1]
    nearest, gaps = np.empty(slots, np.int64), np.empty(slots)
    for row in range(len(own)):
        gaps[:] = np.inf
        for p, (north, east, radius, _) in enumerate(pillars):
            gap = math.hypot(north - own[row, col.NORTH], east - own[row, col.EAST]) - radius
            _insert(p, gap, nearest, gaps, 0, slots)
        for slot in range(np.searchsorted(gaps, np.inf)):
            sensed[row, slot] = pillars[nearest[slot]]


@numba.njit(cache=True)
def _sense_markers(
    states: np.ndarray,
    in_play: np.ndarray,
    first: int,
    stop: int,
    sight: Sight,
    pillars: np.ndarray,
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
                elif marker[col.MARKER_PRESENT] == col.IN_SIGHT and _in_sight(
                    states[a, i], marker, sight, pillars
                ):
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


@numba.njit(cache=True)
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
