"""Tries a user's task: a match must depend on its seed and its flights, and on nothing else.

One match is played in two referees at once. They differ in one thing that should not matter.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import Scenario
from swarmtag_sim.referee import Referee
from swarmtag_sim.tasks.blame import TaskError, place_of
from swarmtag_sim.tasks.contract import BreachError
from swarmtag_sim.tasks.tracing import Trace, attributes, same

ARENAS, WATCHED = 11, 4  # few other axes have that length
MOST_STEPS = 600  # of a longer clock, the last are played
SPEED = 20.0  # m/s, for much to happen
LEG = 40  # decision steps, on average, for which a vehicle keeps its goal


class Variation(NamedTuple):
    problem: str
    other_neighbours: bool = False
    used: bool = False


PLAIN = Variation("differs between two runs of one seed. Draw random numbers from `rng` alone.")
VARIATIONS = (
    PLAIN,
    Variation("depends on other arenas. Check each axis and index.", other_neighbours=True),
    Variation("depends on the arena's last match. Reset the task's arrays in `start`.", used=True),
)


def check_task(scenario: Scenario) -> None:
    """Raises a `TaskError` that names the line at fault."""
    for variation in VARIATIONS:
        try:
            _compare(scenario, variation, traced=False)
        except BreachError:
            _compare(scenario, variation, traced=True)  # slow, so only once there is a fault
            raise
    _try_one_arena(scenario)


def _try_one_arena(scenario: Scenario) -> None:
    """A task that squeezes that axis away would train, and then fail to fly."""
    try:
        referee = Referee(scenario, 1)
        states = referee.reset(0)[None]
        referee.judge(states, states)
    except TaskError as error:
        raise TaskError(f"{str(error).rstrip('. ')}. A live match has only one arena.") from None


def _compare(scenario: Scenario, variation: Variation, traced: bool) -> None:
    one, other = (Rehearsal(scenario, each, traced) for each in (PLAIN, variation))
    origin = None
    for _ in zip(one.play(), other.play(), strict=False):
        names = _differing(one.outcome(), other.outcome())
        if traced:
            origin = origin or _origin(one, other)
            if not _differing(one.watched_values(), other.watched_values()):
                origin = None  # the difference did not last
        if names and origin:
            raise TaskError(f"{origin} {variation.problem}")
        if names:
            raise BreachError(one.method, names[0], f"{names[0]} {variation.problem}")


def _origin(one: Rehearsal, other: Rehearsal) -> str | None:
    """The place and name of the first value that the last call left unlike."""
    names = _differing(one.watched_values(), other.watched_values())
    for lines in (other.trace.lines, one.trace.lines):
        for name in lines:
            if name in names:
                return f"{lines[name]}: {name}"
    return f"{place_of(one.method)}: {names[0]}" if names else None


def _differing(a: dict[str, np.ndarray], b: dict[str, np.ndarray]) -> list[str]:
    return [name for name in a if name in b and not same(a[name], b[name])]


class Rehearsal:
    """Vehicles glide from goal to goal without physics: to markers, each other, or anywhere."""

    def __init__(self, scenario: Scenario, variation: Variation, traced: bool) -> None:
        self._scenario, self._variation, self._traced = scenario, variation, traced
        self._referee = Referee(scenario, ARENAS)
        self._states = np.zeros((ARENAS, scenario.size, col.STATE_SIZE))
        self._goals = self._states[..., col.POSITION].copy()
        self._terms = np.zeros((ARENAS, scenario.size, len(self._referee.terms)))
        self._rngs = [np.random.default_rng(0)] * ARENAS
        self._episodes = iter(range(1 + 10**6 * variation.other_neighbours, 10**7))
        self.method: Callable[..., object] = type(self._referee.task).setup
        self.trace = Trace(self._referee.task)

    def play(self) -> Iterator[None]:
        """Pauses after each stretch that both rehearsals have, until the watched match is over."""
        neighbours = [arena for arena in range(ARENAS) if arena != WATCHED]
        if self._variation.used:
            self._start([WATCHED], 10**7)
            while not self._referee.over[WATCHED]:
                self._step()
        self._start(neighbours)
        self._start([WATCHED], 0)
        yield
        while not self._referee.over[WATCHED]:
            self._step()
            yield
            # One neighbour starts again and again, and the last lies idle once it is over.
            if self._variation.other_neighbours:
                ended = [arena for arena in neighbours[1:-1] if self._referee.over[arena]]
                self._start([neighbours[0], *ended])
            else:
                self._start([])
            yield

    def outcome(self) -> dict[str, np.ndarray]:
        """All that the rest of the testbed takes from the watched arena."""
        referee = self._referee
        taken = ("self.score", "self.markers", "self.held", "self.holding", "self.play_status")
        values = {n: v for n, v in attributes(referee.task).items() if n.startswith(taken)}
        terms = np.moveaxis(self._terms, 2, 0)
        values |= {f"The term '{n}'": v for n, v in zip(referee.terms, terms, strict=True)}
        values |= {"states": self._states, "self.over": referee.over}
        return {name: value[WATCHED] for name, value in values.items() if np.ndim(value)}

    def watched_values(self) -> dict[str, np.ndarray]:
        """The watched arena's part of each value that the last call left."""
        kept = {}
        for name, value in self.trace.values.items():
            if value.shape[:1] == (ARENAS,):
                kept[name] = value[WATCHED]
            elif self._variation is PLAIN:
                kept[name] = value
        return kept

    def _start(self, arenas: list[int], episode: int | None = None) -> None:
        def start() -> None:
            for arena in arenas:
                number = next(self._episodes) if episode is None else episode
                self._rngs[arena] = np.random.default_rng(number)
                self._states[arena] = self._referee.reset(arena, 0, number)
                self._referee.steps[arena] = max(self._scenario.clock.steps - MOST_STEPS, 0)
                self._terms[arena] = 0
                self._choose_goals(arena, np.ones(self._scenario.size, bool))

        self.method = type(self._referee.task).start
        self._call(start)

    def _step(self) -> None:
        before, after, period = self._states.copy(), self._states, self._scenario.clock.period
        for arena in np.flatnonzero(~self._referee.over).tolist():
            if (turning := self._rngs[arena].random(self._scenario.size) < 1 / LEG).any():
                self._choose_goals(arena, turning)
        way = self._goals - before[..., col.POSITION]
        length = np.linalg.norm(way, axis=2, keepdims=True)
        velocity = way / np.maximum(length / SPEED, period) * self._referee.in_play[..., None]
        after[..., col.VELOCITY] = velocity
        after[..., col.POSITION] += velocity * period
        after[..., col.YAW] = np.arctan2(way[..., col.EAST], way[..., col.NORTH])
        self.method = type(self._referee.task).judge
        self._call(partial(self._judge, before, after))

    def _judge(self, before: np.ndarray, after: np.ndarray) -> None:
        self._terms = self._referee.judge(before, after)

    def _choose_goals(self, arena: int, vehicles: np.ndarray) -> None:
        bounds, rng, count = self._scenario.arena, self._rngs[arena], self._scenario.size
        reach = 0.75 * bounds.radius  # so that the corners are outside
        low, high = (-reach, -reach, -bounds.ceiling), (reach, reach, -bounds.floor)
        kinds = [rng.uniform(low, high, (count, 3)), rng.choice(self._states[arena], count)]
        if len(markers := self._referee.markers[arena]):
            kinds.append(rng.choice(markers, count))
        choices = np.array([each[:, col.POSITION] for each in kinds]) + rng.normal(size=(count, 3))
        goals = choices[rng.integers(len(kinds), size=count), np.arange(count)]
        self._goals[arena, vehicles] = goals[vehicles]

    def _call(self, function: Callable[[], None]) -> None:
        if not self._traced:
            return function()
        self.trace = trace = Trace(self._referee.task)
        try:
            with trace.recording():
                function()
        except BreachError as breach:
            spoilt = [n for n in trace.lines if np.isnan(trace.values.get(n, 0)).any()]
            name = spoilt[0] if spoilt and "finite" in breach.problem else breach.name
            if name not in trace.lines:
                raise
            raise TaskError(f"{trace.lines[name]}: {breach.problem}") from None
