"""Finds the user's own code, named as `module:name`."""

import importlib
import re
import sys
from pathlib import Path
from typing import Any

from swarmtag_core.errors import InputError, suggest


def is_plugin(source: str) -> bool:
    return re.fullmatch(r"\w[\w.]*:\w+", source) is not None


def is_bare_name(source: str) -> bool:
    """Such as an algorithm's or a shipped policy's: neither a path nor a plug-in."""
    return re.fullmatch(r"[\w-]+", source) is not None


def load_plugin(source: str, base: type | None = None) -> Any:
    """A function, or with `base` a subclass of it, installed or in the working folder."""
    if not is_plugin(source):
        raise InputError(f"'{source}' is not of the form module:name.")
    module_name, name = source.split(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        raise InputError(f"{source}: {error}. Install it, or run from its folder.") from None
    offered = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in offered:
        raise InputError(f"{module_name} has no '{name}'. {suggest(name, offered)}")
    found = offered[name]
    if base and not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{source} must be a subclass of {base.__module__}.{base.__name__}.")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise InputError(f"{source} must define {', '.join(missing)}.")
    return found
