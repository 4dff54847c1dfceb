"""The score of an episode, and the summary that `match` and `eval` both print."""

from collections.abc import Sequence
from importlib import metadata
from platform import python_version
from typing import Any, Literal

import msgspec

from swarmtag_core import __version__
from swarmtag_core.game.declaration import COMMON, Declaration
from swarmtag_core.game.intervals import mean_interval
from swarmtag_core.game.scenario import TEAMS, TeamName


class TeamScore(msgspec.Struct, frozen=True):
    """Each of the task's figures is an attribute too, as in `score.red.tags`."""

    size: int
    survivors: int
    left_arena: int
    close_passes: int
    figures: dict[str, float]  # the task's
    standing: float  # the value of the figure that decides the match

    def __getattr__(self, name: str) -> float:
        if name == "figures" or name not in self.figures:
            raise AttributeError(f"The score has no figure '{name}'.")
        return self.figures[name]

    def all_figures(self) -> dict[str, float]:
        """With counts as integers."""
        own = {name: int(x) if x % 1 == 0 else x for name, x in self.figures.items()}
        return own | {name: getattr(self, name) for name in COMMON}


class Score(msgspec.Struct, frozen=True):
    seconds: float  # of play
    red: TeamScore
    blue: TeamScore

    def team(self, name: TeamName) -> TeamScore:
        return self.red if name == "red" else self.blue

    @property
    def sides(self) -> tuple[TeamName, ...]:
        """The teams that have vehicles."""
        return TEAMS if self.blue.size else TEAMS[:1]

    def lead(self, team: TeamName) -> float:
        """The team's standing less the other's: the zero-sum payoff of the game."""
        return (self.red.standing - self.blue.standing) * (1 if team == "red" else -1)

    @property
    def winner(self) -> TeamName | Literal["draw"] | None:
        """The team with the higher standing. None where one team plays alone."""
        if not self.blue.size:
            return None
        lead = self.lead("red")
        return "red" if lead > 0 else "blue" if lead < 0 else "draw"

    def figures(self, team: TeamName) -> dict[str, float]:
        """All that results report of the team."""
        return self.team(team).all_figures() | {"wins": self.winner == team}

    def row(self) -> dict[str, Any]:
        """The episode as one line of a table."""
        figures = {
            f"{team}_{name}": value
            for team in self.sides
            for name, value in self.team(team).all_figures().items()
        }
        winner = {"winner": self.winner} if self.winner else {}
        return {"seconds": round(self.seconds, 6), **winner, **figures}


def summarise(scores: Sequence[Score], task: Declaration) -> dict[str, Any]:
    """Means per episode, with 95% intervals under each team's `intervals`."""
    count, sizes = len(scores), {team: scores[0].team(team).size for team in TEAMS}
    summary: dict[str, Any] = {
        "task": msgspec.to_builtins(task),
        "episodes": count,
        "sim_seconds": round(sum(score.seconds for score in scores) / count, 6),
    }
    for team, size in sizes.items():
        rows = [score.figures(team) for score in scores]
        samples = {name: [row[name] for row in rows] for name in rows[0]}
        bounds = task.bounds(size, sum(sizes.values()) - size)
        summary[team] = {
            "size": size,
            **{name: sum(values) / count for name, values in samples.items()},
            "intervals": {name: mean_interval(v, bounds[name]) for name, v in samples.items()},
        }
        if not size:
            summary[team]["intervals"] = dict.fromkeys(samples)
        if not sizes["blue"]:  # nobody wins
            summary[team]["intervals"]["wins"] = None
    return summary


def versions(*packages: str) -> dict[str, str]:
    named = {name: metadata.version(name) for name in packages}
    return {"swarmtag": __version__, "python": python_version(), **named}
