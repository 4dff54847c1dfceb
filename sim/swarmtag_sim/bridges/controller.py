"""A PX4 flight controller in HITL. Sensors, agent and operator share its one serial line."""

import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from swarmtag_core.errors import InputError, RunError
from swarmtag_core.firmware.interface import Parameter
from swarmtag_core.frames import Fix
from swarmtag_core.live.plan import Instance, Plan
from swarmtag_core.mavlink.transports import open_transport
from swarmtag_sim.bridges import hitl_checks, preflight
from swarmtag_sim.bridges.hitl_checks import POLL, SILENCE, finish
from swarmtag_sim.bridges.px4_sensors import MOTORS_ID, RATE, Px4Sensors, read_motors
from swarmtag_sim.bridges.relay import Relay
from swarmtag_sim.bridges.vehicle import make_vehicle

LONGEST_STALL = RATE // 5  # steps of physics that are made up for
LEVEL = [Parameter(f"SENS_BOARD_{axis}_OFF", 0.0) for axis in "XYZ"]  # as simulated sensors are


class Controller(ExitStack):
    """It keeps its own time, so a thread feeds it by the wall clock."""

    def __init__(
        self, plan: Plan, instance: Instance, spawn: Sequence[float], origin: Fix, folder: Path
    ) -> None:
        super().__init__()
        self.vehicle = make_vehicle(plan, instance, spawn, 1 / RATE)
        self.backup = folder / f"vehicle-{instance.vehicle}.params"
        self.name = hitl_checks.name_of(instance.controller or "")
        self._plan, self._instance, self._origin = plan, instance, origin
        self._sensors = Px4Sensors(self.vehicle, instance.vehicle, origin)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._feed, daemon=True)

    @property
    def armable(self) -> bool:
        return self._relay.armable

    def connect(self) -> None:
        """Check it, back its parameters up, and only then fit it to the airframe."""
        plan, instance, address = self._plan, self._instance, self._instance.controller or ""
        line, *users = (
            self.enter_context(closing(open_transport(end)))
            for end in (address, instance.far_end, plan.operator_end(instance))
        )
        self._relay = Relay(line, users)
        self._sync = sync = hitl_checks.greet(line, address, instance.vehicle)
        wanted = preflight.wanted_parameters(plan, instance, LEVEL)
        if wrong := [found for found in hitl_checks.examine(sync, address, wanted) if not found.ok]:
            lines = "".join(f"\n  {finding.found}. {finding.mend}" for finding in wrong)
            raise InputError(f"{self.name} is not fit for HITL:{lines}")
        self.callback(self._restore, finish(preflight.borrow(sync, wanted, self.backup)))
        finish(sync.settle(wanted))

    def start(self) -> None:
        self._heard_at = time.monotonic()
        self._thread.start()
        self.callback(self._thread.join)
        self.callback(self._stopping.set)

    def check_alive(self) -> None:
        if time.monotonic() - self._heard_at > SILENCE:
            raise RunError(f"{self.name} has been silent for {SILENCE:g} s.")

    def _restore(self, before: list[Parameter]) -> None:
        deadline = time.monotonic() + preflight.RESTORE_PATIENCE

        def wait() -> bool:
            time.sleep(POLL)
            return time.monotonic() < deadline

        preflight.restore(self._sync, before, self.backup, wait)

    def _feed(self) -> None:
        began, steps, readings, relay = time.monotonic(), 0, 0, self._relay
        requests = (
            self._sync.requests.set_origin(self._origin),
            preflight.status_request(self._sync),
        )
        is_up = False
        while not self._stopping.wait(began + (steps + 1) / RATE - time.monotonic()):
            for frame in relay.pass_out():
                self._heard_at = time.monotonic()
                if frame.message_id == MOTORS_ID:
                    self.vehicle.drive(*read_motors(frame.data))
            # It stamps a reading as it arrives, so after a stall only the newest is of use.
            due = max(int((time.monotonic() - began) * RATE) - steps, 1)
            for _ in range(min(due, LONGEST_STALL)):
                self.vehicle.run()
            steps, readings = steps + due, readings + 1
            relay.line.transport.write(self._sensors.read(readings), None)
            relay.pass_in()
            is_up = is_up or relay.armable
            if not is_up and not readings % RATE:  # its estimator hears only while it is fed
                self._sync.link.send(requests)
