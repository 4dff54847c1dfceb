"""The score of an episode, and the summary that `match` and `eval` both print."""

from collections.abc import Sequence
from importlib import metadata
from platform import python_version
from typing import Any, Literal

import msgspec

from swarmtag_core import __version__
from swarmtag_core.game.intervals import COUNT, Bounds, mean_interval
from swarmtag_core.game.scenario import TEAMS, TeamName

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
    count, sizes = len(scores), {team: scores[0].team(team).size for team in TEAMS}
    summary: dict[str, Any] = {
        "episodes": count,
        "sim_seconds": round(sum(score.seconds for score in scores) / count, 6),
    }
    for team, size in sizes.items():
        samples = {name: [getattr(score.team(team), name) for score in scores] for name in FIGURES}
        samples["wins"] = [score.winner == team for score in scores]
        bounds = figure_bounds(size, sum(sizes.values()) - size)
        summary[team] = {
            "size": size,
            **{name: sum(values) / count for name, values in samples.items()},
            "intervals": {name: mean_interval(v, bounds[name]) for name, v in samples.items()},
        }
    return summary


def figure_bounds(size: int, opponents: int) -> dict[str, Bounds]:
    """What is possible for a team of `size` in one episode."""
    most = {"tags": opponents, "survivors": size, "left_arena": size, "wins": 1}
    return {name: Bounds(0, top) for name, top in most.items()} | {"close_passes": COUNT}


def versions(*packages: str) -> dict[str, str]:
    named = {name: metadata.version(name) for name in packages}
    return {"swarmtag": __version__, "python": python_version(), **named}
