"""The axes that a figure and a video share."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle
from matplotlib.ticker import PercentFormatter

from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_ground.pictures.episode import Episode

MARGIN = 1.12  # of the map, around the tracks
SMALLEST_VIEW = 40.0  # m from the map's centre to its edge


class Theme(NamedTuple):
    teams: dict[TeamName, str]
    paper: str
    arena: str
    rule: str
    dim: str
    text: str

    def settings(self, font_size: float) -> dict[Any, Any]:
        return {
            "font.size": font_size,
            "axes.titlesize": font_size,
            "axes.titlelocation": "left",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.linewidth": 0.6,
            "legend.frameon": False,
            "text.parse_math": False,  # a policy's name is text
            "pdf.fonttype": 42,  # publishers refuse Type 3
            **dict.fromkeys(("figure.facecolor", "axes.facecolor"), self.paper),
            **dict.fromkeys(("axes.edgecolor", "axes.labelcolor"), self.dim),
            **dict.fromkeys(("xtick.color", "ytick.color"), self.dim),
            "text.color": self.text,
        }

    def colours(self, episode: Episode) -> list[str]:
        """Each vehicle's."""
        return [self.teams[t] for t in TEAMS for _ in range(episode.scenario.team(t).size)]


def draw_arena(axes: Axes, episode: Episode, theme: Theme) -> None:
    """From above, with north up, and as much of it as the vehicles in play cover."""
    flown = np.arange(len(episode.times))[:, None] <= episode.last_steps
    low, high = (extreme(episode.places[flown], axis=0) for extreme in (np.nanmin, np.nanmax))
    (east, north), half = (low + high) / 2, max(MARGIN * (high - low).max() / 2, SMALLEST_VIEW)
    radius = episode.scenario.arena.radius
    axes.add_patch(Circle((0, 0), radius, facecolor=theme.arena, edgecolor=theme.dim, lw=0.6))
    for share in (0.25, 0.5, 0.75):
        axes.add_patch(Circle((0, 0), share * radius, fill=False, edgecolor=theme.rule, lw=0.6))
    axes.set(xlim=(east - half, east + half), ylim=(north - half, north + half), aspect="equal")


def frame_shares(axes: Axes, episode: Episode, theme: Theme) -> None:
    axes.set(xlim=(0, max(episode.times[-1], 1)), ylim=(-0.03, 1.05), xlabel="Time (s)")
    axes.set_yticks([0, 0.5, 1])
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color=theme.rule, lw=0.6)


def shares(episode: Episode, team: TeamName) -> list[float]:
    """Of the team in play at each step, which decides the match."""
    return [score.team(team).survivors / score.team(team).size for score in episode.scores]


def crowding(episode: Episode) -> float:
    """A factor for lines and marks, which get finer in a large swarm."""
    return min(1.0, (24 / episode.scenario.size) ** 0.3)
