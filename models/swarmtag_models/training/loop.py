"""Trains a run in a folder, as its first worker."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

from swarmtag_core.errors import InputError, RunError
from swarmtag_core.game.results import versions
from swarmtag_core.storage.folders import locked, make_folder
from swarmtag_models.compute.imports import quick_imports
from swarmtag_models.compute.jobs import Computer, computer_at
from swarmtag_models.learning.peers import PeerLost
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.folder import RunRecord, export_run, first_checkpoint, holds_run
from swarmtag_models.training.inputs import Inputs, pack_plugins
from swarmtag_models.training.metrics import Line, MetricsLog, read_metrics
from swarmtag_models.training.run import Run
from swarmtag_models.training.worker import Worker, follow
from swarmtag_sim.tasks import declare

VEHICLES_PER_WORKER = 192  # with fewer, a worker's time goes to Python and not to arithmetic
MAY_CHANGE = ("recipe.samples", "recipe.checkpoint_seconds")  # on resuming
ATTEMPTS = 3  # from one checkpoint, when workers die


def train(
    run: Run,
    folder: Path,
    workers: int | None = None,
    device: str = "cpu",
    resume: bool = False,
    report: Callable[[Line], None] = lambda line: None,
    should_stop: Callable[[], bool] = lambda: False,
    ray: str | None = None,
    warn: Callable[[str], None] = lambda warning: None,
) -> bool:
    """Returns whether the run finished. If `should_stop` ends it first, it can be resumed.

    If a worker dies, the run goes on from its last checkpoint with the CPUs that are left.
    """
    for warning in run.check():
        warn(warning)
    _check_device(device)
    most_workers = _most_workers(run, workers)
    inputs, resuming = Inputs.read(run), resume and holds_run(folder)
    if resuming:
        mend = f"Undo that change to resume it, or start a new run with --init {folder}."
        RunRecord.load(folder).check_same(run, folder, mend, MAY_CHANGE, inputs)
    first = None if resuming and _has_checkpoint(folder) else first_checkpoint(run, warn)

    def attempt(computer: Computer, start: Checkpoint) -> bool:
        count = workers or min(computer.cores(), most_workers)
        log = MetricsLog(folder, start.counts.updates, start.counts.samples)
        if start.line and log.updates < start.counts.updates:
            log.add(start.line)
        if start.counts.samples >= run.recipe.samples:
            return True
        job = partial(follow, run, inputs, pack_plugins(run), start.to_bytes(), device)
        with computer.run_peers(job, count) as peers:
            if peers.count < count:
                warn(f"There are CPUs for {peers.count} of {count} workers.")
            _record(run, inputs, peers.count, device, folder)
            worker, last_saved = Worker(run, start, device, peers, inputs), time.monotonic()
            while not worker.finished and not should_stop():
                line = worker.advance()
                try:
                    log.add(line)
                    report(line)
                except Exception:  # such as a full disk; the update itself is whole
                    worker.checkpoint().save(folder)
                    raise
                if time.monotonic() - last_saved >= run.recipe.checkpoint_seconds:
                    worker.checkpoint().save(folder)
                    last_saved = time.monotonic()
            worker.checkpoint().save(folder)
            return worker.finished

    with computer_at(ray) as computer, locked(folder):
        if not resuming:
            make_folder(folder, "Choose another --out, or continue its run with --resume.")
        if first:
            _record(run, inputs, 1, device, folder)
            first.save(folder)
        if finished := _despite_losses(partial(attempt, computer), folder, warn):
            for team in run.learner_classes():
                export_run(folder, team, folder / f"{team}.onnx")
            _draw_curves(run, folder)
    return finished


def _draw_curves(run: Run, folder: Path) -> None:
    with quick_imports():  # matplotlib, which the first update need not wait for
        from swarmtag_models.training.curves import draw_curves
    draw_curves([read_metrics(folder)], folder / "curves.png", declare(run.scenario))


def _has_checkpoint(folder: Path) -> bool:
    """A run that was killed as it began has none, and nothing to lose."""
    if not Checkpoint.exists(folder) and any(folder.glob("*.onnx")) | any(folder.glob("*.jsonl")):
        raise InputError(
            f"The run in {folder} has lost its checkpoint, and starting it again would overwrite "
            "its results. Restore checkpoint.pt, or choose another --out."
        )
    return Checkpoint.exists(folder)


def _despite_losses(
    attempt: Callable[[Checkpoint], bool], folder: Path, warn: Callable[[str], None]
) -> bool:
    losses = Counter[int]()
    while True:
        start = Checkpoint.load(folder)
        try:
            return attempt(start)
        except PeerLost:
            losses[start.counts.updates] += 1
            if losses[start.counts.updates] == ATTEMPTS:
                raise RunError(
                    "Workers keep dying. If memory ran out, use --resume with fewer --workers."
                ) from None
            warn("A worker died. Going on from the last checkpoint.")


def _record(run: Run, inputs: Inputs, workers: int, device: str, folder: Path) -> None:
    libraries = versions("jsbsim", "numba", "numpy", "torch")
    RunRecord(run, workers, device, libraries, inputs.digests(run), inputs.code).save(folder)


def _most_workers(run: Run, asked: int | None) -> int:
    """How many are of use."""
    alone = [kind for kind in run.learner_classes().values() if not kind.shares_updates]
    if alone and asked not in (None, 1):
        raise InputError(f"{alone[0].__name__} does not set `shares_updates`. Use --workers 1.")
    arenas = max(run.recipe.vehicles // run.scenario.size, 1)
    if asked and asked > arenas:
        raise InputError(
            f"{asked} workers cannot share {arenas} arenas. Use fewer --workers, or raise the "
            "recipe's `vehicles`."
        )
    return 1 if alone else max(min(run.recipe.vehicles // VEHICLES_PER_WORKER, arenas), 1)


def _check_device(device: str) -> None:
    try:
        torch.zeros(1, device=device).cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise InputError(f"Cannot train on '{device}': {reason}. Use --device cpu.") from None
