"""An episode's tracks, heights and score, at the width of a paper's page."""

from pathlib import Path

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from swarmtag_core import columns as col
from swarmtag_core.errors import printable
from swarmtag_core.game.declaration import SURVIVAL, in_words
from swarmtag_ground.pictures.episode import EpisodeTracks
from swarmtag_ground.pictures.panels import (
    Theme,
    crowding,
    draw_arena,
    frame_standings,
    marker_circles,
    standings,
    standings_title,
)

THEME = Theme(
    {"red": "#d1402f", "blue": "#1f72b8"}, "white", "#f6f7f9", "#dfe3e9", "#4a5361", "#14181f"
)
INCHES = (7.0, 4.1)
# What marks the end of a track.
ENDS = {
    col.IN_PLAY: ("o", "still in play"),
    col.TAGGED: ("X", "tagged"),
    col.LEFT_ARENA: ("^", "left the arena"),
    col.WITHDRAWN: ("s", "taken out"),
}
OWN_ENDS = "*DPvh"  # for the task's own calls


def write_figure(episode: EpisodeTracks, path: Path) -> None:
    with style.context(["default", THEME.settings(8)]):
        make_figure(episode).savefig(path, dpi=300)


def make_figure(episode: EpisodeTracks) -> Figure:
    figure = Figure(INCHES, layout="constrained")
    panels = figure.subplot_mosaic("ab\nac", width_ratios=(1.1, 1))
    above, heights, in_play = panels.values()
    draw_arena(above, episode, THEME)
    above.add_collection(circles := PatchCollection([], lw=0.8), autolim=False)
    circles.set(**marker_circles(episode.markers[0], episode, THEME))
    _draw_tracks(above, episode, episode.places)
    size = 12 * crowding(episode) ** 2
    east, north = episode.places[0].T
    above.scatter(
        east, north, s=size, c="white", edgecolors=THEME.colours(episode), lw=0.7, zorder=3
    )
    above.set(title="(a) Tracks from above", xlabel="East (m)", ylabel="North (m)")

    times = np.broadcast_to(episode.times[:, None], episode.play_statuses.shape)
    _draw_tracks(heights, episode, np.stack((times, -episode.states[..., col.DOWN]), axis=-1))
    heights.set(title="(b) Height (m)")
    heights.sharex(in_play)
    heights.tick_params(labelbottom=False)

    frame_standings(in_play, episode, THEME)
    in_play.set(title=f"(c) {standings_title(episode)}")
    for team, policy in episode.policies.items():
        side = episode.scores[-1].team(team)
        score = f"{side.survivors} of {side.size} left"
        if (figure_name := episode.task.decided_by) != SURVIVAL:
            score = episode.task.describe(figure_name, side.standing)
        label = f"{team.title()}: {policy}, {score}"
        colour = THEME.teams[team]
        in_play.step(episode.times, standings(episode, team), where="post", c=colour, label=label)
    in_play.set_xlim(right=1.02 * in_play.get_xlim()[1])

    marks = [("o", "start", "white")] + [(*end, THEME.dim) for end in _ends(episode).values()]
    keys = [
        Line2D([], [], ls="", marker=marker, label=label, c=THEME.dim, mfc=face, ms=4.5, mew=0.7)
        for marker, label, face in marks
    ]
    figure.legend(
        handles=[*in_play.lines, *keys],
        loc="outside lower center",
        ncols=2 + len(keys)
        if len(keys) < 4 and len("".join(episode.policies.values())) < 20
        else 3,
        columnspacing=1.2,
        handlelength=1.2,
        handletextpad=0.5,
    )
    if episode.damage:
        figure.suptitle(episode.damage, size=7, wrap=True)
    return figure


def _ends(episode: EpisodeTracks) -> dict[int, tuple[str, str]]:
    """The mark and the words for each way in which a track of this episode ends."""
    words = episode.task.statuses
    return {
        end: ENDS.get(end) or (OWN_ENDS[end % len(OWN_ENDS)], printable(in_words(words[end])))
        for end in np.unique(episode.play_statuses[-1]).tolist()
    }


def _draw_tracks(axes: Axes, episode: EpisodeTracks, points: np.ndarray) -> None:
    """`points` is [steps, vehicles, 2]. A track ends where its vehicle went out."""
    colours, scale = np.array(THEME.colours(episode)), crowding(episode)
    tracks = [points[: last + 1, index] for index, last in enumerate(episode.last_steps)]
    axes.add_collection(LineCollection(tracks, colors=colours, lw=0.8 * scale, alpha=0.6))
    ends = np.array([track[-1] for track in tracks])
    for end, (marker, _) in _ends(episode).items():
        these = episode.play_statuses[-1] == end
        size = (36 if marker in "X*" else 22) * scale**2
        across, up = ends[these].T
        axes.scatter(
            across, up, s=size, c=colours[these], marker=marker, ec="white", lw=0.4, zorder=4
        )
