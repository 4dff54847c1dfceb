"""Draws a study: the six panels of the paper's Figure 1 for each arm, and all arms side by side."""

import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import EngFormatter

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.storage.files import explained, write_whole
from swarmtag_models.experiments.study.results import Estimate, FinishedTrial, Group

PANELS = {
    "reward": "Reward for a vehicle in a match",
    "tags": "Tags in a match",
    "survival": "Share in play at the end",
    "actor_loss": "Actor loss",
    "critic_loss": "Critic loss",
}
END_MARKS = {col.IN_PLAY: "o", col.TAGGED: "x", col.LEFT_ARENA: "s"}


def draw_study(groups: Sequence[Group], axis: str, folder: Path) -> None:
    with explained(folder):
        folder.mkdir(exist_ok=True)
    for group in groups:
        _save(_six_panels(group, axis), folder / f"arm-{group.label}")
    _save(_comparison(groups, axis), folder / "comparison")


def _save(figure: Figure, stem: Path) -> None:
    for suffix in ("png", "pdf"):
        figure.savefig(picture := io.BytesIO(), format=suffix, dpi=100)
        write_whole(Path(f"{stem}.{suffix}"), picture.getvalue())


def _six_panels(group: Group, axis: str) -> Figure:
    figure = Figure(figsize=(12, 7), layout="constrained")
    scene, *panels = figure.subplots(2, 3, squeeze=False).flat
    _draw_scene(scene, group.median)
    run = group.median.trial.run
    for axes, (name, title) in zip(panels, PANELS.items(), strict=True):
        for team in TEAMS:
            label = f"{run.scenario.team(team).size} {team}: {Path(run.side(team)).name}"
            _draw_curve(axes, group.curve(team, name), f"tab:{team}", label)
        _dress(axes, title, axis)
    for text in panels[1].legend().get_texts():
        text.set_parse_math(False)
    seeds = len(group.outcomes)
    figure.suptitle(f"{group.label}: means of {seeds} seeds in training, with 95% intervals")
    return figure


def _comparison(groups: Sequence[Group], axis: str) -> Figure:
    figure = Figure(figsize=(12, max(7, 0.5 * len(groups))), layout="constrained")
    rows = figure.subplots(2, 2, squeeze=False)
    physics = groups[0].median.trial.scoring.physics
    for team, (curves, scores) in zip(TEAMS, rows, strict=True):
        for place, group in enumerate(groups):
            colour, (mean, low, high) = f"C{place}", group.estimate(team, "tags")
            _draw_curve(curves, group.curve(team, "tags"), colour, group.label)
            seeds = group.values(team, "tags")
            scores.plot(seeds, [place] * len(seeds), "|", color=colour)
            error = None if low is None or high is None else [[mean - low], [high - mean]]
            scores.errorbar(mean, place, xerr=error, fmt="o", color=colour, capsize=6)
        _dress(curves, f"{team.title()}'s tags in training", axis)
        scores.set_yticks(range(len(groups)), [group.label for group in groups])
        scores.set_ylim(len(groups) - 0.5, -0.5)
        scores.set_title(f"Scored on {physics}: seeds, mean and 95% interval", fontsize="medium")
        scores.grid(alpha=0.3, axis="x")
    return figure


def _draw_curve(axes: Axes, curve: dict[int, Estimate], colour: str, label: str) -> None:
    mean, low, high = np.array([*curve.values()], float).reshape(-1, 3).T
    axes.plot([*curve], mean, color=colour, label=label)
    axes.fill_between([*curve], low, high, color=colour, alpha=0.2, linewidth=0)


def _dress(axes: Axes, title: str, axis: str) -> None:
    axes.set_title(title, fontsize="medium")
    axes.set_xlabel(axis.title())
    axes.xaxis.set_major_formatter(EngFormatter())
    axes.grid(alpha=0.3)


def _draw_scene(axes: Axes, outcome: FinishedTrial) -> None:
    radius = outcome.trial.run.scenario.arena.radius
    axes.add_patch(Circle((0, 0), radius, fill=False, color="grey"))
    for track in outcome.result.scene:
        north, east, _ = np.array(track.places).T
        style: dict[str, Any] = {"color": f"tab:{track.team}", "markersize": 4, "linewidth": 0.8}
        axes.plot(east, north, marker=END_MARKS.get(track.play_status), markevery=[-1], **style)
    axes.set(aspect="equal", xlabel="East, m", ylabel="North, m")
    title = f"A match of seed {outcome.trial.run.seed}, the median (x: tagged)"
    axes.set_title(title, fontsize="medium")
