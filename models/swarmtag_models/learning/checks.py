"""Says what is wrong with the results of the user's own learner or reward."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, RunError
from swarmtag_models.learning.learner import Decision, Learner

DIVERGED = "If it diverged, try a lower learning rate."


def check_array(array: Any, shape: tuple[int, ...], what: str, mend: str = DIVERGED) -> None:
    if not isinstance(array, np.ndarray):
        raise InputError(f"{what} must be a NumPy array, not a {type(array).__name__}.")
    if array.shape != shape:
        raise InputError(f"{what} must have the shape {shape} here, not {array.shape}.")
    if not (finite := np.isfinite(array)).all():
        place = np.argwhere(~finite)[0].tolist()
        raise RunError(f"{what} became {array[~finite][0]}, first at {place}. {mend}")


def check_decision(decision: Decision, learner: Learner, rows: int) -> None:
    act = f"{type(learner).__name__}.act"
    if not (isinstance(decision, Decision) and isinstance(decision.notes, Mapping)):
        raise InputError(f"{act} must return Decision(commands, actions, memory, {{notes}}).")
    check_array(decision.commands, (rows, col.COMMAND_SIZE), f"The commands of {act}")
    check_array(decision.actions, (rows, col.COMMAND_SIZE), f"The actions of {act}")
    check_array(np.asarray(decision.memory), (rows, learner.memory_size), f"The memory of {act}")
    size = learner.setup.scenario.team(learner.setup.team).senses.message_size
    if size and getattr(learner.policy(), "message_size", 0):
        if decision.messages is None:
            raise InputError(
                f"The policy speaks on the radio, so {act} must give `messages` in its Decision, "
                "such as those of `Actor.speak`."
            )
        check_array(decision.messages, (rows, size), f"The messages of {act}")
    for name, note in decision.notes.items():
        if not np.ndim(note):
            raise InputError(f"The note '{name}' of {act} must be an array, with a row a vehicle.")


def checked_metrics(metrics: Any, learner: Learner) -> dict[str, float]:
    learn = f"{type(learner).__name__}.learn"
    try:
        numbers = {name: float(value) for name, value in metrics.items()}
    except AttributeError, RuntimeError, TypeError, ValueError:
        raise InputError(f"{learn} must return a dict of numbers, which may be empty.") from None
    for name, number in numbers.items():
        if not np.isfinite(number):
            raise RunError(f"{learner.setup.team}'s {name} became {number} in {learn}. {DIVERGED}")
    return numbers
