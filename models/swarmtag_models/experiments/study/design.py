"""A study's file, and the trials that it stands for."""

import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, field
from msgspec.structs import replace

from swarmtag_core.errors import InputError
from swarmtag_core.storage.settings import Settings, Table, convert, merge, read_assignments
from swarmtag_models.experiments.conditions import FORMAT, Conditions, make_run, read_experiment
from swarmtag_models.recipe import RecipeChanges
from swarmtag_models.training.run import Run
from swarmtag_sim.physics import Physics
from swarmtag_sim.tasks import declare

SHIPPED = {path.stem: path for path in Path(__file__).parent.glob("*.toml")}
MAX_TRIALS = 10_000
MAX_LABEL = 200  # characters; it names a folder
QUICK_SEEDS, QUICK_SAMPLES, QUICK_EPISODES = 2, 300_000, 10

Seed = Annotated[int, Meta(ge=0, lt=2**32)]


class Arm(Conditions, frozen=True):
    red: str | None = None
    blue: str | None = None
    best_response: bool = False


class Scoring(Settings, frozen=True):
    episodes: Annotated[int, Meta(ge=1, le=100_000)] = 100
    seed: Seed = 0  # the same starts for every trial; no training uses those of any seed
    physics: Physics = "jsbsim"


class ResponseSettings(Settings, frozen=True):
    learner: str = "mappo"
    recipe: RecipeChanges = {}  # noqa: RUF012 (msgspec copies it); laid over the arm's


class Study(Conditions, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1)] = FORMAT
    red: str = "cb-mappo"
    blue: str = "mappo"
    seeds: Annotated[tuple[Seed, ...], Meta(min_length=1)] = (0, 1, 2, 3, 4)
    arms: Annotated[dict[str, Arm], Meta(min_length=1)] = field(
        default_factory=lambda: {"main": Arm()}
    )
    sweep: dict[str, Any] = {}  # noqa: RUF012 (msgspec copies it); an arm's fields, each with a list of values
    score: Scoring = Scoring()
    best_response: ResponseSettings = ResponseSettings()
    axis: Literal["samples", "episodes"] = "samples"  # of the curves
    paper_claims: bool = False


class Trial(NamedTuple):
    """One arm, at one point of the sweep, with one seed."""

    arm: str
    point: Table  # dotted name: value
    label: str  # of the arm and the point
    run: Run
    scoring: Scoring
    response: Run | None  # of the best responses, but for the frozen side
    folder: Path


def load_study(source: str, quick: bool = False) -> Study:
    study = convert(read_experiment(source, SHIPPED), Study, source)
    for name in study.arms:
        if not re.fullmatch(r"\w[\w.+-]{0,59}", name):
            raise InputError(
                f"{source}: arms.{name!r} names a folder, so use up to 60 letters, digits and _.+-"
            )
    if len(set(study.seeds)) < len(study.seeds):
        raise InputError(f"{source}: a seed is named twice, which would narrow the intervals.")
    if quick:
        score = replace(study.score, episodes=min(study.score.episodes, QUICK_EPISODES))
        return replace(study, seeds=study.seeds[:QUICK_SEEDS], score=score)
    return study


def plan_trials(study: Study, source: str, out: Path, quick: bool = False) -> list[Trial]:
    """Seed by seed, so that a study that is cut short still compares every arm."""
    sweep = dict(_leaves(study.sweep, source))
    count = len(study.arms) * len(study.seeds) * math.prod(map(len, sweep.values()))
    if count > MAX_TRIALS:
        raise InputError(f"{source} has {count:,} trials, and the limit is {MAX_TRIALS:,}.")
    points = [dict(zip(sweep, each, strict=True)) for each in itertools.product(*sweep.values())]
    firsts = [_trial(study, arm, point, source, quick) for arm in study.arms for point in points]
    labels = [trial.label.lower() for trial in firsts]
    if len(set(labels)) < len(labels) or max(map(len, labels)) > MAX_LABEL:
        raise InputError(
            f"{source}: each arm with its swept values must give a folder name of its own, of "
            f"{MAX_LABEL} characters at most. Remove repeats, or use arms for long values."
        )
    tasks = [declare(trial.run.scenario) for trial in firsts]
    if len({(task.headline, task.teams) for task in tasks}) > 1:
        raise InputError(f"{source}: the arms' tasks have different scores. Make a study of each.")
    if study.paper_claims and any(trial.run.scenario.task != "tag" for trial in firsts):
        raise InputError(f"{source}: paper_claims is for the task 'tag'.")
    if study.paper_claims and len({(t.run.red, t.run.blue) for t in firsts}) < len(firsts):
        raise InputError(
            f"{source}: paper_claims needs each pairing once, so no sweep or twin arms."
        )
    trials = out.resolve() / "trials"
    return [
        trial._replace(
            run=replace(trial.run, seed=seed), folder=trials / trial.label / f"seed-{seed}"
        )
        for seed in study.seeds
        for trial in firsts
    ]


def _trial(study: Study, name: str, point: Table, source: str, quick: bool) -> Trial:
    values = [f"{key.rpartition('.')[2]}={value}" for key, value in point.items()]
    label = re.sub(r"[^\w.,=+-]+", "_", ",".join([name, *values]))
    place, own = f"{source}, {label}", study.arms[name]
    table: Table = {"red": own.red or study.red, "blue": own.blue or study.blue}
    table["best_response"] = own.best_response
    table |= study.under(own.table())
    arm = convert(merge(table, read_assignments(point)), Arm, place)

    def planned(*changes: Table, **sides: str | None) -> Run:
        run = make_run(arm.under(*changes), source, place, **sides)
        try:
            run.check()
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        samples = min(run.recipe.samples, QUICK_SAMPLES) if quick else run.recipe.samples
        return replace(run, recipe=replace(run.recipe, samples=samples))

    run, response = planned(red=arm.red, blue=arm.blue), None
    if arm.best_response:
        if not run.scenario.blue.size:
            raise InputError(
                f"{place}: a best response needs an opponent, and the task has one team."
            )
        learner = study.best_response.learner
        recipe: Table = {"pool": []} | study.best_response.recipe
        response = planned({"recipe": recipe}, red=learner, blue=learner)
    return Trial(name, point, label, run, study.score, response, Path())


def _leaves(table: Table, source: str, prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _leaves(value, source, f"{prefix}{name}.")
        elif isinstance(value, list) and value:
            yield prefix + name, value
        else:
            raise InputError(f"{source}: sweep.{prefix}{name} must be a list of values to try.")
