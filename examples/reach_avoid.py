"""Reach-avoid: red flies for a goal, and blue tries to come within reach of each red first.

swarmtag scenario reach_avoid.toml
swarmtag train reach_avoid.toml --blue chaser --out runs/reach
swarmtag match reach_avoid.toml --red runs/reach/red.onnx --blue chaser
"""
# ruff: noqa: RUF012

import numpy as np

from swarmtag import columns as col
from swarmtag.tasks import Task


class ReachAvoid(Task):
    goal_radius: float = 30.0  # an annotated attribute is an option: see [options]
    reach: float = 12.0

    # The first figure decides the match. Red scores for an arrival, and blue for a stop.
    figures = {"points": "count"}
    outs = ("arrived", "stopped")
    rewards = {"arrive": 2.0, "approach": 0.005, "stop": 1.0, "stopped": -0.5}

    def setup(self):
        self.goal = self.add_markers("goal", radius=self.goal_radius, team="blue")

    def start(self, arena, states, rng):
        blue = states[self.in_play[arena] & (self.team == col.BLUE), col.POSITION]
        self.goal.position[arena] = blue.mean(0) + rng.uniform(-10, 10, 3)

    def judge(self, before, after):
        red, blue = self.in_play & (self.team == col.RED), self.in_play & (self.team == col.BLUE)
        gaps = after[:, :, None, col.POSITION] - after[:, None, :, col.POSITION]
        near = (np.linalg.norm(gaps, axis=3) < self.reach) & red[:, :, None] & blue[:, None]
        was, now = (self.goal.distances(states)[..., 0] for states in (before, after))

        arrived = self.put_out(red & (now < self.goal_radius), "arrived")
        stopped = self.put_out(near.any(2), "stopped")
        self.score["points"][:, col.RED] += arrived.sum(1)
        self.score["points"][:, col.BLUE] += stopped.sum(1)
        return {
            "arrive": arrived,
            "approach": red * (was - now),
            "stop": (near & stopped[..., None]).any(1),
            "stopped": stopped,
        }
