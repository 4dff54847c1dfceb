"""Draws the curves of one run, or of several over each other."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from swarmtag_core.game.declaration import TAG, Declaration, in_words
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.storage.files import write_whole
from swarmtag_models.training.metrics import Line

PANELS = {
    "wins": "Share of wins",
    "left_arena": "Exits a match",
    "close_passes": "Close passes a match",
    "reward": "Reward a sample",
    "critic_loss": "Critic loss",
}
POINTS = 40  # in each curve, at most


def draw_curves(runs: Sequence[Sequence[Line]], path: Path, task: Declaration = TAG) -> None:
    titles = {task.headline: f"{in_words(task.headline).capitalize()} a match", **PANELS}
    if task.teams == 1:
        titles = {name: title for name, title in titles.items() if name != "wins"}
        titles["actor_loss"] = "Actor loss"
    figure = Figure(figsize=(10, 5), layout="constrained")
    panels = figure.subplots(2, 3, sharex=True, squeeze=False).flat
    for axes, (name, title) in zip(panels, titles.items(), strict=True):
        for lines in runs:
            for team in TEAMS:
                axes.plot(*_curve(lines, f"{team}/{name}"), f"tab:{team}", linewidth=1.2)
            if len(stages := {(line["physics"], line["repeat"]): line for line in lines}) > 1:
                axes.axvline(next(iter(stages.values()))["samples"], color="grey", linestyle=":")
        axes.set_title(title, fontsize="medium")
        axes.xaxis.set_major_formatter(EngFormatter())
        axes.grid(alpha=0.3)
    figure.supxlabel("Samples (a dotted line ends the warm-up)", fontsize="medium")
    figure.savefig(image := io.BytesIO(), format=path.suffix[1:], dpi=80)
    write_whole(path, image.getvalue())


def _curve(lines: Sequence[Line], name: str) -> tuple[list[float], list[float]]:
    """Means over neighbouring updates, each weighted by the matches that ended in it."""
    matches = np.maximum(np.diff([0, *(line["episodes"] for line in lines)]), 1)
    rows = np.array(
        [(x["samples"], x[name], n) for x, n in zip(lines, matches, strict=True) if name in x]
    )
    parts = np.array_split(rows, min(POINTS, len(rows))) if len(rows) else []
    means = [np.average(part[:, :2], 0, part[:, 2]) for part in parts]
    return [mean[0] for mean in means], [mean[1] for mean in means]
