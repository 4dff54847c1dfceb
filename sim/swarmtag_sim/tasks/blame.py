"""Turns a failure in a user's task into a message that names the line."""

import inspect
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import swarmtag_core
import swarmtag_sim
from swarmtag_core.errors import InputError, SwarmtagError

OURS = tuple(str(Path(package.__file__ or "").parent) for package in (swarmtag_core, swarmtag_sim))
LIBRARIES = ("<", *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")))


class TaskError(InputError):
    """Its message begins with the place at fault."""


def place(file: str, line: int | None) -> str:
    path = Path(file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    return f"{shown}, line {line}"


def place_of(definition: type | Callable[..., Any]) -> str:
    """Where a class or a function begins."""
    try:
        return place(inspect.getfile(definition), inspect.getsourcelines(definition)[1])
    except OSError, TypeError:  # it was typed in, and is kept nowhere
        return definition.__qualname__


def is_users(frame: FrameType, task: str) -> bool:
    """A task that is installed lies among the libraries."""
    if frame.f_code.co_filename.startswith(OURS):
        return False
    package = task.partition(":")[0].partition(".")[0]
    in_package = frame.f_globals.get("__name__", "").partition(".")[0] == package
    return in_package or not frame.f_code.co_filename.startswith(LIBRARIES)


@contextmanager
def blaming(task: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise blamed(task, error) from None


def blamed(task: str, error: Exception) -> Exception:
    """`error` as it is, unless it came through the user's code."""
    if isinstance(error, SyntaxError) and error.filename:
        return TaskError(f"{place(error.filename, error.lineno)}: {error.msg}.")
    frames = [
        (frame.f_code.co_filename, line)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if is_users(frame, task)
    ]
    if not frames or isinstance(error, TaskError):
        return error
    kind = "" if isinstance(error, SwarmtagError) else f"{type(error).__name__}: "
    return TaskError(f"{place(*frames[-1])}: {kind}{error}")
