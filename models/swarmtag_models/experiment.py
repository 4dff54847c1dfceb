"""What studies and leagues share: a training run as a table in a file, and trained only once."""

from collections.abc import Callable, Mapping
from hashlib import sha256
from pathlib import Path
from typing import Any

import msgspec

from swarmtag.errors import InputError, suggest
from swarmtag.files import write_whole
from swarmtag.scenario import load_scenario
from swarmtag.settings import Settings, Table, check_format, convert, merge, read_table
from swarmtag_models.files import make_folder
from swarmtag_models.recipe import Recipe
from swarmtag_models.shipped import locate
from swarmtag_models.training.folder import Record, holds_run
from swarmtag_models.training.loop import train
from swarmtag_models.training.metrics import Line
from swarmtag_models.training.run import Run, differences
from swarmtag_sim.physics import Physics

FORMAT = 1


class Conditions(Settings, frozen=True):
    """How to train. What a table leaves out, it takes from the top of its file."""

    scenario: str | None = None
    teams: str | None = None
    rules: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it); laid over the scenario
    physics: Physics | None = None
    recipe: dict[str, Any] = {}  # noqa: RUF012

    def table(self) -> Table:
        """The fields above that are set."""
        values = {name: getattr(self, name) for name in Conditions.__struct_fields__}
        return {name: value for name, value in values.items() if value}

    def under(self, *others: Table) -> Table:
        table = self.table()
        for other in others:
            table = merge(table, other)
        return table


def make_run(conditions: Table, source: str, **fields: Any) -> Run:
    """`fields` are the rest of `Run`'s."""
    given = convert(conditions, Conditions, source)
    try:
        scenario = load_scenario(given.scenario or "paper", given.teams).changed(**given.rules)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    recipe = convert(given.recipe, Recipe, f"{source}, recipe")
    return Run(scenario, recipe, physics=given.physics, **fields)


def read_experiment(source: str, shipped: Mapping[str, Path]) -> Table:
    """The table in a file, or in the shipped one of this name."""
    path = shipped.get(source.lower(), Path(source))
    if not path.exists():
        hint = "" if path.suffix else " " + suggest(source, shipped)
        raise InputError(f"'{source}' is neither a shipped name nor a file.{hint}")
    table = read_table(path)
    check_format(table, FORMAT, source)
    return table


def claim_folder(runs: Path) -> None:
    """Make `runs`, in a folder that is new, empty, or was claimed like this before."""
    if not runs.is_dir():
        try:
            make_folder(runs.parent)
        except InputError:
            if not runs.is_dir():  # else another job of the same array came first
                raise
        runs.mkdir(exist_ok=True)


def check_unchanged(run: Run, folder: Path) -> None:
    """Results of two different experiments must never be mixed."""
    if holds_run(folder):
        for name, old, new in differences(_portable(Record.load(folder).run), _portable(run)):
            raise InputError(
                f"The run in {folder} has {name} = {old}, not {new}. Choose another --out, or "
                "delete that run to have it made again."
            )
        if (note := _opponents_note(folder)).exists():
            met = msgspec.json.decode(note.read_bytes())
            for (source, now), then in zip(_opponents(run), met, strict=False):
                if now not in (None, then):
                    raise InputError(
                        f"The run in {folder} met another {source} than there is now. Choose "
                        "another --out, or delete that run to have it made again."
                    )


def _opponents(run: Run) -> list[tuple[str, str | None]]:
    """Each frozen model with its SHA-256, or None if it is yet to be made."""
    paths = [(s, locate(s)) for pool in run.pools().values() for s in pool]
    return [
        (s, sha256(path.read_bytes()).hexdigest() if path.exists() else None) for s, path in paths
    ]


def _opponents_note(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.opponents.json")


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
        folder.parent.mkdir(parents=True, exist_ok=True)
        write_whole(_opponents_note(folder), msgspec.json.encode([h for _, h in _opponents(run)]))
        train(run, folder, workers, resume=True, report=report)


def _portable(run: Run) -> Run:
    """With each path cut to its last two parts, so that an experiment's folder may be moved."""

    def tail(source: str) -> str:
        return "/".join(Path(source).parts[-2:])

    recipe = msgspec.structs.replace(run.recipe, pool=tuple(map(tail, run.recipe.pool)))
    paths = {name: getattr(run, name) for name in ("red", "blue", "init")}
    tails = {name: tail(path) for name, path in paths.items() if path}
    return msgspec.structs.replace(run, recipe=recipe, **tails)
