"""Finds the user's own code, named as `module:name`."""

import importlib
import inspect
import re
import sys
from pathlib import Path
from typing import Any

from swarmtag_core.errors import InputError, suggest

GIVEN: dict[str, Any] = {}  # plug-ins that no import finds


def plugin_name(plugin: Any) -> Any:
    """The `module:name` of a class or function. Anything else stays as it is."""
    if not (inspect.isclass(plugin) or inspect.isfunction(plugin)):
        return plugin
    name = re.sub(r"\W+", "_", plugin.__qualname__)
    source = f"{plugin.__module__}:{name}"
    GIVEN.pop(source, None)
    if getattr(sys.modules.get(plugin.__module__), name, None) is not plugin:
        GIVEN[source] = plugin
    return source


def is_plugin(source: str) -> bool:
    return re.fullmatch(r"\w[\w.]*:\w+", source) is not None


def is_bare_name(source: str) -> bool:
    """Such as an algorithm's or a shipped policy's: neither a path nor a plug-in."""
    return re.fullmatch(r"[\w-]+", source) is not None


def load_plugin(source: str, base: type | None = None) -> Any:
    """A function, or with `base` a subclass of it, installed or in the working folder."""
    found = GIVEN.get(source) or _import(source)
    if base and not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(f"{source} must be a subclass of {base.__module__}.{base.__name__}.")
    if missing := sorted(getattr(found, "__abstractmethods__", ())):
        raise InputError(f"{source} must define {', '.join(missing)}.")
    return found


def _import(source: str) -> Any:
    if not is_plugin(source):
        raise InputError(f"'{source}' is not of the form module:name.")
    module_name, name = source.split(":")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if error.name == module_name and module_name.endswith(".py"):
            raise InputError(f"{source}: leave out '.py', which is no part of its name.") from None
        raise InputError(f"{source}: {error}. Install it, or run from its folder.") from None
    offered = {key: value for key, value in vars(module).items() if callable(value)}
    if name not in offered:
        raise InputError(f"{module_name} has no '{name}'. {suggest(name, offered)}")
    return offered[name]
