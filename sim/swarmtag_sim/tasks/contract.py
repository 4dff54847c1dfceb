"""What the referee asks of a user's task, at every start and every step."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from types import EllipsisType
from typing import Any

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import suggest
from swarmtag_core.game.declaration import Declaration
from swarmtag_core.game.scenario import TEAMS
from swarmtag_sim.tasks.blame import TaskError, place_of
from swarmtag_sim.tasks.task import Task

SET_BY_A_START = [col.NORTH, col.EAST, col.DOWN, col.YAW]
ROUNDING = 1e-6


class BreachError(TaskError):
    """`name` is the value at fault, as `tracing` names it."""

    def __init__(self, method: Callable[..., Any], name: str, problem: str) -> None:
        super().__init__(f"{place_of(method)}: {problem}")
        self.name, self.problem = name, problem

    def __reduce__(self) -> tuple[Any, ...]:
        return TaskError, self.args


def check_start(task: Task, arena: int, states: np.ndarray) -> None:
    """`states` has the vehicles that take part."""
    bounds, method = task.scenario.arena, type(task).start
    radius, height = np.hypot(states[:, col.NORTH], states[:, col.EAST]), -states[:, col.DOWN]
    inside = (radius <= bounds.radius) & (bounds.floor <= height) & (height <= bounds.ceiling)
    if not (inside & np.isfinite(states[:, col.YAW])).all():
        north, east, down, yaw = states[inside.argmin(), SET_BY_A_START]
        where = f"north {north:.0f}, east {east:.0f}, down {down:.0f}, yaw {yaw:.1f}"
        problem = f"A vehicle starts outside the arena, at {where}. Height is -down."
        raise BreachError(method, "states", problem)
    if np.delete(states, SET_BY_A_START, 1).any():
        problem = "Vehicles start at a hover, as autopilots fly them there. Set position and yaw."
        raise BreachError(method, "states", problem)
    for kind, markers in task.markers.items():
        _check(method, name := f"self.markers['{kind}']", markers.array[arena])
        if (markers.radius[arena] < 0).any():
            raise BreachError(method, name, f"{name} has a negative radius.")
        if not np.isin(markers.team[arena], (col.RED, col.BLUE, col.NOBODY)).all():
            raise BreachError(method, name, f"The team of {name} must be RED, BLUE or NOBODY.")
        buried = markers.position[arena, :, col.DOWN] > markers.radius[arena]
        if (buried & (markers.seen[arena] != col.HIDDEN)).any():
            raise BreachError(method, name, f"{name} lies under the ground. Height is -down.")


def check_step(task: Task, given: Any, terms: Collection[str], declared: Declaration) -> None:
    """What a task works out for an arena whose match is over is never used, and may be anything."""
    method, shape, figures = type(task).judge, task.play_status.shape, declared.figures
    running = task.acted.any(1)
    check = partial(_check, method, rows=running)
    if not isinstance(given, Mapping):
        problem = f"`judge` must return a dict of reward terms, not {type(given).__name__}."
        raise BreachError(method, "return", problem)
    for term, values in given.items():
        if term not in terms:
            problem = f"The term '{term}' is not in `rewards`. {suggest(str(term), terms)}"
            raise BreachError(method, "return", problem)
        # [arenas] would pass for [vehicles] whenever there happen to be as many of each.
        forms = ((), shape, (shape[0], 1))
        check(f"return['{term}']", values, forms, "[arenas, vehicles] or [arenas, 1]")
    for name in task.score.keys() - figures:
        problem = f"The figure '{name}' is not in `figures`. {suggest(str(name), figures)}"
        raise BreachError(method, f"self.score['{name}']", problem)
    for name in figures:
        values = task.score.get(name)
        check(subject := f"self.score['{name}']", values, [(shape[0], len(TEAMS))], "[arenas, 2]")
        for team, size in enumerate(sizes := (task.scenario.red.size, task.scenario.blue.size)):
            low, high = declared.bounds(size, sum(sizes) - size)[name][:2]
            values = task.score[name][running, team]
            if len(wrong := values[(values < low - ROUNDING) | (values > high + ROUNDING)]):
                problem = f"{subject} is {wrong[0]:g}, which no figure of '{figures[name]}' can be."
                raise BreachError(method, subject, f"{problem} Mend it, or declare a 'number'.")
    for name, kind in (("in_play", bool), ("held", np.integer), ("holding", np.integer)):
        check(f"self.{name}", getattr(task, name), [shape], "[arenas, vehicles]", kind)
    check("self.over", task.over, [shape[:1]], "[arenas]", bool)
    if (task.in_play != (task.acted & (task.play_status == col.IN_PLAY))).any():
        raise BreachError(method, "self.in_play", "self.in_play was changed. Use `put_out`.")
    if not (col.NOBODY <= task.holding.min() <= task.holding.max() < shape[1]):
        raise BreachError(method, "self.holding", "self.holding must name vehicles, or NOBODY.")
    for kind_name, markers in task.markers.items():
        check(f"self.markers['{kind_name}']", markers.array)


def _check(
    method: Callable[..., Any],
    name: str,
    values: Any,
    shapes: Collection[tuple[int, ...]] = (),
    wanted: str = "",
    kind: type | None = None,
    rows: np.ndarray | EllipsisType = ...,
) -> None:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or (kind and not np.issubdtype(array.dtype, kind)):
        problem = f"must hold {kind.__name__ if kind else 'number'}s, not {array.dtype}"
    elif shapes and array.shape not in shapes:
        problem = f"has the shape {list(array.shape)}, but must be {wanted}"
    elif array.dtype.kind == "f" and not np.isfinite(array[rows if array.ndim else ...]).all():
        problem = "is not finite"
    else:
        return
    subject = name.replace("return[", "The term ").removesuffix("]") if "return" in name else name
    raise BreachError(method, name, f"{subject} {problem}.")
