"""Draws a study: the six panels of the paper's Figure 1 for each arm, and all arms side by side."""

import io
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure, FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Circle, Patch
from matplotlib.ticker import EngFormatter

from swarmtag_core import columns as col
from swarmtag_core.game.declaration import Declaration, in_words
from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_core.storage.files import explained, write_whole
from swarmtag_models.experiments.study.results import Estimate, FinishedTrial, Group

WIDTH = 7.0  # inches: both columns of a paper, so that the text is printed at its own size
DPI, MOST_PIXELS = 300, 16_000  # the latter along a side
STYLE: dict[Any, Any] = {
    "font.size": 7,
    "axes.titlesize": 8,
    "figure.titlesize": 8,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.alpha": 0.3,
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.2,
    "lines.markersize": 4,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,  # names are the user's
    "text.usetex": False,
}
LAST_PANELS = {
    "survival": "Share in play at the end",
    "actor_loss": "Actor loss",
    "critic_loss": "Critic loss",
}
END_MARKS = {
    col.IN_PLAY: ("o", "in play at the end"),
    col.TAGGED: ("x", "tagged"),
    col.LEFT_ARENA: ("s", "left the arena"),
}
OWN_MARKS = "*DPvh"  # for the task's own calls
# Lines differ in dashes too, for print in grey. The arms' colours are Okabe and Ito's.
TEAM_LINES = {"red": ("tab:red", "-"), "blue": ("tab:blue", "--")}
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
DASHES = ("-", "--", "-.", ":")
SEED, MEAN, IQM = (
    dict[str, Any](marker=marker, linestyle="", fillstyle=fill)
    for marker, fill in (("|", "full"), ("o", "none"), ("D", "full"))
)
END: dict[str, Any] = {"markersize": 3.5, "markeredgewidth": 0.8, "fillstyle": "none"}
BAND = 0.15  # opacity
LABEL_LETTERS = 32  # in a line


def draw_study(groups: Sequence[Group], axis: str, folder: Path) -> None:
    with explained(folder):
        folder.mkdir(exist_ok=True)
    with rc_context(STYLE):
        for group in groups:
            _save(six_panels(group, axis), folder / f"arm-{group.label}")
        _save(comparison(groups, axis), folder / "comparison")


def _save(figure: Figure, stem: Path) -> None:
    dpi = min(DPI, MOST_PIXELS / figure.get_figheight())
    for suffix in ("png", "pdf"):
        figure.savefig(picture := io.BytesIO(), format=suffix, dpi=dpi)
        write_whole(Path(f"{stem}.{suffix}"), picture.getvalue())
        figure.set_layout_engine("none")  # it is laid out now, and that is most of the cost


def six_panels(group: Group, axis: str) -> Figure:
    figure = Figure(figsize=(WIDTH, 4.7), layout="constrained")
    scene, *panels = figure.subplots(2, 3, squeeze=False).flat
    _draw_scene(scene, group.median, ends := _end_marks(group.task))
    run, key = group.median.trial.run, dict[str, Artist]()
    titles = {"reward": "Reward per vehicle and match", group.task.headline: _per_match(group.task)}
    for axes, letter, (name, title) in zip(
        panels, "bcdef", (titles | LAST_PANELS).items(), strict=True
    ):
        for team in run.scenario.sides:
            label = _wrapped(f"{run.scenario.team(team).size} {team}: {Path(run.side(team)).name}")
            key[label] = _draw_curve(axes, group.curve(team, name), *TEAM_LINES[team])
        _dress(axes, f"({letter}) {title}", axis)
    if (seeds := len(group.outcomes)) > 1:
        key[f"95% interval of the mean of {seeds} seeds"] = _band()
    key |= {"start": _mark(marker=".", linestyle="", markersize=2)}
    key |= {words: _mark(marker=marker, linestyle="", **END) for marker, words in ends.values()}
    _legend(figure, key, columns=4)
    figure.suptitle(textwrap.fill(group.title, 100))
    return figure


