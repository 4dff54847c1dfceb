"""League training: one main learner, against a pool of opponents that grows with every round."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec
import onnx
from msgspec import Meta

from swarmtag_core.errors import InputError
from swarmtag_core.policy.model import CARD_KEY
from swarmtag_core.storage.files import write_whole
from swarmtag_core.storage.settings import convert
from swarmtag_models.experiments.conditions import FORMAT, Conditions, make_run, read_experiment
from swarmtag_models.policies import load_policy, yardstick
from swarmtag_models.training.folder import RunRecord
from swarmtag_models.training.run import Run

SHIPPED = {path.stem: path for path in Path(__file__).with_name("leagues").glob("*.toml")}
MAIN_FILE = "main.onnx"
LEARNING = {"main": ("red",), "exploiter": ("blue",), "pair": ("red", "blue")}  # in each round


class Round(Conditions, frozen=True, kw_only=True):
    """`main` goes on with the main learner, as red against the pool. `exploiter` trains a blue
    against the latest main alone. `pair` trains a red and a blue together, from nothing.
    """

    kind: Literal["main", "exploiter", "pair"]
    count: Annotated[int, Meta(ge=1, le=100)] = 1  # of such rounds in a row
    weight: Annotated[int, Meta(ge=0, le=20)] = 1  # places in the pool for the model that it makes
    fresh: bool = False  # an exploiter starts from nothing, and not from the main's networks


class League(Conditions, frozen=True, kw_only=True):
    format: Annotated[int, Meta(ge=1)] = FORMAT
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0  # of the first round; each next has one more
    main: str = "cb-mappo"
    rival: str = "mappo"  # the algorithm of every blue that the league trains
    # The pool's first members. By default, the task's yardstick.
    opponents: Annotated[tuple[str, ...], Meta(min_length=1, max_length=100)] | None = None
    rounds: Annotated[tuple[Round, ...], Meta(min_length=1, max_length=100)]


class PlannedRound(NamedTuple):
    """A round, as an ordinary training run in a folder of its own."""

    kind: str
    run: Run
    folder: Path
    warnings: list[str]


def plan_league(source: str, out: Path) -> list[PlannedRound]:
    league = convert(read_experiment(source, SHIPPED), League, source)
    stages = list(_stages(league, source, out.resolve() / "rounds"))
    if all(stage.kind != "main" for stage in stages):
        raise InputError(f"{source}: no round has kind = 'main', so there is nobody to train.")
    return stages


def _stages(league: League, source: str, rounds: Path) -> Iterator[PlannedRound]:
    scenario = make_run(league.under(league.rounds[0].table()), source, source).scenario
    if not scenario.blue.size:
        raise InputError(f"{source}: a league needs opponents, and the task has one team.")
    pool, main, network = list(league.opponents or [yardstick(scenario)]), None, None
    for number, entry in enumerate(each for each in league.rounds for _ in range(each.count)):
        folder, place = rounds / f"{number + 1:02}-{entry.kind}", f"{source}, round {number + 1}"
        table = league.under(entry.table())
        red, blue, init = league.main, league.rival, None
        if entry.kind == "main":
            own_pool = make_run(table, source, place).recipe.pool
            table = league.under(entry.table(), {"recipe": {"pool": [*pool[1:], *own_pool]}})
            blue, init = pool[0], main
            main = folder
        elif entry.kind == "exploiter":
            if main is None:
                raise InputError(f"{place}: an exploiter needs a round of kind 'main' before it.")
            red, init = str(main / "red.onnx"), None if entry.fresh else main
        fields = {"red": red, "blue": blue, "init": init and str(init)}
        run = make_run(table, source, place, seed=league.seed + number, **fields)
        warnings = _check(run, rounds, place)
        if tuple(run.learner_classes()) != LEARNING[entry.kind]:
            raise InputError(
                f"{place}: `main` and `rival` must be algorithms, and `opponents` policies."
            )
        if init and run.recipe.network != network:
            raise InputError(f"{place} starts from the main learner, so it needs that network.")
        network = run.recipe.network if entry.kind == "main" else network
        yield PlannedRound(entry.kind, run, folder, warnings)
        pool += [str(folder / ("red.onnx" if entry.kind == "main" else "blue.onnx"))] * entry.weight


def _check(run: Run, rounds: Path, place: str) -> list[str]:
    """Find a mistake now and not hours on, with a stand-in for each model that is yet to come."""

    def known(source: str) -> str:
        return "hover" if Path(source).is_relative_to(rounds) else source

    recipe = msgspec.structs.replace(run.recipe, pool=tuple(map(known, run.recipe.pool)))
    try:
        return msgspec.structs.replace(
            run, recipe=recipe, red=known(run.red), blue=known(run.blue)
        ).check()
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def save_main(stages: list[PlannedRound], source: str, path: Path) -> int:
    """Copy the last main model, with a card that names the league and not just its last round.

    Returns the samples behind it.
    """
    last = max(index for index, stage in enumerate(stages) if stage.kind == "main")
    trained = stages[last].folder / "red.onnx"
    policy = load_policy(trained)
    card, model = policy.card, onnx.load_from_string(policy.content)
    workers = RunRecord.load(stages[last].folder).workers
    card.provenance |= {
        "command": f"swarmtag league {Path(source).name} --out DIR --workers {workers}",
        "seed": stages[0].run.seed,
        "samples": sum(stage.run.recipe.samples for stage in stages[: last + 1]),
    }
    onnx.helper.set_model_props(model, {CARD_KEY: msgspec.json.encode(card).decode()})
    write_whole(path, model.SerializeToString())
    return card.provenance["samples"]
