"""Reads what a task's class declares, and makes the task for a scenario."""

import annotationlib
import inspect
from copy import deepcopy
from functools import partial
from typing import Any, ClassVar, get_args, get_origin

import msgspec
from msgspec.inspect import CustomType, type_info

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.declaration import COMMON, STATUSES, SURVIVAL, Declaration, FigureKind
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.storage.settings import Settings, convert
from swarmtag_sim.tasks import task_class
from swarmtag_sim.tasks.blame import TaskError, blaming, place_of
from swarmtag_sim.tasks.task import Task

# The reward terms that every task has, with their default weights.
COMMON_REWARDS = {
    "left_arena": -2.0,  # 1
    "close_pass": -0.3,  # 1 in every step of one
    "win": 0.0,  # at the end, 1 or -1 for every vehicle of the team, in play or not; 0 for a draw
}
# Results, metrics and recipes have these beside the task's own names.
TAKEN_FIGURES = (
    *(*COMMON, SURVIVAL, "size", "wins", "lead", "standing", "figures", "intervals", "policy"),
    *("failsafes", "samples", "reward"),
)
TAKEN_TERMS = (
    *("function", "facing_fade", "near_edge", "margin", "team_share", "terms"),
    *("acted", "score", "final_obs"),
)
MOST_OUTS = 100  # a play status is one byte


def make_task(scenario: Scenario, arenas: int) -> tuple[Task, Declaration]:
    kind = task_class(scenario)
    figures, outs = _figures(kind), _outs(kind)
    _check_teams(kind, scenario)
    _check_methods(kind)
    decided_by = kind.decided_by or next(iter(figures))
    if decided_by not in (known := (*figures, SURVIVAL)):
        raise _fault(kind, f"decided_by is '{decided_by}'. {suggest(decided_by, known)}")
    declaration = Declaration(scenario.task, figures, decided_by, kind.teams, outs)
    codes = {word: code for code, word in declaration.statuses.items()}
    task = kind(scenario, arenas, {out: codes[out] for out in outs})
    for name, value in read_options(kind, scenario).items():
        if name in vars(task):
            raise _fault(kind, f"'{name}' is an attribute of every task. Rename the option.")
        setattr(task, name, value)
    with blaming(scenario.task):
        task.setup()
    task.is_set_up = True
    return task, msgspec.structs.replace(declaration, markers=tuple(task.markers))


def read_options(kind: type[Task], scenario: Scenario) -> dict[str, Any]:
    """Each of the task's options: the scenario's value, or else the default."""
    annotations: dict[str, Any] = {}
    with blaming(scenario.task):
        for base in reversed(kind.__mro__):
            annotations |= annotationlib.get_annotations(base, eval_str=True)
    fields = [
        (name, annotation, msgspec.field(default_factory=partial(deepcopy, getattr(kind, name))))
        for name, annotation in annotations.items()
        if hasattr(kind, name)
        and not hasattr(Task, name)
        and ClassVar not in (annotation, get_origin(annotation))
        and not isinstance(type_info(annotation), CustomType)  # such as an array: no file has one
    ]
    if scenario.options and not fields:
        raise InputError(f"The task '{scenario.task}' has no options. Take [options] out.")
    options = msgspec.defstruct("Options", fields, bases=(Settings,), frozen=True)
    whole = msgspec.defstruct("Scenario", [("options", options)])
    source = f"The task '{scenario.task}'"
    table: Any = convert({"options": scenario.options or {}}, whole, source)
    return msgspec.structs.asdict(table.options)


def default_weights(scenario: Scenario) -> dict[str, float]:
    """For each reward term, in the order of an array of terms: a parent's come first."""
    kind, weights = task_class(scenario), dict[str, float]()
    for table in reversed(_declared(kind, "rewards", dict)):
        weights |= table
    _check_names(kind, "reward term", weights, TAKEN_TERMS)
    for term, weight in weights.items():
        if not (isinstance(weight, int | float) and abs(weight) <= 1000):
            raise _fault(kind, f"The weight of '{term}' is {weight!r}, not a number within 1000.")
    common = {term: weight for term, weight in COMMON_REWARDS.items() if term not in weights}
    return {term: float(weight) for term, weight in (weights | common).items()}


def _figures(kind: type[Task]) -> dict[str, FigureKind]:
    """A subclass's come first."""
    figures: dict[str, FigureKind] = {}
    for table in _declared(kind, "figures", dict):
        figures |= {name: value for name, value in table.items() if name not in figures}
    if not figures:
        raise _fault(kind, 'It has no score. Declare one, as in figures = {"goals": "count"}.')
    _check_names(kind, "figure", figures, TAKEN_FIGURES)
    for name, value in figures.items():
        if value not in (kinds := get_args(FigureKind)):
            raise _fault(kind, f"'{name}' cannot be a {value!r}. {suggest(str(value), kinds)}")
    return figures


def _outs(kind: type[Task]) -> tuple[str, ...]:
    outs = dict.fromkeys(out for each in reversed(_declared(kind, "outs", tuple)) for out in each)
    _check_names(kind, "call", outs, tuple(set(STATUSES.values()) - {"tagged"}))
    if len(outs) > MOST_OUTS:
        raise _fault(kind, f"It has {len(outs)} outs, and the limit is {MOST_OUTS}.")
    return tuple(outs)


def _declared(kind: type[Task], name: str, form: type) -> list[Any]:
    """The class's own value, and then each parent's."""
    values = [vars(base)[name] for base in kind.__mro__ if name in vars(base)]
    for value in values:
        if not isinstance(value, (tuple, list) if form is tuple else form):
            raise _fault(kind, f"`{name}` must be a {form.__name__}, not {value!r}.")
    return values


def _check_names(kind: type[Task], what: str, names: Any, taken: tuple[str, ...]) -> None:
    for name in names:
        if not (
            isinstance(name, str) and name.isascii() and name.isidentifier() and name.islower()
        ):
            raise _fault(kind, f"Name a {what} with a-z, 0-9 and _, not {name!r}.")
        if name in taken:
            raise _fault(kind, f"The name '{name}' is taken. Give the {what} another.")


def _check_teams(kind: type[Task], scenario: Scenario) -> None:
    if kind.teams not in (1, 2):
        raise _fault(kind, f"teams is {kind.teams!r}, but must be 1 or 2.")
    if kind.teams == 1 and scenario.blue.size:
        raise InputError(
            f"The task '{scenario.task}' has one team. Set blue.size to 0, or give one size, as in "
            f"--teams {scenario.red.size}."
        )
    if kind.teams == 2 and not scenario.blue.size:
        raise InputError(f"The task '{scenario.task}' has two teams, but blue.size is 0.")


def _check_methods(kind: type[Task]) -> None:
    """A call that does not fit never enters the user's code, and so has no line to blame."""
    if kind.judge is Task.judge:
        raise _fault(kind, "It must define judge(self, before, after).")
    if hasattr(kind, "reset") and kind.start is Task.start:
        raise _fault(kind, "Nothing calls `reset`. A match begins with start(self, arena, ...).")
    for name in ("__init__", "setup", "start", "judge"):
        wanted = inspect.getfullargspec(getattr(Task, name)).args
        try:
            inspect.signature(getattr(kind, name)).bind(*wanted)
        except TypeError:
            mend = "Use setup(self)" if name == "__init__" else f"Write {name}({', '.join(wanted)})"
            raise _fault(kind, f"`{name}` has the wrong arguments. {mend}.") from None


def _fault(kind: type[Task], message: str) -> TaskError:
    return TaskError(f"{place_of(kind)}: {message}")
