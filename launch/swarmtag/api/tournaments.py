"""Rates many policies against each other."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from swarmtag.api.arguments import AnyPath, PhysicsName, ScenarioSource, Seed, Teams, Workers
from swarmtag.api.entry_points import About, optional_path, public
from swarmtag.api.results import Outcome, Rows, keeping
from swarmtag_core.game.declaration import Declaration
from swarmtag_sim.scenarios import load_scenario

if TYPE_CHECKING:
    from rich.console import RenderableType

WIDEST_TABLE = 12  # entries; beyond that the cross-play is in the files alone


class Standings(Outcome):
    """Of a tournament. `forfeits` gives the reason for each entry that is out of it."""

    def __init__(self, summary: dict[str, Any], folder: Path) -> None:
        self._summary, self.folder = summary, folder
        self.forfeits: dict[str, str] = summary["forfeits"]

    def table(self) -> Rows:
        """A row for each entry, best first, with its rating, 95% interval and failsafes."""
        return self.as_dict()["ratings"]

    def _content(self) -> object:
        return self._summary

    def __rich__(self) -> RenderableType:
        from rich.table import Table

        if any(not pairing["blue"]["size"] for pairing in self._summary["bouts"]):
            return self._alone()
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
            if row["failsafes"]:
                table.caption += "\nFailsafes of {policy}: {failsafes:,}".format(**row)
        return table

    def _alone(self) -> RenderableType:
        """Of a task with one team."""
        from rich.table import Table

        task = msgspec.convert(self._summary["bouts"][0]["task"], Declaration)
        means = {bout["red"]["policy"]: bout["red"] for bout in self._summary["bouts"]}
        table = Table("", "policy", "rating (95%)", "score")
        table.caption = f"Means of {self._summary['episodes']} episodes"
        for place, row in enumerate(self.table(), 1):
            score = task.describe(task.headline, means[row["policy"]][task.headline])
            rating = "{rating} ({low} to {high})".format(**row)
            table.add_row(str(place), row["policy"], rating, score)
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
    out: Annotated[
        AnyPath | None, About("A new folder, or one to resume. Default: under runs/.", "DIR")
    ] = None,
) -> Standings:
    """Play every .onnx file in a folder against every other, on both sides, and rate them."""
    from swarmtag.terminal.console import progress_bar, say, warn
    from swarmtag_models.compute.cores import allowed_cores
    from swarmtag_models.tournament.pairing import Rules
    from swarmtag_models.tournament.schedule import find_entries, play_all
    from swarmtag_models.tournament.standings import (
        STORE,
        save_standings,
        standings,
        tournament_folder,
    )
    from swarmtag_sim.tasks import declare

    game = load_scenario(scenario or "paper", teams or (None if scenario else "8v8"))
    rules = Rules(game, episodes, seed, physics, patience)
    entries = find_entries(Path(folder), map(str, with_))
    rivals = len(entries) - 1 if declare(game).teams > 1 else 1
    total, cores = len(entries) * rivals, workers or allowed_cores()
    with tournament_folder(optional_path(out)) as kept:
        say(f"Writing in {kept}. After a stop, run this again with --out {kept} to go on.")
        with progress_bar(total, "Playing") as progress:
            played = play_all(
                entries, max_megabytes * 10**6, rules, cores, kept / STORE,
                lambda left: progress(total - left),
            )  # fmt: skip
        summary = standings(played, rules)
        with keeping(result := Standings(summary, kept)):
            for warning in played.warnings:
                warn(warning)
            for name, reason in result.forfeits.items():
                warn(f"{name} forfeits: {reason}")
            save_standings(summary, played, kept)
    return result
