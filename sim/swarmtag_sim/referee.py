"""Keeps the game in any number of arenas: training has many, and the live simulator one.

The referee has the clock, the arena's edge, close passes and the win. The task has the rest.
"""

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.declaration import SURVIVAL
from swarmtag_core.game.observation import Observation
from swarmtag_core.game.pillars import avoid_pillars
from swarmtag_core.game.results import Score, TeamScore
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.game.start import lineup_places, start_states
from swarmtag_sim import rules
from swarmtag_sim.senses.sensing import Sensors
from swarmtag_sim.tasks import SHIPPED
from swarmtag_sim.tasks.blame import blamed, blaming
from swarmtag_sim.tasks.contract import check_start, check_step
from swarmtag_sim.tasks.declaring import COMMON_REWARDS, default_weights, make_task
from swarmtag_sim.tasks.tag import Tag
from swarmtag_sim.tasks.task import Task, Terms

TERMS = tuple(Tag.rewards)  # of tag. `Referee.terms` has those of any task
TASK_STREAM = 15  # sets a task's random numbers apart from an episode's others


class Referee:
    """Arrays are [arenas, vehicles] unless marked. An arena is over until it is first reset."""

    def __init__(self, scenario: Scenario, arenas: int) -> None:
        self.scenario = scenario
        self.task, self.declaration = task, declaration = make_task(scenario, arenas)
        self.weights = default_weights(scenario)
        self.terms = tuple(self.weights)
        self.play_status = task.play_status
        self.close_passes = np.zeros(self.play_status.shape, np.int32)
        self.steps = np.zeros(arenas, np.int32)  # [arenas]
        self.over = np.ones(arenas, bool)  # [arenas]

        task.score = {name: np.zeros((arenas, len(TEAMS))) for name in declaration.figures}
        # The score as it stands, which the task cannot change once a match is over.
        self._figures = np.zeros((len(task.score), arenas, len(TEAMS)))
        self._decider = (*task.score, SURVIVAL).index(declaration.decided_by)
        self._columns = {term: column for column, term in enumerate(self.terms)}
        self._fresh_markers = {kind: each.array.copy() for kind, each in task.markers.items()}
        self._sensors = {name: Sensors(scenario, name, arenas) for name in TEAMS}

    @property
    def in_play(self) -> np.ndarray:
        """The vehicles that have a decision to make."""
        return (self.play_status == col.IN_PLAY) & ~self.over[:, None]

    @property
    def held(self) -> np.ndarray:
        """The hold count against each, in decision steps."""
        return self.task.held

    @property
    def holding(self) -> np.ndarray:
        """The vehicle that each one holds."""
        return self.task.holding

    @property
    def markers(self) -> np.ndarray:
        """[arenas, markers, MARKER_SIZE], of every kind."""
        if kinds := [each.array for each in self.task.markers.values()]:
            return np.concatenate(kinds, 1)
        return np.empty((len(self.over), 0, col.MARKER_SIZE))

    @property
    def time_left(self) -> np.ndarray:
        """[arenas], in seconds."""
        return (self.scenario.clock.steps - self.steps) * self.scenario.clock.period

    def reset(
        self, arena: int, seed: int = 0, episode: int = 0, lineup: Scenario | None = None
    ) -> np.ndarray:
        """Begin an episode. Returns its start, [vehicles, STATE_SIZE].

        `lineup` is the scenario with smaller teams. The other vehicles sit the match out.
        """
        task, lineup = self.task, lineup or self.scenario
        present = lineup_places(self.scenario, lineup)
        self.play_status[arena] = col.ABSENT
        self.play_status[arena, present] = col.IN_PLAY
        task.in_play[arena] = task.acted[arena] = self.play_status[arena] == col.IN_PLAY
        self.over[arena] = task.over[arena] = False
        task.held[arena] = task.seconds[arena] = self.close_passes[arena] = self.steps[arena] = 0
        task.holding[arena] = col.NOBODY
        for figure in task.score.values():
            figure[arena] = 0
        for kind, markers in task.markers.items():
            markers.array[arena] = self._fresh_markers[kind][arena]
        states = np.zeros((self.scenario.size, col.STATE_SIZE))
        states[present] = start_states(lineup, seed, episode)
        if type(task).start is not Task.start:
            with blaming(self.scenario.task):
                task.start(arena, states, np.random.default_rng([seed, episode, TASK_STREAM]))
            check_start(task, arena, states[present])
            states[present] = avoid_pillars(states[present], lineup)
        for sensors in self._sensors.values():
            sensors.reset(arena, seed, episode, states)
        self._figures[:, arena] = [figure[arena] for figure in task.score.values()]
        return states

    def judge(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Make the calls for one step. Returns the reward terms, [arenas, vehicles, terms]."""
        task, arena, clock = self.task, self.scenario.arena, self.scenario.clock
        terms = np.zeros((*self.play_status.shape, len(self.terms)), np.float32)
        left, close, win = (terms[..., self._columns[term]] for term in COMMON_REWARDS)
        for sensors in self._sensors.values():
            sensors.remember(before, self.steps)
        _open_step(
            before, after, (arena.radius, arena.floor, arena.ceiling, arena.close_pass),
            task.pillars, clock.period, self.over, self.steps, task.seconds, self.play_status,
            task.acted, task.in_play, self.close_passes, left, close,
        )  # fmt: skip
        try:
            self._keep(task.judge(_read_only(before), _read_only(after)), terms)
        except Exception as error:
            raise blamed(self.scenario.task, error) from None
        _close_step(
            self.scenario.red.size, clock.steps, self._decider, self.play_status, self.steps,
            task.over, self._figures, self.over, terms, win,
        )  # fmt: skip
        return terms

    def sense(self, states: np.ndarray, team: TeamName) -> Observation:
        """What each of the team's vehicles in play knows, arena by arena."""
        held = self.held * self.scenario.clock.period
        return self._sensors[team].sense(
            states, self.in_play, self.steps, held, self.time_left, self.markers
        )

    def score(self, arena: int) -> Score:
        seconds = int(self.steps[arena]) * self.scenario.clock.period
        return Score(seconds, self._score(arena, "red"), self._score(arena, "blue"))

    def _score(self, arena: int, team: TeamName) -> TeamScore:
        members = self.scenario.members(team)
        statuses = self.play_status[arena, members].tolist()
        size, survivors = len(statuses) - statuses.count(col.ABSENT), statuses.count(col.IN_PLAY)
        values = self._figures[:, arena, TEAMS.index(team)].tolist()
        return TeamScore(
            size=size,
            survivors=survivors,
            left_arena=statuses.count(col.LEFT_ARENA),
            close_passes=int(self.close_passes[arena, members].sum()),
            figures=dict(zip(self.declaration.figures, values, strict=True)),
            standing=[*values, survivors / max(size, 1)][self._decider],
        )

    def _keep(self, given: Terms, terms: np.ndarray) -> None:
        """Take the task's reward terms and its score."""
        if self.scenario.task not in SHIPPED:
            check_step(self.task, given, self.terms, self.declaration)
        for term, values in given.items():
            terms[..., self._columns[term]] = values
        for kept, name in zip(self._figures, self.declaration.figures, strict=True):
            _copy_running(self.task.score[name], self.over, kept)


def _read_only(states: np.ndarray) -> np.ndarray:
    """A task that wrote to the states would move vehicles on one physics and not on another."""
    view = states.view()
    view.flags.writeable = False
    return view


@numba.njit(cache=True)
def _open_step(
    before: np.ndarray,
    after: np.ndarray,
    bounds: tuple[float, float, float, float],
    pillars: np.ndarray,
    period: float,
    over: np.ndarray,
    steps: np.ndarray,
    seconds: np.ndarray,
    play_status: np.ndarray,
    acted: np.ndarray,
    in_play: np.ndarray,
    close_passes: np.ndarray,
    left: np.ndarray,
    close: np.ndarray,
) -> None:
    """Leaving is called before the task's calls, and so beats them. A pillar is outside too."""
    radius, floor, ceiling, close_pass = bounds
    room = np.empty(acted.shape[1], np.int64)
    for a in range(len(over)):
        for i in range(play_status.shape[1]):
            acted[a, i] = in_play[a, i] = play_status[a, i] == col.IN_PLAY and not over[a]
        if over[a]:
            continue
        steps[a] += 1
        seconds[a] = steps[a] * period
        playing = rules.indices(acted[a], room)
        rules.find_close_passes(before[a], after[a], playing, close_pass, close[a], close_passes[a])
        for i in playing:
            left[a, i] = rules.is_outside(after[a, i], radius, floor, ceiling)
        if len(pillars):  # in a loop of its own, or Numba slows the other for it
            for i in playing:
                left[a, i] = left[a, i] or rules.meets_pillar(before[a, i], after[a, i], pillars)
        for i in playing:
            if left[a, i]:
                play_status[a, i], in_play[a, i] = col.LEFT_ARENA, False


@numba.njit(cache=True)
def _copy_running(source: np.ndarray, over: np.ndarray, target: np.ndarray) -> None:
    for a in range(len(over)):
        if not over[a]:
            target[a, col.RED], target[a, col.BLUE] = source[a, col.RED], source[a, col.BLUE]


@numba.njit(cache=True)
def _close_step(
    reds: int,
    last_step: int,
    decider: int,
    play_status: np.ndarray,
    steps: np.ndarray,
    ended: np.ndarray,
    figures: np.ndarray,
    over: np.ndarray,
    terms: np.ndarray,
    win: np.ndarray,
) -> None:
    sizes, survivors = np.empty(2), np.empty(2)
    for a in range(len(over)):
        if over[a]:
            terms[a] = 0
            continue
        for team, first, stop in ((col.RED, 0, reds), (col.BLUE, reds, play_status.shape[1])):
            size = left = 0
            for i in range(first, stop):
                size += play_status[a, i] != col.ABSENT
                left += play_status[a, i] == col.IN_PLAY
            sizes[team], survivors[team] = size, left
        emptied = not survivors[col.RED] or (sizes[col.BLUE] and not survivors[col.BLUE])
        over[a] = ended[a] or emptied or steps[a] >= last_step
        if over[a] and sizes[col.BLUE]:
            red, blue = figures[decider, a] if decider < len(figures) else survivors / sizes
            win[a, :reds], win[a, reds:] = np.sign(red - blue), np.sign(blue - red)
