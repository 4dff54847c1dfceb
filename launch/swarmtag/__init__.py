"""Train, evaluate and fly teams of simulated quadrotors.

Each function does the work of the command of the same name, and its arguments are that command's
options. A mistake in them raises `InputError`.
"""

import importlib.util
import sys
from types import ModuleType

from swarmtag.api.boards import FleetResult, boards, flash, keys, rollback
from swarmtag.api.comparison import Comparison, compare
from swarmtag.api.doctor import Diagnosis, doctor
from swarmtag.api.evaluation import evaluate
from swarmtag.api.experiments import StudyResult, league, study
from swarmtag.api.exploits import Exploitability, exploit
from swarmtag.api.game import load_scenario, vector_env
from swarmtag.api.matches import agent, ground, match, sim
from swarmtag.api.operating import Confirmation, control
from swarmtag.api.recordings import Verification, load, replay
from swarmtag.api.results import Result, TeamResult
from swarmtag.api.swarms import Endpoint, SitlVehicle, Swarm, sitl
from swarmtag.api.tournaments import Standings, tournament
from swarmtag.api.training import ModelFile, TrainingRun, export, train
from swarmtag_core import __version__, columns
from swarmtag_core.errors import CheckError, InputError, RunError, SwarmtagError, SwarmtagWarning
from swarmtag_core.live.client import Client, ClientStep, Contact, ExternalVehicle
from swarmtag_sim import parallel_env

__all__ = [
    "CheckError",
    "Client",
    "ClientStep",
    "Comparison",
    "Confirmation",
    "Contact",
    "Diagnosis",
    "Endpoint",
    "Exploitability",
    "ExternalVehicle",
    "FleetResult",
    "InputError",
    "ModelFile",
    "Result",
    "RunError",
    "SitlVehicle",
    "Standings",
    "StudyResult",
    "Swarm",
    "SwarmtagError",
    "SwarmtagWarning",
    "TeamResult",
    "TrainingRun",
    "Verification",
    "__version__",
    "agent",
    "boards",
    "columns",
    "compare",
    "control",
    "doctor",
    "evaluate",
    "exploit",
    "export",
    "flash",
    "ground",
    "keys",
    "league",
    "load",
    "load_scenario",
    "match",
    "observation",
    "parallel_env",
    "replay",
    "rollback",
    "scenario",
    "sim",
    "sitl",
    "study",
    "tournament",
    "train",
    "vector_env",
]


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
