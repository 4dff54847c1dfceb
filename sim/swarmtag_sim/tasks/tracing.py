"""Finds which line of a user's task last changed each of its values."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import FrameType
from typing import Any

import numpy as np

from swarmtag_sim.tasks.blame import is_users, place
from swarmtag_sim.tasks.task import Task


def attributes(task: Task) -> dict[str, Any]:
    """The task's arrays and numbers, named as its code would name them."""
    values = {f"self.{name}": value for name, value in vars(task).items()}
    values |= {f"self.score['{name}']": figure for name, figure in task.score.items()}
    values |= {f"self.markers['{kind}']": each.array for kind, each in task.markers.items()}
    return _numeric(values)


def same(a: Any, b: Any) -> bool:
    return np.array_equal(a, b, equal_nan=True)


class Trace:
    """Of one call. `lines` is in the order of each value's last change."""

    def __init__(self, task: Task) -> None:
        self.values = {name: np.copy(value) for name, value in attributes(task).items()}
        self.lines: dict[str, str] = {}
        self._task = task
        self._running: dict[FrameType, str] = {}  # the line that each frame is at

    @contextmanager
    def recording(self) -> Iterator[None]:
        other = sys.gettrace()
        sys.settrace(self._follow)
        try:
            yield
        finally:
            sys.settrace(other)

    def _follow(self, frame: FrameType, event: str, returned: Any) -> Any:
        if not is_users(frame, self._task.scenario.task):
            return None
        named = _numeric(frame.f_locals)
        line = self._running.get(frame)
        for name, value in (named | attributes(self._task)).items():
            if name not in self.values or not same(value, self.values[name]):
                self._note(name, value, line)
        if event == "return" and line:
            self.lines["return"] = line
            for term, value in returned.items() if isinstance(returned, Mapping) else ():
                made = (self.lines.get(name) for name, local in named.items() if local is value)
                self.lines[f"return['{term}']"] = next(made, None) or line
        elif event == "line":
            self._running[frame] = place(frame.f_code.co_filename, frame.f_lineno)
        return self._follow

    def _note(self, name: str, value: Any, line: str | None) -> None:
        """`line` is None for an argument, or for what the referee changed."""
        self.values[name] = np.copy(value)
        if line:
            self.lines.pop(name, None)
            self.lines[name] = line


def _numeric(values: Mapping[str, Any]) -> dict[str, Any]:
    kinds = (np.ndarray, np.generic, int, float)
    return {
        name: value
        for name, value in values.items()
        if isinstance(value, kinds) and np.asarray(value).dtype.kind in "biuf"
    }
