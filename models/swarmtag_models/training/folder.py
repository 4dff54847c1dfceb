"""A run's folder: its settings, its checkpoint and its model files."""

from collections.abc import Callable, Container, Mapping
from pathlib import Path

import msgspec
import torch
from msgspec.structs import replace

from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.policy.model import MAX_MODEL_BYTES, Policy
from swarmtag_core.storage.files import write_json
from swarmtag_core.storage.versioned import read_json
from swarmtag_models.compute.torch_state import seeded
from swarmtag_models.export import export_policy
from swarmtag_models.learning.learner import Learner
from swarmtag_models.learning.peers import Peers
from swarmtag_models.policies import SHIPPED
from swarmtag_models.training.checkpoint import Checkpoint, Counts
from swarmtag_models.training.inputs import Inputs
from swarmtag_models.training.run import ALGORITHMS, Run, differences

FORMAT = 2
RECORD_NAME = "run.json"
GRAPH_BYTES = 200_000  # room in a model file for all but the weights


class RunRecord(msgspec.Struct):
    """How a run was made."""

    run: Run
    workers: int
    device: str
    versions: dict[str, str]
    opponents: tuple[str | None, ...] = ()  # the SHA-256 of each frozen model
    code: dict[str, str] = {}  # see `Inputs`
    format: int = FORMAT

    def check_same(
        self,
        run: Run,
        folder: Path,
        mend: str,
        ignored: Container[str] = (),
        inputs: Inputs | None = None,
    ) -> None:
        """Refuse to go on with other settings, opponents or code than this run's."""
        for name, old, new in differences(_portable(self.run), _portable(run)):
            if name not in ignored:
                raise InputError(f"The run in {folder} has {name} = {old}, not {new}. {mend}")
        inputs = inputs or Inputs.read(run)
        for file, digest in self.code.items():
            if inputs.code.get(file, digest) != digest:
                raise InputError(f"{file} was edited after the run in {folder} began. {mend}")
        digests = zip(run.opponents(), inputs.digests(run), self.opponents, strict=False)
        for source, now, then in digests:
            if now not in (None, then):
                raise InputError(
                    f"The run in {folder} met another {source} than there is now. {mend}"
                )

    def save(self, folder: Path) -> None:
        write_json(folder / RECORD_NAME, self)

    @classmethod
    def load(cls, folder: Path) -> RunRecord:
        if not holds_run(folder):
            raise InputError(f"{folder} has no {RECORD_NAME}. Name one that `swarmtag train` made.")
        return read_json(folder / RECORD_NAME, cls, FORMAT)


def _portable(run: Run) -> Run:
    """With only the name of each file, so that folders may be moved."""

    def name(source: str) -> str:
        return source.lower() if source.lower() in (*ALGORITHMS, *SHIPPED) else Path(source).name

    recipe = replace(run.recipe, pool=tuple(map(name, run.recipe.pool)))
    red, blue, init = name(run.red), name(run.blue), run.init and name(run.init)
    return replace(run, recipe=recipe, red=red, blue=blue, init=init)


def holds_run(folder: Path) -> bool:
    return (folder / RECORD_NAME).is_file()


def first_checkpoint(run: Run, warn: Callable[[str], None] = lambda warning: None) -> Checkpoint:
    learners = run.make_learners(torch.device("cpu"), Peers())
    for team, learner in learners.items():
        if not isinstance(policy := learner.policy(), torch.nn.Module):
            raise InputError(f"{type(learner).__name__}.policy must return a torch module.")
        size = GRAPH_BYTES + sum(x.nbytes for x in (*policy.parameters(), *policy.buffers()))
        if size > MAX_MODEL_BYTES:
            raise InputError(
                f"{team}'s model file would hold about {size:,} bytes, and one of more than "
                f"{MAX_MODEL_BYTES:,} cannot be loaded. Use smaller network.layers."
            )
    if run.init:
        _start_from(Path(run.init), run, learners, warn)
    states = {team: learner.state_dict() for team, learner in learners.items()}
    # A state that could not be read back must fail now, and not when it is needed.
    first = Checkpoint(Counts(), states, run.layouts(), recipe_format=run.recipe.format)
    return Checkpoint.from_bytes(first.to_bytes(), "The learners' state")


def _start_from(
    path: Path, run: Run, learners: Mapping[TeamName, Learner], warn: Callable[[str], None]
) -> None:
    """A team that did not learn there starts from the team that did."""
    init, folder = Checkpoint.load(path), path if path.is_dir() else path.parent
    layouts = init.layouts or (RunRecord.load(folder).run.layouts() if holds_run(folder) else {})
    if not layouts:
        warn(f"{path} has no {RECORD_NAME} beside it, so its head and senses cannot be checked.")
    for team, learner in learners.items():
        source = team if team in init.learners else next(iter(init.learners))
        misfit = f"{path} does not fit {team}'s learner."
        for name, then in layouts.get(source, {}).items():
            if then != (now := run.layouts()[team][name]):
                raise InputError(f"{misfit} It was trained with {name} = {then}, not {now}.")
        try:
            with seeded(0, torch.device("cpu")):
                learner.start_from(init.learners[source])
        except (KeyError, RuntimeError) as error:
            raise InputError(
                f"{misfit} Give the learner and the [network] that it was trained with. {error}"
            ) from None


def export_run(folder: Path, team: TeamName | None, path: Path) -> Policy:
    """Write the model file for a team's latest checkpoint. One team that learns needs no name."""
    record = RunRecord.load(folder)
    run, checkpoint = record.run, Checkpoint.load(folder)
    learners = run.make_learners(torch.device("cpu"), Peers())
    if team is None and len(learners) == 1:
        (team,) = learners
    if team is None or team not in learners:
        choices = " or ".join(f"--team {name}" for name in learners)
        raise InputError(f"Name a team that learned in {folder}: {choices}.")
    learners[team].load_state_dict(checkpoint.learners[team])
    provenance = {
        "command": f"{run.command()} --workers {record.workers}",
        "team": team,
        "seed": run.seed,
        "samples": checkpoint.counts.samples,
        "scenario_sha256": run.scenario.digest(),
        "versions": record.versions,
    }
    with seeded(0, torch.device("cpu")):
        return export_policy(learners[team].policy(), path, run.scenario, team, provenance)
