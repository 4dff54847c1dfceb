"""Rates many policies against each other."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from swarmtag.api.arguments import AnyPath, PhysicsName, ScenarioSource, Seed, Teams, Workers
from swarmtag.api.entry_points import About, public
from swarmtag.api.results import Outcome, Rows
from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.storage.folders import new_folder

if TYPE_CHECKING:
    from rich.console import RenderableType

WIDEST_TABLE = 12  # entries; beyond that the cross-play is in the files alone


class Standings(Outcome):
    """Of a tournament. `forfeits` gives the reason for each entry that is out of it."""

    def __init__(self, summary: dict[str, Any]) -> None:
        self._summary = summary
        self.forfeits: dict[str, str] = summary["forfeits"]

    def table(self) -> Rows:
        """A row for each entry, best first, with its rating and that one's 95% interval."""
        return self.as_dict()["ratings"]

    def _content(self) -> object:
        return self._summary

    def __rich__(self) -> RenderableType:
        from rich.table import Table

        wins: dict[tuple[str, str], list[float]] = {}
        for pairing in self._summary["bouts"]:
            red, blue = pairing["red"], pairing["blue"]
            for own, other in ((red, blue), (blue, red)):
                wins.setdefault((own["policy"], other["policy"]), []).append(own["wins"])
        names = [row["policy"] for row in self.table()]
        rivals = names if len(names) <= WIDEST_TABLE else []
        table = Table("", "policy", "rating (95%)", *(f"v {k + 1}" for k in range(len(rivals))))
        table.columns[1].overflow = "fold"
        table.caption = f"Share of wins in {self._summary['episodes']} episodes on each side"
        for place, row in enumerate(self.table(), 1):
            shares = (wins.get((row["policy"], rival)) for rival in rivals)
            cells = (f"{sum(share) / 2:.0%}" if share else "" for share in shares)
            rating = "{rating} ({low} to {high})".format(**row)
            table.add_row(str(place), row["policy"], rating, *cells)
        return table


@public
def tournament(
    folder: Annotated[AnyPath, About("The folder of entries.", "DIR")],
    *,
    with_: Annotated[Sequence[AnyPath], About("One more entry.", "POLICY")] = (),
    scenario: Annotated[ScenarioSource | None, About("Default: paper at 8v8.", "SCENARIO")] = None,
    teams: Teams = None,
    seed: Seed = 0,
    episodes: Annotated[int, About("For each pair on each side.", "N", (1, 10_000))] = 50,
    physics: PhysicsName = "jsbsim",
    max_megabytes: Annotated[int, About("A larger entry forfeits.", "N", (1, 64))] = 10,
    patience: Annotated[
        int,
        About("An entry forfeits once its CPU time is so far over 2 ms a decision.", "S", (1, 20)),
    ] = 10,
    workers: Workers = None,
    out: Annotated[AnyPath | None, About("A new folder for the tables.", "DIR")] = None,
) -> Standings:
    """Play every .onnx file in a folder against every other, on both sides, and rate them."""
    from swarmtag.terminal.console import progress_bar, warn
    from swarmtag_models.compute.cores import allowed_cores
    from swarmtag_models.tournament.pairing import Rules
    from swarmtag_models.tournament.schedule import find_entries, play_all
    from swarmtag_models.tournament.standings import save_standings, standings

    game = load_scenario(scenario or "paper", teams or (None if scenario else "8v8"))
    rules = Rules(game, episodes, seed, physics, max_megabytes * 10**6, patience)
    entries = find_entries(Path(folder), map(str, with_))
    total = len(entries) * (len(entries) - 1)
    with new_folder(Path(out)) if out else nullcontext() as kept:
        with progress_bar(total, "Playing") as progress:
            cores = workers or allowed_cores()
            played = play_all(entries, rules, cores, lambda left: progress(total - left))
        summary = standings(played, rules)
        if kept:
            save_standings(summary, played, kept)
    for warning in played.warnings:
        warn(warning)
    for name, reason in summary["forfeits"].items():
        warn(f"{name} forfeits: {reason}")
    return Standings(summary)
