"""A task in which sight is short: find a goal, and gather there. Run it by search.toml."""

from typing import ClassVar

import numpy as np

from swarmtag import columns as col
from swarmtag.tasks import Task


class Search(Task):
    """`gathered` is the share of the team that is at the goal, as a mean over the whole clock."""

    radius: float = 30.0  # m, of the goal
    scatter: tuple[float, float] = (100.0, 140.0)  # m from the centre, between which it lies

    teams = 1
    figures: ClassVar = {"gathered": "share"}
    rewards: ClassVar = {
        "inside": 0.02,
        "searching": 0.005,  # m that it flew outwards, until the goal has been seen
        "closing": 0.01,  # m that it came nearer to the goal, from then on
    }

    def setup(self) -> None:
        self.goal = self.add_markers("goal", radius=self.radius)
        self.goal.seen = col.IN_SIGHT
        self.found = np.zeros((self.arenas, 1), bool)

    def start(self, arena: int, states: np.ndarray, rng: np.random.Generator) -> None:
        reach, bearing = rng.uniform(*self.scatter), rng.uniform(-np.pi, np.pi)
        self.goal.position[arena] = reach * np.cos(bearing), reach * np.sin(bearing), -60
        self.found[arena] = False
        # They start in a ring, facing outwards.
        yaws = rng.uniform(-np.pi, np.pi) + np.linspace(0, 2 * np.pi, len(states), endpoint=False)
        states[:, col.NORTH], states[:, col.EAST] = 20 * np.cos(yaws), 20 * np.sin(yaws)
        states[:, col.YAW] = (yaws + np.pi) % (2 * np.pi) - np.pi

    def judge(self, before: np.ndarray, after: np.ndarray) -> dict[str, np.ndarray]:
        was, now = (self.goal.distances(states)[..., 0] for states in (before, after))
        inside = (now <= self.radius) & self.in_play
        self.score["gathered"][:, col.RED] += inside.mean(1) / self.scenario.clock.steps
        self.found |= (now <= self.scenario.red.senses.range).any(1, keepdims=True)
        out = [
            np.hypot(s[..., col.NORTH], s[..., col.EAST]).clip(max=self.scatter[1])
            for s in (before, after)
        ]
        return {
            "inside": inside,
            "searching": (out[1] - out[0]) * ~self.found,
            "closing": (was - now) * self.found,
        }
