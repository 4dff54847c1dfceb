"""The axes that a figure and a video share."""

from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from swarmtag_core import columns as col
from swarmtag_core.errors import printable
from swarmtag_core.game.declaration import SURVIVAL, in_words
from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_ground.pictures.episode import EpisodeTracks

MARGIN = 1.12  # of the map, around the tracks
SMALLEST_VIEW = 40.0  # m from the map's centre to its edge
SMALLEST_MARKER = 0.015  # of the arena's radius
NEUTRAL = "#2e9b6b"  # the colour of a marker that is no team's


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

    def colours(self, episode: EpisodeTracks) -> list[str]:
        """Each vehicle's."""
        return [self.teams[t] for t in TEAMS for _ in range(episode.scenario.team(t).size)]


def draw_arena(axes: Axes, episode: EpisodeTracks, theme: Theme) -> None:
    """From above, with north up, and as much of it as markers and vehicles in play cover."""
    flown = np.arange(len(episode.times))[:, None] <= episode.last_steps
    markers = np.concatenate(episode.markers)
    centres, radii = markers[:, [col.EAST, col.NORTH]], markers[:, [col.MARKER_RADIUS]]
    places = np.concatenate([episode.places[flown], centres - radii, centres + radii])
    low, high = (extreme(places, axis=0) for extreme in (np.nanmin, np.nanmax))
    (east, north), half = (low + high) / 2, max(MARGIN * (high - low).max() / 2, SMALLEST_VIEW)
    radius = episode.scenario.arena.radius
    axes.add_patch(Circle((0, 0), radius, facecolor=theme.arena, edgecolor=theme.dim, lw=0.6))
    for share in (0.25, 0.5, 0.75):
        axes.add_patch(Circle((0, 0), share * radius, fill=False, edgecolor=theme.rule, lw=0.6))
    for pillar in episode.scenario.pillars:
        axes.add_patch(Circle((pillar.east, pillar.north), pillar.radius, color=theme.dim, lw=0))
    axes.set(xlim=(east - half, east + half), ylim=(north - half, north + half), aspect="equal")


def marker_circles(markers: np.ndarray, episode: EpisodeTracks, theme: Theme) -> dict[str, Any]:
    """The properties of a `PatchCollection` that shows `markers`, [count, MARKER_SIZE]."""
    least = SMALLEST_MARKER * episode.scenario.arena.radius
    circles = [Circle(m[[col.EAST, col.NORTH]], max(m[col.MARKER_RADIUS], least)) for m in markers]
    owners = dict(enumerate(theme.teams.values()))
    colours = [owners.get(int(team), NEUTRAL) for team in markers[:, col.MARKER_TEAM]]
    return {"paths": circles, "edgecolor": colours, "facecolor": to_rgba_array(colours, 0.15)}


def frame_standings(axes: Axes, episode: EpisodeTracks, theme: Theme) -> None:
    axes.set(xlim=(0, max(episode.times[-1], 1)), xlabel="Time (s)")
    if episode.task.is_share(episode.task.decided_by):
        axes.set(ylim=(-0.03, 1.05), yticks=[0, 0.5, 1])
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        values = [0, *(value for team in TEAMS for value in standings(episode, team))]
        span = np.ptp(values) or 1
        axes.set(ylim=(min(values) - 0.03 * span, min(values) + 1.05 * span))
        axes.yaxis.set_major_locator(MaxNLocator(3, integer=True))
    axes.grid(axis="y", color=theme.rule, lw=0.6)


def standings(episode: EpisodeTracks, team: TeamName) -> list[float]:
    """At each step, the figure that decides the match."""
    return [score.team(team).standing for score in episode.scores]


def standings_title(episode: EpisodeTracks) -> str:
    name = episode.task.decided_by
    return "Share in play" if name == SURVIVAL else printable(in_words(name)).capitalize()


def crowding(episode: EpisodeTracks) -> float:
    """A factor for lines and marks, which get finer in a large swarm."""
    return min(1.0, (24 / episode.scenario.size) ** 0.3)
