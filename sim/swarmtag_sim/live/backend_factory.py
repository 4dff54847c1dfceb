"""Chooses the backend for each instance."""

import resource
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np

from swarmtag_core.frames import Fix
from swarmtag_core.live.plan import Instance, Plan
from swarmtag_sim.bridges.ardupilot import ArduPilotSitl
from swarmtag_sim.bridges.backend import ControllerBackend, SitlBackend
from swarmtag_sim.bridges.controller import Controller
from swarmtag_sim.bridges.px4 import Px4Sitl
from swarmtag_sim.builtin.backend import BuiltinBackend
from swarmtag_sim.live.backend import Backend


def group_instances(instances: Sequence[Instance]) -> list[list[int]]:
    """The indices of those that share each backend. Flight controllers, which cannot be kept
    waiting, come last."""
    kinds = [(instance.controller is not None, instance.autopilot) for instance in instances]
    return [[i for i, own in enumerate(kinds) if own == kind] for kind in sorted(set(kinds))]


def open_backends(
    stack: ExitStack,
    plan: Plan,
    spawns: np.ndarray,
    origin: Fix,
    folder: Path,
    tell: Callable[[str], None],
    on_wait: Callable[[], object] = lambda: None,
) -> list[tuple[Backend, list[int]]]:
    """Every backend of the plan, each with the indices of its instances. `stack` closes them."""
    _allow_files(16 * len(plan.instances) + 256)
    backends = []
    for indices in group_instances(plan.instances):
        instances = [plan.instances[i] for i in indices]
        backend = make_backend(plan, instances, spawns[indices], origin, folder, tell, on_wait)
        stack.callback(backend.close)
        backends.append((backend, indices))
    return backends


def make_backend(
    plan: Plan,
    instances: Sequence[Instance],
    spawns: np.ndarray,
    origin: Fix,
    folder: Path,
    tell: Callable[[str], None],
    on_wait: Callable[[], object] = lambda: None,
) -> Backend:
    """Firmware keeps its logs in `folder`, and `tell` is given its progress as it boots.
    `on_wait` is called each second for which firmware holds a step up."""
    if instances[0].autopilot == "builtin":
        return BuiltinBackend(plan, instances, spawns, origin)
    places = [
        (plan, instance, spawn, origin, folder)
        for instance, spawn in zip(instances, spawns, strict=True)
    ]
    period = plan.scenario.clock.period
    if instances[0].controller:
        return ControllerBackend([Controller(*place) for place in places], period, tell)
    bridge = ArduPilotSitl if instances[0].autopilot == "ardupilot" else Px4Sitl
    return SitlBackend([bridge(*place, on_wait) for place in places], period, tell)


def _allow_files(count: int) -> None:
    """The usual limit, of 1,024 on Linux and 256 on macOS, is too low for a large swarm."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, count), hard))
