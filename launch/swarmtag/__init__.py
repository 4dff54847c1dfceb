"""Train, evaluate and fly teams of simulated quadrotors."""

import importlib.util
import sys
from types import ModuleType

from swarmtag_core import __version__, columns

__all__ = ["__version__", "columns", "observation", "scenario"]


def _export_module(name: str) -> ModuleType:
    """A module of the shared base, as `swarmtag.<its last name>`. It loads on first use."""
    if name not in sys.modules:
        spec = importlib.util.find_spec(name)
        assert spec and spec.loader
        spec.loader = importlib.util.LazyLoader(spec.loader)
        sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules[name])
    sys.modules[f"{__name__}.{name.rpartition('.')[2]}"] = sys.modules[name]
    return sys.modules[name]


_export_module(columns.__name__)
observation = _export_module("swarmtag_core.game.observation")
scenario = _export_module("swarmtag_core.game.scenario")
