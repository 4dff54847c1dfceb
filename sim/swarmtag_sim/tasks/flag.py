"""Capture the flag: the first team to bring the other's flag to its own base wins."""

from typing import ClassVar

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_sim.tasks.tag import Tag
from swarmtag_sim.tasks.task import Positive, Terms


class Flag(Tag):
    """A vehicle can be tagged only in the other team's half, or while it carries the flag, which
    then goes back to its base. A team that has no opponent left gets the capture at once.
    """

    distance: Positive = 100.0  # m from the centre to each base
    base_radius: Positive = 25.0  # m
    reach: Positive = 15.0  # m from which a vehicle picks a flag up

    figures: ClassVar = {"captures": "once", "pickups": "count"}
    decided_by = "captures"
    rewards: ClassVar = {
        "capture": 2.0,  # 1 for the carrier
        "pickup": 1.0,
        "approach": 0.005,  # m nearer to the flag while it is at its base, or to home with it
        "tag": 0.7,
        "win": 0.5,
        "facing": 0.002,
    }

    def setup(self) -> None:
        if self.distance >= self.scenario.arena.radius:
            raise InputError("options.distance must be less than arena.radius.")
        self.flags = self.add_markers("flag", 2, self.reach)
        self.bases = self.add_markers("base", 2, self.base_radius)
        self.flags.team = self.bases.team = (col.RED, col.BLUE)
        self.carrying = np.zeros_like(self.in_play)

    def start(self, arena: int, states: np.ndarray, rng: np.random.Generator) -> None:
        red, blue = (states[self.in_play[arena] & (self.team == t)].mean(0) for t in (0, 1))
        axis = (red - blue)[: col.DOWN]
        north, east = self.distance * axis / np.linalg.norm(axis)
        down = -(self.scenario.start.low + self.scenario.start.high) / 2
        places = [(north, east, down), (-north, -east, down)]
        self.flags.position[arena] = self.bases.position[arena] = places
        self.carrying[arena] = False

    def can_be_held(self, states: np.ndarray) -> np.ndarray:
        home, away = self._to_bases(states)
        return (away < home) | self.carrying

    def judge(self, before: np.ndarray, after: np.ndarray) -> Terms:
        terms = super().judge(before, after)
        (home_before, away_before), (home, away) = map(self._to_bases, (before, after))
        self.carrying &= self.in_play
        seeking = self.in_play & (self.by_team(self.carrying) == 0)[:, self.team]
        approach = self.carrying * (home_before - home) + seeking * (away_before - away)
        capture = self.carrying & (home <= self.base_radius)
        pickup = self._nearest(seeking & (away <= self.reach), away)
        self.carrying |= pickup

        # Each flag is the other team's to carry.
        self.flags.value = carried = self.by_team(self.carrying)[:, ::-1]
        carriers = self.by_team(self.carrying[..., None] * after[..., col.POSITION])[:, ::-1]
        self.flags.position = np.where(carried[..., None], carriers, self.bases.position)

        manned = self.by_team(self.in_play) > 0
        self.score["captures"] += (self.by_team(capture) > 0) | (manned & ~manned[:, ::-1])
        self.score["pickups"] += self.by_team(pickup)
        self.over |= capture.any(1)
        return {**terms, "capture": capture, "pickup": pickup, "approach": approach}

    def _to_bases(self, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From each vehicle to its own team's, and to the other's."""
        distances, vehicles = self.bases.distances(states), np.arange(len(self.team))
        return distances[:, vehicles, self.team], distances[:, vehicles, 1 - self.team]

    def _nearest(self, among: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """The mask, cut down to one vehicle of each team."""
        chosen = np.zeros_like(among)
        for team in (col.RED, col.BLUE):
            nearest = np.where(among & (self.team == team), distances, np.inf).argmin(1)
            chosen[np.arange(self.arenas), nearest] |= self.team[nearest] == team
        return chosen & among
