"""Keeps the game in any number of arenas: training has many, and the live simulator one."""

import numba
import numpy as np

from swarmtag_core.columns import ABSENT, IN_PLAY, LEFT_ARENA, MARKER_SIZE, NOBODY, TAGGED
from swarmtag_core.game.observation import Observation, rules_row
from swarmtag_core.game.results import Score, TeamScore
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_sim import rules, sensing

# What happened to a vehicle in one step, for a recipe to weigh into a reward.
TERMS = (
    "tag",  # its share of the tags that it took part in
    "tagged",  # 1
    "left_arena",  # 1
    "close_pass",  # 1 in every step of one
    "win",  # at the end, 1 or -1 for every vehicle of the team, in play or not; 0 for a draw
    "facing",  # cosine of the angle between its heading and its nearest opponent
)
_TAG, _TAGGED, _LEFT_ARENA, _CLOSE_PASS, _WIN, _FACING = range(len(TERMS))


class Referee:
    """Arrays are [arenas, vehicles] unless marked. An arena is over until it is first reset."""

    def __init__(self, scenario: Scenario, arenas: int) -> None:
        self.scenario = scenario
        shape = (arenas, scenario.size)
        self.play_status = np.full(shape, IN_PLAY, np.int8)
        self.held = np.zeros(shape, np.int32)  # the hold count against each, in decision steps
        self.holding = np.full(shape, NOBODY, np.int32)  # the opponent in each one's cone
        self.close_passes = np.zeros(shape, np.int32)
        self.steps = np.zeros(arenas, np.int32)  # [arenas]
        self.over = np.ones(arenas, bool)  # [arenas]
        self.markers = np.zeros((arenas, 0, MARKER_SIZE))

        teams = [scenario.team(name) for name in TEAMS]
        self._cones = np.array([(team.tag.range, team.tag.half_angle) for team in teams])
        self._hold_steps = np.array([scenario.clock.steps_in(team.tag.hold) for team in teams])
        self._rules = {name: rules_row(scenario, name) for name in TEAMS}

    @property
    def in_play(self) -> np.ndarray:
        """The vehicles that have a decision to make."""
        return (self.play_status == IN_PLAY) & ~self.over[:, None]

    @property
    def time_left(self) -> np.ndarray:
        """[arenas], in seconds."""
        return (self.scenario.clock.steps - self.steps) * self.scenario.clock.period

    def reset(self, arenas: np.ndarray | int) -> None:
        self.play_status[arenas], self.holding[arenas], self.over[arenas] = IN_PLAY, NOBODY, False
        self.held[arenas] = self.close_passes[arenas] = self.steps[arenas] = 0

    def judge(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """Make the calls for one step. Returns the reward terms, [arenas, vehicles, TERMS]."""
        arena = self.scenario.arena
        terms = np.zeros((*self.play_status.shape, len(TERMS)), np.float32)
        _judge(
            before, after, self.scenario.red.size, self._cones, self._hold_steps,
            (arena.radius, arena.floor, arena.ceiling, arena.close_pass), self.scenario.clock.steps,
            self.play_status, self.held, self.holding, self.close_passes, self.steps, self.over,
            terms,
        )  # fmt: skip
        return terms

    def sense(self, states: np.ndarray, team: TeamName) -> Observation:
        """What each of the team's vehicles in play knows, arena by arena."""
        scenario = self.scenario
        return sensing.sense(
            states,
            self.in_play,
            scenario.members(team),
            scenario.team(team).senses,
            self.held * scenario.clock.period,
            self.time_left,
            self._rules[team],
            self.markers,
        )

    def score(self, arena: int) -> Score:
        red, blue = (self.scenario.members(name) for name in TEAMS)
        seconds = int(self.steps[arena]) * self.scenario.clock.period
        return Score(seconds, self._score(arena, red, blue), self._score(arena, blue, red))

    def _score(self, arena: int, team: slice, opponents: slice) -> TeamScore:
        play_statuses = self.play_status[arena, team].tolist()
        return TeamScore(
            size=len(play_statuses) - play_statuses.count(ABSENT),
            tags=self.play_status[arena, opponents].tolist().count(TAGGED),
            survivors=play_statuses.count(IN_PLAY),
            left_arena=play_statuses.count(LEFT_ARENA),
            close_passes=int(self.close_passes[arena, team].sum()),
        )


@numba.njit(cache=True)
def _judge(
    before: np.ndarray,
    after: np.ndarray,
    reds: int,
    cones: np.ndarray,
    hold_steps: np.ndarray,
    bounds: tuple[float, float, float, float],
    last_step: int,
    play_status: np.ndarray,
    held: np.ndarray,
    holding: np.ndarray,
    close_passes: np.ndarray,
    steps: np.ndarray,
    over: np.ndarray,
    terms: np.ndarray,
) -> None:
    radius, floor, ceiling, close_pass = bounds
    size = play_status.shape[1]
    for a in np.flatnonzero(~over):
        playing = np.flatnonzero(play_status[a] == IN_PLAY)
        split = np.searchsorted(playing, reds)
        teams = (playing[:split], playing[split:])
        rules.find_close_passes(
            before[a], after[a], playing, close_pass, terms[a, :, _CLOSE_PASS], close_passes[a]
        )

        holders = np.zeros(size, np.int32)
        holding[a] = NOBODY
        for team in range(2):
            reach, half_angle = cones[team]
            for i in teams[team]:
                target, facing = rules.aim(i, after[a], teams[1 - team], reach, half_angle)
                holding[a, i], terms[a, i, _FACING] = target, facing
                if target != NOBODY:
                    holders[target] += 1

        survivors = np.zeros(2, np.int32)
        for team in range(2):
            for i in teams[team]:
                held[a, i] = held[a, i] + holders[i] if holders[i] else 0
                if rules.is_outside(after[a, i], radius, floor, ceiling):
                    play_status[a, i], terms[a, i, _LEFT_ARENA] = LEFT_ARENA, 1
                elif held[a, i] >= hold_steps[1 - team]:
                    play_status[a, i], terms[a, i, _TAGGED] = TAGGED, 1
                else:
                    survivors[team] += 1
        for i in playing:
            if holding[a, i] != NOBODY and play_status[a, holding[a, i]] == TAGGED:
                terms[a, i, _TAG] = 1 / holders[holding[a, i]]

        steps[a] += 1
        if steps[a] >= last_step or survivors.min() == 0:
            over[a] = True
            present = play_status[a] != ABSENT
            red_size, blue_size = present[:reds].sum(), present[reds:].sum()
            red_lead = np.sign(survivors[0] * blue_size - survivors[1] * red_size)
            terms[a, :reds, _WIN], terms[a, reds:, _WIN] = red_lead, -red_lead
