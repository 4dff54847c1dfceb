"""Thresholds such as `red.tags>=11`, by which a lab's CI judges a summary."""

import operator
import re
from collections.abc import Iterable
from typing import NamedTuple

from swarmtag.api.results import Result
from swarmtag_core.errors import CheckError, InputError, suggest
from swarmtag_core.game.declaration import Declaration
from swarmtag_core.game.scenario import TEAMS

COMPARISONS = {
    ">=": operator.ge,
    "<=": operator.le,
    "==": operator.eq,
    ">": operator.gt,
    "<": operator.lt,
}
OF_ANY_RUN = ("sim_seconds", "wall_seconds", "failsafes")  # beside each team's figures
OF_A_LIVE_RUN = (*OF_ANY_RUN, "dropped_agents", "missed_decisions")


class Expectation(NamedTuple):
    key: str
    comparison: str
    threshold: float


def read_expectations(
    texts: Iterable[str], task: Declaration, others: tuple[str, ...]
) -> list[Expectation]:
    keys = (*(f"{team}.{name}" for team in TEAMS[: task.teams] for name in task.reported), *others)
    expectations = []
    for text in texts:
        parts = re.fullmatch(rf"\s*([\w.]+)\s*({'|'.join(COMPARISONS)})\s*(-?\d*\.?\d+)\s*", text)
        if not parts:
            mend = "Keep the quotes, as a shell takes > for a redirection."
            if re.search("[<=>]", text):
                mend = f"Compare by {', '.join(COMPARISONS)} with a plain number: 90% is 0.9."
            raise InputError(f"--expect '{text}' is not of the form 'red.tags>=11'. {mend}")
        if (key := parts[1].lower()) not in keys:
            raise InputError(f"--expect names no figure in '{text}'. {suggest(key, keys)}")
        expectations.append(Expectation(key, parts[2], float(parts[3])))
    return expectations


def check_expectations(expectations: Iterable[Expectation], result: Result) -> Result:
    summary, misses = result.as_dict(), []
    for key, comparison, threshold in expectations:
        team, _, figure = key.rpartition(".")
        value = (summary[team] if team else summary)[figure]
        if not COMPARISONS[comparison](value, threshold):
            misses.append(f"{key} is {value:g}, where {comparison} {threshold:g} was expected.")
    if misses:
        raise CheckError("\n".join(misses)).after(result)
    return result
