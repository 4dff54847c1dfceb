import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from swarmtag.cli import options, work_options

if TYPE_CHECKING:
    from swarmtag_sim.physics import Physics

WIDEST_TABLE = 12  # entries; beyond that the cross-play is in the files alone


@click.command("tournament")
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option("--with", "others", multiple=True, metavar="POLICY", help="One more entry.")
@click.option("--scenario", "scenario_name", metavar="SCENARIO", help="Default: paper at 8v8.")
@options.teams
@options.seed
@click.option(
    "--episodes",
    type=click.IntRange(1, 10_000),
    default=50,
    metavar="N",
    help="For each pair on each side. Default: 50.",
)
@options.physics
@click.option(
    "--max-megabytes",
    type=click.IntRange(1, 64),
    default=10,
    metavar="N",
    help="A larger entry forfeits. Default: 10.",
)
@click.option(
    "--patience",
    type=click.IntRange(1, 20),
    default=10,
    metavar="SECONDS",
    help="An entry forfeits once it is this much CPU time behind 2 ms a decision. Default: 10.",
)
@work_options.workers
@click.option("--out", type=options.FOLDER, help="A new folder for the tables.")
@options.as_json
def command(
    folder: Path,
    others: tuple[str, ...],
    scenario_name: str | None,
    teams: str | None,
    seed: int,
    episodes: int,
    physics: Physics,
    max_megabytes: int,
    patience: int,
    workers: int | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Play every .onnx file in DIR against every other, on both sides, and rate them."""
    from rich.progress import Progress

    from swarmtag.cli.report import console, warn
    from swarmtag_core.game.scenario import load_scenario
    from swarmtag_core.storage.folders import make_folder
    from swarmtag_models.compute.cores import allowed_cores
    from swarmtag_models.tournament.pairing import Rules
    from swarmtag_models.tournament.schedule import find_entries, play_all
    from swarmtag_models.tournament.standings import save_standings, standings

    scenario = load_scenario(scenario_name or "paper", teams or (None if scenario_name else "8v8"))
    rules = Rules(scenario, episodes, seed, physics, max_megabytes * 10**6, patience)
    entries = find_entries(folder, others)
    if out:
        make_folder(out)
    pairings = len(entries) * (len(entries) - 1)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Playing", total=pairings)
        played = play_all(
            entries, rules, workers or allowed_cores(),
            lambda left: bar.update(task, completed=pairings - left),
        )  # fmt: skip
    summary = standings(played, rules)
    if out:
        save_standings(summary, played, out)
    for warning in played.warnings:
        warn(warning)
    for name, reason in summary["forfeits"].items():
        warn(f"{name} forfeits: {reason}")
    if as_json:
        click.echo(json.dumps(summary))
    else:
        _show(summary)


def _show(summary: dict[str, Any]) -> None:
    from rich.console import Console
    from rich.table import Table

    wins: dict[tuple[str, str], list[float]] = {}
    for pairing in summary["bouts"]:
        red, blue = pairing["red"], pairing["blue"]
        for own, other in ((red, blue), (blue, red)):
            wins.setdefault((own["policy"], other["policy"]), []).append(own["wins"])
    names = [row["policy"] for row in summary["ratings"]]
    rivals = names if len(names) <= WIDEST_TABLE else []
    table = Table("", "policy", "rating (95%)", *(f"v {k + 1}" for k in range(len(rivals))))
    table.columns[1].overflow = "fold"
    table.caption = f"Share of wins in {summary['episodes']} episodes on each side"
    for place, row in enumerate(summary["ratings"], 1):
        shares = (wins.get((row["policy"], rival)) for rival in rivals)
        cells = (f"{sum(share) / 2:.0%}" if share else "" for share in shares)
        table.add_row(str(place), row["policy"], "{rating} ({low} to {high})".format(**row), *cells)
    Console(highlight=False, markup=False, emoji=False).print(table)
