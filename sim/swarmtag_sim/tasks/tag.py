"""Tag: hold an opponent in your cone for long enough, and it is out."""

import math
from typing import ClassVar

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.declaration import SURVIVAL
from swarmtag_core.game.scenario import TEAMS
from swarmtag_sim.rules import meets_pillar, squared_distance
from swarmtag_sim.tasks.task import Task, Terms


class Tag(Task):
    """Each team's cone and hold are in the scenario's `[tag]`. Subclass it to add to the game."""

    figures: ClassVar = {"tags": "opponents"}
    decided_by = SURVIVAL
    outs = ("tagged",)
    rewards: ClassVar = {
        "tag": 1.0,  # its share of the tags that it took part in
        "tagged": -0.45,
        "left_arena": -2.0,
        "close_pass": -0.3,
        "win": 0.0,
        "facing": 0.005,  # cosine of the angle between its heading and its nearest opponent
    }

    def can_be_held(self, states: np.ndarray) -> np.ndarray:
        """[arenas, vehicles]. A subclass may shelter some."""
        return self.acted

    def judge(self, before: np.ndarray, after: np.ndarray) -> Terms:
        scenario = self.scenario
        cones = [scenario.team(name).tag for name in TEAMS]
        terms = np.zeros((3, *self.acted.shape), np.float32)
        _judge(
            after, scenario.red.size, self.acted, self.can_be_held(after), self.pillars,
            tuple((cone.range, cone.half_angle) for cone in cones),
            tuple(scenario.clock.steps_in(cone.hold) for cone in cones),
            self.in_play, self.play_status, self.held, self.holding, self.score["tags"], *terms,
        )  # fmt: skip
        return dict(zip(("tag", "tagged", "facing"), terms, strict=True))


@numba.njit(cache=True)
def _judge(
    states: np.ndarray,
    reds: int,
    acted: np.ndarray,
    exposed: np.ndarray,
    pillars: np.ndarray,
    cones: tuple[tuple[float, float], ...],
    hold_steps: tuple[int, ...],
    in_play: np.ndarray,
    play_status: np.ndarray,
    held: np.ndarray,
    holding: np.ndarray,
    tags: np.ndarray,
    tag: np.ndarray,
    tagged: np.ndarray,
    facing: np.ndarray,
) -> None:
    """Every call looks at the same states. A vehicle that has just left still holds another."""
    holders = np.empty(acted.shape[1], np.int32)
    for a in range(len(acted)):
        playing, targets = np.flatnonzero(acted[a]), np.flatnonzero(acted[a] & exposed[a])
        if not len(playing):
            continue
        split = np.searchsorted(targets, reds)
        opponents = (targets[split:], targets[:split])
        holders[:], holding[a] = 0, col.NOBODY
        for i in playing:
            team = int(i >= reds)
            holding[a, i], facing[a, i] = _aim(
                int(i), states[a], opponents[team], cones[team], pillars
            )
            if holding[a, i] != col.NOBODY:
                holders[holding[a, i]] += 1
        for i in playing:
            other = int(i < reds)
            held[a, i] = held[a, i] + holders[i] if holders[i] else 0
            if in_play[a, i] and held[a, i] >= hold_steps[other]:
                play_status[a, i], in_play[a, i], tagged[a, i] = col.TAGGED, False, 1
                tags[a, other] += 1
        for i in playing:
            if holding[a, i] != col.NOBODY and tagged[a, holding[a, i]]:
                tag[a, i] = 1 / holders[holding[a, i]]


@numba.njit(cache=True)
def _aim(
    vehicle: int,
    states: np.ndarray,
    opponents: np.ndarray,
    cone: tuple[float, float],
    pillars: np.ndarray,
) -> tuple[int, float]:
    """The opponent that `vehicle` holds, and the cosine of the angle to its nearest one."""
    own, (reach, half_angle) = states[vehicle], cone
    north, east, edge = math.cos(own[col.YAW]), math.sin(own[col.YAW]), math.cos(half_angle)
    held, held_distance = col.NOBODY, math.inf
    facing, nearest = 0.0, math.inf
    for opponent in opponents:
        other = states[opponent]
        squared = squared_distance(own, other)
        if squared > reach * reach and squared > nearest * nearest:
            continue
        distance = math.sqrt(squared)
        ahead = (other[col.NORTH] - own[col.NORTH]) * north
        ahead += (other[col.EAST] - own[col.EAST]) * east
        cosine = ahead / max(distance, 1e-9)
        if distance < nearest:
            facing, nearest = cosine, distance
        nearer = distance <= reach and cosine >= edge and distance < held_distance
        if nearer and not meets_pillar(own, other, pillars):
            held, held_distance = opponent, distance
    return held, facing