def comparison(groups: Sequence[Group], axis: str) -> Figure:
    labels = [_wrapped(group.title) for group in groups]
    lines = max(label.count("\n") + 1 for label in labels)
    columns = min(len(groups) + 1, 3)
    heights = (
        2.2 + 0.14 * lines * (len(groups) // columns + 1),
        0.9 + max(0.32, 0.13 * lines) * len(groups),
    )
    figure = Figure(figsize=(WIDTH, sum(heights)), layout="constrained")
    training, scoring = figure.subfigures(2, squeeze=False, height_ratios=heights).flat
    styles = list(zip(groups, labels, cycle(COLOURS), cycle(DASHES)))
    key, task, letters = dict[str, Artist](), groups[0].task, iter("abcd")
    teams, words = TEAMS[: task.teams], in_words(task.headline)
    for team, axes in zip(teams, training.subplots(1, len(teams), squeeze=False).flat, strict=True):
        for group, label, colour, dashes in styles:
            curve = group.curve(team, task.headline, Estimate.iqm)
            key[label] = _draw_curve(axes, curve, colour, dashes)
        _dress(axes, f"({next(letters)}) {team.title()}'s {words} in training, IQM", axis)
        axes.set_ylabel(_per_match(task))
    _legend(training, key | {"95% bootstrap interval": _band()}, columns)

    panels = scoring.subplots(1, len(teams), sharey=True, squeeze=False).flat
    for team, axes in zip(teams, panels, strict=True):
        for place, (group, _, colour, _) in enumerate(styles):
            _draw_scores(axes, group, team, place, colour)
        physics = groups[0].median.trial.scoring.physics
        axes.set_title(
            f"({next(letters)}) {team.title()}'s {words}, scored on {physics}", loc="left"
        )
        axes.set(xlabel=_per_match(task), ylim=(len(groups) - 0.5, -0.5))
        axes.set_yticks(range(len(groups)), labels)
        axes.grid(axis="x")
    marks = {
        "one seed": _mark(**SEED),
        "mean, with 95% interval": _mark(**MEAN | {"linestyle": "-"}),
        "interquartile mean (IQM), with 95% bootstrap interval": _mark(**IQM | {"linestyle": "-"}),
    }
    _legend(scoring, marks, len(marks))
    return figure


def _per_match(task: Declaration) -> str:
    return f"{in_words(task.headline).capitalize()} per match"


def _end_marks(task: Declaration) -> dict[int, tuple[str, str]]:
    """The mark and the words for each way in which a track may end."""
    ends = {col.IN_PLAY: END_MARKS[col.IN_PLAY]}
    for (status, word), marker in zip(task.statuses.items(), cycle(OWN_MARKS)):
        if word in task.outs or status == col.LEFT_ARENA:
            ends[status] = END_MARKS.get(status, (marker, in_words(word)))
    return ends


def _draw_scores(axes: Axes, group: Group, team: TeamName, place: int, colour: str) -> None:
    figure = group.task.headline
    seeds = group.values(team, figure)
    axes.plot(seeds, [place - 0.27] * len(seeds), color=colour, **SEED)
    estimates = (group.estimate(team, figure), 0, MEAN), (group.iqm(team, figure), 0.27, IQM)
    for (centre, low, high), offset, style in estimates:
        axes.plot(np.array([low, high], float), [place + offset] * 2, color=colour, linewidth=0.9)
        axes.plot(centre, place + offset, color=colour, **style)


def _draw_curve(axes: Axes, curve: dict[int, Estimate], colour: str, dashes: str) -> Line2D:
    centre, low, high = np.array([*curve.values()], float).reshape(-1, 3).T
    axes.fill_between([*curve], low, high, color=colour, alpha=BAND, linewidth=0)
    marker = "." if len(curve) == 1 else ""
    return axes.plot([*curve], centre, color=colour, linestyle=dashes, marker=marker)[0]


def _draw_scene(axes: Axes, outcome: FinishedTrial, ends: Mapping[int, tuple[str, str]]) -> None:
    radius = outcome.trial.run.scenario.arena.radius
    axes.add_patch(Circle((0, 0), radius, fill=False, color="grey", linewidth=0.6))
    for north, east, size in outcome.result.markers:
        axes.add_patch(Circle((east, north), size, color="grey", alpha=BAND, linewidth=0))
    for track in outcome.result.scene:
        north, east, _ = np.array(track.places).T
        colour, dashes = TEAM_LINES[track.team]
        axes.plot(east, north, color=colour, linestyle=dashes, linewidth=0.5)
        axes.plot(east[0], north[0], ".", color=colour, markersize=2)
        marker, _ = ends[track.play_status]
        axes.plot(east[-1], north[-1], marker, color=colour, **END)
    axes.set(aspect="equal", xlabel="East (m)", ylabel="North (m)")
    axes.set_title(f"(a) A match of seed {outcome.trial.run.seed} (median)", loc="left")


def _dress(axes: Axes, title: str, axis: str) -> None:
    axes.set_title(title, loc="left")
    axes.set_xlabel(axis.title())
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.grid()


def _legend(figure: FigureBase, key: Mapping[str, Artist], columns: int) -> None:
    figure.legend(key.values(), key.keys(), loc="outside lower center", ncols=columns)


def _mark(**style: Any) -> Line2D:
    return Line2D([], [], color="dimgrey", linewidth=0.9, **style)


def _band() -> Patch:
    return Patch(color="black", alpha=BAND, linewidth=0)


def _wrapped(label: str) -> str:
    return textwrap.fill(label, LABEL_LETTERS, break_on_hyphens=False)
