"""The score of an episode, and the summary that `match` and `eval` both print."""

import math
from collections.abc import Sequence
from importlib import metadata
from platform import python_version
from typing import Any, Literal

import msgspec

from swarmtag_core import __version__
from swarmtag_core.game.scenario import TEAMS, TeamName

Z_95 = 1.959964
FIGURES = ("tags", "survivors", "left_arena", "close_passes")


class TeamScore(msgspec.Struct, frozen=True):
    size: int
    tags: int  # opponents that this team tagged
    survivors: int
    left_arena: int
    close_passes: int


class Score(msgspec.Struct, frozen=True):
    seconds: float  # of play
    red: TeamScore
    blue: TeamScore

    def team(self, name: TeamName) -> TeamScore:
        return self.red if name == "red" else self.blue

    @property
    def winner(self) -> TeamName | Literal["draw"]:
        """The team with the larger share in play."""
        lead = self.red.survivors * self.blue.size - self.blue.survivors * self.red.size
        return "red" if lead > 0 else "blue" if lead < 0 else "draw"

    def row(self) -> dict[str, Any]:
        """The episode as one line of a table."""
        figures = {f"{t}_{name}": getattr(self.team(t), name) for t in TEAMS for name in FIGURES}
        return {"seconds": round(self.seconds, 6), "winner": self.winner, **figures}


def summarise(scores: Sequence[Score]) -> dict[str, Any]:
    """Means per episode, with 95% intervals under each team's `intervals`."""
    count = len(scores)
    summary: dict[str, Any] = {
        "episodes": count,
        "sim_seconds": round(sum(score.seconds for score in scores) / count, 6),
    }
    for team in TEAMS:
        samples = {name: [getattr(score.team(team), name) for score in scores] for name in FIGURES}
        wins = sum(score.winner == team for score in scores)
        summary[team] = {
            "size": scores[0].team(team).size,
            **{name: sum(values) / count for name, values in samples.items()},
            "wins": wins / count,
            "intervals": {
                **{name: _count_interval(values) for name, values in samples.items()},
                "wins": share_interval(wins, count),
            },
        }
    return summary


def mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% interval of the mean. One value has none."""
    count = len(values)
    if count < 2:
        return None
    mean = sum(values) / count
    error = math.sqrt(sum((value - mean) ** 2 for value in values) / (count - 1) / count)
    half_width = _student_95(count - 1) * error
    return mean - half_width, mean + half_width


def _count_interval(counts: Sequence[float]) -> tuple[float, float] | None:
    interval = mean_interval(counts)
    return interval and (max(interval[0], 0.0), interval[1])


def share_interval(hits: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval, which stays honest at shares of 0 and 1."""
    z2 = Z_95**2
    half_width = Z_95 * math.sqrt(hits * (count - hits) / count + z2 / 4) / (count + z2)
    centre = (hits + z2 / 2) / (count + z2)
    return max(centre - half_width, 0.0), min(centre + half_width, 1.0)


def versions(*packages: str) -> dict[str, str]:
    named = {name: metadata.version(name) for name in packages}
    return {"swarmtag": __version__, "python": python_version(), **named}


def _student_95(freedom: int) -> float:
    """From a table, then by the expansion in 1 / freedom (within 0.002)."""
    table = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228)
    if freedom <= len(table):
        return table[freedom - 1]
    return Z_95 + 2.3723 / freedom + 2.8225 / freedom**2
