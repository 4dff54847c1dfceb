"""Shows the summary of `match` or `eval`."""

import json
from typing import Any

import click
from rich.console import Console
from rich.table import Table
from rich.text import Text

from swarmtag_core.game.results import FIGURES
from swarmtag_core.game.scenario import TEAMS

# Progress and warnings stay off stdout, which is for the result alone.
console = Console(stderr=True, highlight=False, markup=False)


def warn(message: str) -> None:
    console.print(f"Warning: {message}", style="yellow", soft_wrap=True)


def show_summary(summary: dict[str, Any], as_json: bool) -> None:
    """Print what `results.summarise` made, with `policy` added to each team."""
    if as_json:
        click.echo(json.dumps(summary))
        return
    episodes = summary["episodes"]
    caption = f"{summary['sim_seconds']:.1f} s of play"
    if episodes > 1:
        caption = f"Means of {episodes} episodes, with 95% intervals; {caption} each"
    table = Table("", caption=caption, caption_justify="left")
    for team in TEAMS:
        title = f"{team}: {summary[team]['size']} x {summary[team]['policy']}"
        table.add_column(Text(title, style=team), justify="right", overflow="fold")
    for figure in (*FIGURES, "wins"):
        cells = (_cell(summary[team], figure, episodes) for team in TEAMS)
        table.add_row(figure.replace("_", " "), *cells)
    Console(highlight=False).print(table)


def _cell(team: dict[str, Any], figure: str, episodes: int) -> str:
    if episodes == 1:
        return f"{team[figure]:g}"
    low, high = team["intervals"][figure]
    style = ".0%" if figure == "wins" else ".2f"
    return f"{team[figure]:{style}} ({max(low, 0):{style}} to {high:{style}})"
