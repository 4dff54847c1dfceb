"""Cover: one team spreads over marked points, and keeps a vehicle at each."""

from typing import ClassVar

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_sim.tasks.task import Positive, Task, Terms


class Cover(Task):
    """`coverage` is the share of the points that have a vehicle, as a mean over the whole clock.

    A point's value is its radius over the distance of the nearest vehicle, and 1 once covered.
    """

    points: int = 6
    radius: Positive = 15.0  # m, of each point
    scatter: Positive = 150.0  # m from the centre, within which the points lie

    teams = 1
    figures: ClassVar = {"coverage": "share"}
    rewards: ClassVar = {
        "covered": 0.0,  # the share of the points that are covered, the same for every vehicle
        "on_point": 0.02,  # 1 while it covers the point that it is paired with
        "approach": 0.02,  # m nearer to that point
    }

    def setup(self) -> None:
        if self.scatter >= self.scenario.arena.radius:
            raise InputError("options.scatter must be less than arena.radius.")
        self.targets = self.add_markers("point", self.points, self.radius)

    def start(self, arena: int, states: np.ndarray, rng: np.random.Generator) -> None:
        reach = self.scatter * np.sqrt(rng.random(self.points))
        bearing = rng.uniform(-np.pi, np.pi, self.points)
        height = rng.uniform(self.scenario.start.low, self.scenario.start.high, self.points)
        places = [reach * np.cos(bearing), reach * np.sin(bearing), -height]
        self.targets.position[arena] = np.transpose(places)

    def judge(self, before: np.ndarray, after: np.ndarray) -> Terms:
        was, now = self.targets.distances(before), self.targets.distances(after)
        nearest = now.min(1, initial=np.inf, where=self.in_play[..., None])
        self.targets.value = self.radius / np.maximum(nearest, self.radius)
        covered = nearest <= self.radius
        self.score["coverage"][:, col.RED] += covered.mean(1) / self.scenario.clock.steps
        paired = _pair(np.where(self.in_play[..., None], was, np.inf))
        return {
            "covered": covered.mean(1, keepdims=True),
            "on_point": (paired & (now <= self.radius)).sum(2),
            "approach": (paired * (was - now)).sum(2),
        }


def _pair(distances: np.ndarray) -> np.ndarray:
    """Pairs vehicles with points, the nearest pair first. Both are [arenas, vehicles, points]."""
    paired, arena = np.zeros(distances.shape, bool), np.arange(len(distances))
    for _ in range(min(distances.shape[1:])):
        nearest = distances.reshape(len(arena), -1).argmin(1)
        vehicle, point = np.divmod(nearest, distances.shape[2])
        paired[arena, vehicle, point] |= np.isfinite(distances[arena, vehicle, point])
        distances[arena, vehicle] = distances[arena, :, point] = np.inf
    return paired
