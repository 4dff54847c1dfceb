"""Tag: hold an opponent in your cone for long enough, and it is out."""

import math
from functools import cached_property
from typing import ClassVar

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.declaration import SURVIVAL
from swarmtag_core.game.scenario import TEAMS
from swarmtag_sim.rules import indices, meets_pillar, squared_distance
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

    @cached_property
    def _cones(self) -> tuple[np.ndarray, np.ndarray]:
        """Each team's range and half angle, and its hold in decision steps."""
        cones, clock = [self.scenario.team(name).tag for name in TEAMS], self.scenario.clock
        shapes = np.array([(cone.range, cone.half_angle) for cone in cones])
        return shapes, np.array([clock.steps_in(cone.hold) for cone in cones])

    def judge(self, before: np.ndarray, after: np.ndarray) -> Terms:
        pillars = self.pillars if len(self.pillars) else None  # which Numba compiles apart
        terms = np.zeros((3, *self.acted.shape), np.float32)
        _judge(
            after, self.scenario.red.size, self.acted, self.can_be_held(after), pillars,
            *self._cones, self.in_play, self.play_status, self.held, self.holding,
            self.score["tags"], *terms,
        )  # fmt: skip
        return dict(zip(("tag", "tagged", "facing"), terms, strict=True))


@numba.njit(cache=True)
def _judge(
    states: np.ndarray,
    reds: int,
    acted: np.ndarray,
    exposed: np.ndarray,
    pillars: np.ndarray | None,
    cones: np.ndarray,
    hold_steps: np.ndarray,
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
    holders, room, more_room = np.empty((3, acted.shape[1]), np.int64)
    holdable = acted & exposed
    for a in range(len(acted)):
        playing, targets = indices(acted[a], room), indices(holdable[a], more_room)
        if not len(playing):
            continue
        holders[:], holding[a] = 0, col.NOBODY
        blues, split = np.searchsorted(playing, reds), np.searchsorted(targets, reds)
        _aim(states[a], playing[:blues], targets[split:], cones[0], pillars, holding[a], facing[a])
        _aim(states[a], playing[blues:], targets[:split], cones[1], pillars, holding[a], facing[a])
        for i in playing:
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
    states: np.ndarray,
    team: np.ndarray,
    opponents: np.ndarray,
    cone: np.ndarray,
    pillars: np.ndarray | None,
    holding: np.ndarray,
    facing: np.ndarray,
) -> None:
    """Find the opponent that each holds, and the cosine of the angle to its nearest one."""
    reach, edge = cone[0], math.cos(cone[1])
    for i in team:
        own = states[i]
        north, east = math.cos(own[col.YAW]), math.sin(own[col.YAW])
        nearest = nearest_held = math.inf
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
                facing[i], nearest = cosine, distance
            if pillars is not None and meets_pillar(own, other, pillars):
                continue
            if distance <= reach and cosine >= edge and distance < nearest_held:
                holding[i], nearest_held = opponent, distance
