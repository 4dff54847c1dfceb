"""What studies and leagues share: a training run as a table in a file, and trained only once."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.plugins import is_bare_name, is_plugin
from swarmtag_core.storage.files import explained
from swarmtag_core.storage.folders import make_folder
from swarmtag_core.storage.settings import Settings, Table, convert, merge, read_table
from swarmtag_core.storage.versioned import find_file
from swarmtag_models.recipe import Recipe, RecipeChanges, changed_recipe, default_recipe
from swarmtag_models.training.folder import RunRecord, holds_run
from swarmtag_models.training.loop import train
from swarmtag_models.training.metrics import Line
from swarmtag_models.training.run import Run
from swarmtag_sim.physics import Physics
from swarmtag_sim.scenarios import load_scenario

FORMAT = 1


class Conditions(Settings, frozen=True):
    """How to train. What a table leaves out, it takes from the top of its file."""

    scenario: str | None = None
    teams: str | None = None
    rules: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it); laid over the scenario
    physics: Physics | None = None
    recipe: RecipeChanges = {}  # noqa: RUF012

    def table(self) -> Table:
        """The fields above that are set."""
        values = {name: getattr(self, name) for name in Conditions.__struct_fields__}
        return {name: value for name, value in values.items() if value}

    def under(self, *others: Table) -> Table:
        table = self.table()
        for other in others:
            table = merge(table, other)
        return table


def make_run(conditions: Table, source: str, place: str, **fields: Any) -> Run:
    """`fields` are the rest of `Run`'s. Paths start from `source`, and errors name `place`."""

    def beside(name: str) -> str:
        is_path = not (is_plugin(name) or is_bare_name(name))
        return str(Path(source).parent.resolve() / name) if is_path else name

    given = convert(conditions, Conditions, place)
    try:
        scenario = load_scenario(beside(given.scenario or "paper"), given.teams, given.rules)
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
    named = changed_recipe(Recipe(), given.recipe, table := f"{place}, recipe")
    recipe = changed_recipe(default_recipe(scenario, named.format), given.recipe, table)
    recipe = msgspec.structs.replace(recipe, pool=tuple(map(beside, recipe.pool)))
    fields |= {team: beside(fields[team]) for team in TEAMS if team in fields}
    return Run(scenario, recipe, physics=given.physics, **fields)


def read_experiment(source: str, shipped: Mapping[str, Path]) -> Table:
    """The table in a file, or in the shipped one of this name."""
    return read_table(find_file(source, shipped, "name"), FORMAT)


def claim_folder(runs: Path) -> None:
    """Make `runs`, in a folder that is new, empty, or was claimed like this before."""
    if not runs.is_dir():
        try:
            make_folder(runs.parent)
        except InputError:
            if not runs.is_dir():  # else another job of the same array came first
                raise
        with explained(runs):
            runs.mkdir(exist_ok=True)


def check_unchanged(run: Run, folder: Path) -> None:
    """Results of two different experiments must never be mixed."""
    if holds_run(folder):
        mend = "Choose another --out, or delete that run to have it made again."
        RunRecord.load(folder).check_same(run, folder, mend)


def is_trained(run: Run, folder: Path) -> bool:
    return all((folder / f"{team}.onnx").exists() for team in run.learner_classes())


def train_once(
    run: Run,
    folder: Path,
    workers: int | None = 1,
    report: Callable[[Line], None] = lambda line: None,
) -> None:
    """Train `run`, or go on with it, or do nothing if it is done."""
    check_unchanged(run, folder)
    if not is_trained(run, folder):
        train(run, folder, workers, resume=True, report=report)
