"""A run's folder: its settings, its checkpoint and its model files."""

from collections.abc import Container
from pathlib import Path

import msgspec
import torch
from msgspec.structs import replace

from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_core.storage.files import write_json
from swarmtag_core.storage.versioned import read_json
from swarmtag_models.compute.torch_state import seeded
from swarmtag_models.export import export_policy
from swarmtag_models.learning.peers import Peers
from swarmtag_models.policies import SHIPPED
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.inputs import Inputs
from swarmtag_models.training.run import ALGORITHMS, Run, differences

FORMAT = 2
RECORD_NAME = "run.json"


class RunRecord(msgspec.Struct):
    """How a run was made."""

    run: Run
    workers: int
    device: str
    versions: dict[str, str]
    opponents: tuple[str | None, ...] = ()  # the SHA-256 of each frozen model
    code: dict[str, str] = {}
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
