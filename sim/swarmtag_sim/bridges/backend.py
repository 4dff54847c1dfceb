"""Vehicles on the four-rotor JSBSim model, each flown by firmware."""

import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import wrap_angle
from swarmtag_sim.bridges.controller import Controller
from swarmtag_sim.bridges.sitl import Sitl

IDLE_ROUND = 0.004  # s of wall time, at least, while any firmware is not yet in lockstep
BOOT_SLICE = 0.1  # s that firmware runs between rounds of its preflight
EXTERNAL_SLICE = 0.02  # s for which a user's program may be kept from its autopilot


class FirmwareBackend[Bridge: (Sitl, Controller)](ABC):
    def __init__(self, bridges: Sequence[Bridge], period: float, tell: Callable[[str], None]):
        self.bridges: Sequence[Bridge] = bridges
        self.states = np.zeros((len(bridges), col.STATE_SIZE))
        self._period = period
        self._time = 0.0  # of the last decision step
        with ExitStack() as stack:
            for bridge in bridges:
                stack.enter_context(bridge)
            self._boot(tell)
            self._stack = stack.pop_all()
        self._look()

    @abstractmethod
    def _boot(self, tell: Callable[[str], None]) -> None: ...

    @abstractmethod
    def keep_pace(self, share: float) -> None: ...

    def advance(self, last_frames: Mapping[int, int]) -> None:
        self.keep_pace(1.0)
        self._time += self._period
        self._look()

    def blow(self, wind: np.ndarray) -> None:
        for bridge, (north, east) in zip(self.bridges, wind.tolist(), strict=True):
            bridge.vehicle.blow(north, east)

    def armable(self) -> list[bool]:
        return [bridge.armable for bridge in self.bridges]

    def speak(self, place: int) -> int | None:
        """Firmware speaks as it flies."""
        return None

    def line_up(self, starts: np.ndarray, episode: int) -> None:  # noqa: B027
        """An estimator would not survive being moved, so play begins where staging ended."""

    def close(self) -> None:
        self._stack.close()

    def _look(self) -> None:
        self.states[:] = [bridge.vehicle.look_ahead(self._period) for bridge in self.bridges]
        self.states[:, col.YAW] = wrap_angle(self.states[:, col.YAW])
        self.gps_errors = np.array([bridge.vehicle.gps_error for bridge in self.bridges])


class SitlBackend(FirmwareBackend[Sitl]):
    """Processes of one firmware, whose clocks run only as physics is stepped."""

    def _boot(self, tell: Callable[[str], None]) -> None:
        self._steps, self._step = 0, self.bridges[0].STEP
        is_external = any(bridge.instance.external for bridge in self.bridges)
        self._slice = round(EXTERNAL_SLICE / self._step) if is_external else sys.maxsize
        booting, total, title = self.bridges, len(self.bridges), self.bridges[0].title
        tell(f"Booting {total} x {title}")
        for bridge in booting:
            bridge.start()
            if attach := bridge.instance.attach:
                tell(f"Waiting for {bridge.name} to ask for physics on port {attach.physics}")
        while booting:
            began, before = time.monotonic(), len(booting)
            waiting = [bridge for bridge in booting if not bridge.in_lockstep]
            _step([bridge for bridge in booting if bridge.in_lockstep], BOOT_SLICE / self._step)
            for bridge in waiting:
                bridge.idle()
            booting = [bridge for bridge in booting if not bridge.boot()]
            if len(booting) * 4 // total < before * 4 // total or not booting:
                tell(f"{title}: {total - len(booting)} of {total} up, with parameters read back")
            if waiting:
                time.sleep(max(began + IDLE_ROUND - time.monotonic(), 0))

    def keep_pace(self, share: float) -> None:
        due = round((self._time + share * self._period) / self._step)
        while self._steps < due:
            steps = min(due - self._steps, self._slice)
            self._steps += steps
            for bridge in self.bridges:
                bridge.pass_in()
            for bridge in self.bridges:
                bridge.catch_up()
            _step(self.bridges, steps)
            for bridge in self.bridges:
                bridge.pass_out()


def _step(bridges: Sequence[Sitl], steps: float) -> None:
    """In turn, so that each firmware works while the others are served."""
    for step in [bridge.step for bridge in bridges] * round(steps):
        step()


class ControllerBackend(FirmwareBackend[Controller]):
    """Flight controllers, whose clocks run by themselves."""

    def _boot(self, tell: Callable[[str], None]) -> None:
        sys.setswitchinterval(0.001)  # or this thread could keep the others waiting for a step
        for controller in self.bridges:
            controller.connect()
            tell(f"{controller.name} is backed up in {controller.backup}")
        for controller in self.bridges:
            controller.start()

    def keep_pace(self, share: float) -> None:
        for controller in self.bridges:
            controller.check_alive()
