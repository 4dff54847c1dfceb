"""Chooses the team sizes and the frozen opponent for each match of a run."""

from collections.abc import Sequence

import numpy as np

from swarmtag_core.game.scenario import TEAMS

MEMORY = 0.02  # weight of the latest match in a pairing's share of wins


class Matchmaker:
    """A pairing is a line-up and an opponent. One that is named twice is drawn twice as often.

    With `priority`, that share of the matches goes to pairings by p (1 - p), where p is a
    learner's recent share of wins there: it learns little where it always wins or always loses.
    """

    def __init__(
        self, lineups: int, opponents: Sequence[float], priority: float, rng: np.random.Generator
    ) -> None:
        self._prior = np.outer(np.ones(lineups), opponents) / (lineups * sum(opponents))
        self._wins = np.full((*self._prior.shape, len(TEAMS)), 0.5)
        self._priority, self._rng = priority, rng

    def chances(self) -> np.ndarray:
        """[line-ups, opponents]"""
        contested = self._prior * ((self._wins * (1 - self._wins)).mean(2) + 1e-3)
        return (1 - self._priority) * self._prior + self._priority * contested / contested.sum()

    def draw(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        """A line-up and an opponent for each of `count` matches."""
        pairings = self._rng.choice(self._prior.size, count, p=self.chances().ravel())
        return np.divmod(pairings, self._prior.shape[1])

    def record(self, lineup: int, opponent: int, won: Sequence[bool]) -> None:
        """`won` has an entry for each team that learns."""
        self._wins[lineup, opponent] += MEMORY * (np.array(won) - self._wins[lineup, opponent])
