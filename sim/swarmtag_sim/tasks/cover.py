"""Cover: one team spreads over marked points, and keeps a vehicle at each."""

from typing import ClassVar

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_sim.tasks.task import Positive, Task, Terms


class Cover(Task):
    """`coverage` is the share of the points that have a vehicle, as a mean over the whole clock."""

    points: int = 6
    radius: Positive = 15.0  # m, of each point
    scatter: Positive = 120.0  # m from the centre, within which the points lie

    teams = 1
    figures: ClassVar = {"coverage": "share"}
    rewards: ClassVar = {
        "covered": 0.02,  # the share of the points that are covered, the same for all
        "closing": 0.01,  # m that the nearest vehicle came nearer, as a mean over the points; same
        "alone": 0.0,  # the points that this vehicle alone covers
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
        far = 2 * self.scenario.arena.radius
        was, now = (
            np.where(self.in_play[..., None], self.targets.distances(states), far)
            for states in (before, after)
        )
        inside = (now <= self.radius) & self.in_play[..., None]
        visitors = inside.sum(1)
        self.targets.value = covered = visitors > 0
        self.score["coverage"][:, col.RED] += covered.mean(1) / self.scenario.clock.steps
        return {
            "covered": covered.mean(1, keepdims=True),
            "closing": (was.min(1) - now.min(1)).mean(1, keepdims=True),
            "alone": (inside & (visitors == 1)[:, None]).sum(2),
        }
