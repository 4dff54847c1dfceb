"""Checks the arguments of the environments."""

import functools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.scenario import Scenario
from swarmtag_sim.scenarios import load_scenario

if TYPE_CHECKING:
    import numpy as np


def check_keywords[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Makes a misspelt keyword an `InputError`."""
    code = function.__code__
    known = [
        n for n in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount] if n != "self"
    ]

    @functools.wraps(function)
    def checked(*positional: P.args, **named: P.kwargs) -> R:
        for name in named.keys() - known:
            raise InputError(f"There is no argument '{name}'. {suggest(name, known)}")
        if len(positional) > code.co_argcount:
            raise InputError("Give every argument after the scenario by name, as in teams='2v3'.")
        return function(*positional, **named)

    return checked


def check_scenario(scenario: Any, teams: Any) -> Scenario:
    if not isinstance(scenario, Scenario | str | os.PathLike):
        raise InputError(
            f"scenario is a shipped name, a TOML file or a Scenario, not {scenario!r}."
        )
    if not isinstance(teams, str | None):
        raise InputError(f"teams is text such as '8v16', not {teams!r}.")
    return load_scenario(scenario if isinstance(scenario, Scenario) else os.fspath(scenario), teams)


def check_flag(name: str, value: Any) -> bool:
    if value not in (True, False):
        raise InputError(f"{name} is True or False, not {value!r}.")
    return bool(value)


def check_count(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} is {value!r}, but must be a whole number of at least {least}.")
    return int(value)


def reward_weights(reward: Any, defaults: Mapping[str, float], terms: Sequence[str]) -> np.ndarray:
    """[terms]: the user's weight for each, or else its default, or else 0."""
    import numpy as np

    if not isinstance(reward, Mapping | None):
        raise InputError(
            f"reward is a dict of weights, such as {{'{terms[0]}': 2}}, not {reward!r}."
        )
    weights = {**defaults, **(reward or {})}
    for term, weight in weights.items():
        if term not in terms:
            raise InputError(f"There is no reward term '{term}'. {suggest(str(term), terms)}")
        if not (isinstance(weight, Real) and math.isfinite(weight)):
            raise InputError(f"The weight of '{term}' is {weight!r}, but must be a finite number.")
    return np.array([weights.get(term, 0.0) for term in terms], float)
