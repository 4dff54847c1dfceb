"""Training runs, and the model files that they leave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from msgspec.structs import replace

from swarmtag.api.arguments import AnyPath, Ray, ScenarioSource, Seed, Teams, Workers
from swarmtag.api.entry_points import About, optional_path, public
from swarmtag.api.results import Outcome, Rows, even_rows
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TEAMS, Physics, TeamName
from swarmtag_models.compute.extras import require_extra
from swarmtag_models.compute.imports import quick_imports
from swarmtag_sim.scenarios import load_scenario

LEARNERS = (
    "cb-mappo, cb-mappo-sampled, mappo, mappo-shared, ippo, module:Learner or a frozen POLICY."
)


class TrainingRun(Outcome):
    """The run in a folder that `train` made. It serves wherever that folder is named."""

    def __init__(self, folder: AnyPath) -> None:
        self.folder = Path(folder)

    def __fspath__(self) -> str:
        return str(self.folder)

    def policy(self, team: TeamName) -> Path:
        """The model file of a team that learned."""
        if team not in (models := self._models()):
            raise InputError(f"{self.folder} has no model of {team!r}. It has: {list(models)}.")
        return models[team]

    def table(self) -> Rows:
        """A row of metrics for each update."""
        from swarmtag_models.training.metrics import read_metrics

        lines = read_metrics(self.folder)
        return even_rows({k: v for k, v in line.items() if k != "format"} for line in lines)

    def _models(self) -> dict[TeamName, Path]:
        return {team: path for team in TEAMS if (path := self.folder / f"{team}.onnx").exists()}

    def _content(self) -> object:
        return {"folder": self.folder, "models": self._models()}

    def __rich__(self) -> str:
        models = " and ".join(map(str, self._models().values()))
        return f"Wrote {models}, with metrics.jsonl and curves.png."


@dataclass(frozen=True)
class ModelFile(Outcome):
    """A model that was written to `path`. It serves wherever a policy is named."""

    path: Path
    samples: int

    def __fspath__(self) -> str:
        return str(self.path)

    def _content(self) -> object:
        return vars(self)

    def __rich__(self) -> str:
        return f"Wrote {self.path}, trained on {self.samples:,} samples."


@public
def train(
    scenario: Annotated[ScenarioSource | None, About("Default: paper.", "SCENARIO")] = None,
    *,
    out: Annotated[AnyPath, About("A new folder for the run.", "DIR")],
    red: Annotated[AnyPath | type | None, About(f"{LEARNERS} Default: cb-mappo.", "WHO")] = None,
    blue: Annotated[AnyPath | type | None, About("The same. Default: mappo.", "WHO")] = None,
    teams: Teams = None,
    seed: Seed | None = None,
    samples: Annotated[
        int | None, About("Decisions of learning vehicles, such as 5e6.", "N", (1, 10**12))
    ] = None,
    physics: Annotated[
        Physics | None, About("Use one throughout. Default: the equations, then JSBSim.")
    ] = None,
    workers: Workers = None,
    ray: Ray = None,
    device: Annotated[str | None, About("Of the networks. Default: cpu.", "cpu|cuda")] = None,
    resume: Annotated[bool, About("Continue the run in that folder, with its settings.")] = False,
    recipe: Annotated[AnyPath | None, About("A TOML file of training settings.", "FILE")] = None,
    set: Annotated[Sequence[str] | Mapping[str, Any], About("One such setting.", "KEY=VALUE")] = (),
    init: Annotated[
        AnyPath | None, About("Start from this checkpoint or run folder.", "CHECKPOINT")
    ] = None,
) -> TrainingRun:
    """Train one team or both, and leave their model files in a folder.

    Ctrl-C saves a checkpoint first, from which the run can be resumed.
    """
    require_extra("train")
    with quick_imports():
        from swarmtag.terminal.console import deferred_signals, say, warn
        from swarmtag.terminal.training_progress import training_progress
        from swarmtag_core.plugins import plugin_name
        from swarmtag_models.policies import check_blue
        from swarmtag_models.recipe import FORMAT, default_recipe, load_recipe, named_format
        from swarmtag_models.training import loop
        from swarmtag_models.training.checkpoint import Checkpoint
        from swarmtag_models.training.folder import RunRecord, holds_run
        from swarmtag_models.training.run import Run
        from swarmtag_sim.tasks import declare

    folder, path = Path(out), optional_path(recipe)
    if isinstance(set, Mapping):
        set = {key: plugin_name(value) for key, value in set.items()}
    if resume and holds_run(folder):
        record = RunRecord.load(folder)
        run, device = record.run, device or record.device
        run = replace(run, scenario=load_scenario(scenario or run.scenario, teams))
    else:
        rules = load_scenario(scenario or "paper", teams)
        # A file that names no format may have been written for the first one's defaults.
        implied = Checkpoint.load(Path(init)).recipe_format if init else 1 if path else FORMAT
        run = Run(rules, default_recipe(rules, named_format(path, set, implied)))
        if resume:
            warn(f"{out} holds no run to resume, so a new one starts.")
    check_blue(run.scenario, blue)
    given = {"red": plugin_name(red), "blue": plugin_name(blue), "seed": seed, "physics": physics}
    fields = {name: value for name, value in (given | {"init": init}).items() if value is not None}
    settings = load_recipe(path, set, run.recipe)
    run = replace(run, recipe=replace(settings, samples=samples or settings.samples), **fields)

    progress = training_progress(run.recipe.samples, declare(run.scenario))
    with deferred_signals() as stopping, progress as report:
        device = (device or "cpu").lower()
        if not loop.train(run, folder, workers, device, resume, report, stopping, ray, warn):
            say(f"Go on with: swarmtag train --out {out} --resume")
    return TrainingRun(folder)


@public
def export(
    folder: Annotated[AnyPath, About("A training run's folder.", "DIR")],
    *,
    out: Annotated[AnyPath, About("The model file to write.", "FILE.onnx")],
    team: Annotated[TeamName | None, About("Needed if both teams learned.")] = None,
) -> ModelFile:
    """Write a run's latest checkpoint as an ONNX model file."""
    path = Path(out)
    if path.suffix.lower() != ".onnx":  # any other file there would be lost
        raise InputError(f"--out is {out}, but a model's name must end in .onnx.")
    require_extra("train")
    with quick_imports():
        from swarmtag_models.training.folder import export_run

        policy = export_run(Path(folder), team, path)  # which imports the task and the exporter
    return ModelFile(path, policy.card.provenance["samples"])
