"""A PX4 flight controller in HITL. Sensors, agent and operator share its one serial line."""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from swarmtag_core.errors import InputError, RunError
from swarmtag_core.firmware import parameters
from swarmtag_core.firmware.interface import Parameter, with_chosen
from swarmtag_core.firmware.px4 import Px4
from swarmtag_core.frames import Fix
from swarmtag_core.live.plan import Instance, Plan
from swarmtag_core.mavlink import AUTOPILOT_COMPONENT, mav
from swarmtag_core.mavlink.transports import open_transport
from swarmtag_core.storage.files import write_whole
from swarmtag_sim.bridges.parameter_sync import ParameterSync
from swarmtag_sim.bridges.px4_sensors import MOTORS_ID, RATE, Sensors, read_motors
from swarmtag_sim.bridges.relay import End, carry
from swarmtag_sim.physics.quadrotor import Quadrotor

PX4 = Px4()
SILENCE = 10.0  # s after which it counts as unplugged
RESTORE_PATIENCE = 3.0  # s; the launcher kills a simulator that takes 5 to end
LONGEST_STALL = RATE // 5  # steps of physics that are made up for


class Controller(ExitStack):
    """It keeps its own time, so a thread feeds it by the wall clock."""

    def __init__(
        self, plan: Plan, instance: Instance, spawn: Sequence[float], origin: Fix, folder: Path
    ) -> None:
        super().__init__()
        self.vehicle = Quadrotor(plan.scenario, spawn, 1 / RATE)
        self.backup = folder / f"vehicle-{instance.vehicle}.params"
        self.name = f"The flight controller at {instance.controller}"
        self._plan, self._instance = plan, instance
        self._sensors = Sensors(self.vehicle, instance.vehicle, origin)
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._feed, daemon=True)

    def connect(self) -> None:
        """Check it, back its parameters up, and only then fit it to the airframe."""
        plan, instance = self._plan, self._instance
        self._line, *self._users = (
            End(self.enter_context(closing(open_transport(address))))
            for address in (
                instance.controller or "",
                instance.far_end,
                plan.operator_end(instance),
            )
        )
        sync = ParameterSync(self._line.transport, instance.vehicle, PX4)
        self._check(sync)
        if not _wait(sync.download, sync.is_stuck):
            raise RunError(f"{self.name} did not give all of its parameters, so none was changed.")
        write_whole(self.backup, format_backup(instance.vehicle, sync.known).encode())

        ours = [*PX4.parameters(plan.scenario), *PX4.tuning(plan.scenario)]
        wanted = with_chosen(ours, plan.firmware.parameters.get(PX4.name, {}))
        before = [Parameter(p.name, sync.known[p.name]) for p in wanted if p.name in sync.known]
        self.callback(self._restore, before)
        if not _wait(lambda now: not sync.settle(wanted, now), sync.is_stuck):
            wrong = parameters.unsettled(wanted, sync.known)[0]
            raise InputError(sync.explain(self.name, wrong))

    def start(self) -> None:
        self._heard_at = time.monotonic()
        self._thread.start()
        self.callback(self._thread.join)
        self.callback(self._stopping.set)

    def check_alive(self) -> None:
        if time.monotonic() - self._heard_at > SILENCE:
            raise RunError(f"{self.name} has been silent for {SILENCE:g} s.")

    def _check(self, sync: ParameterSync) -> None:
        deadline = time.monotonic() + SILENCE
        if not _wait(sync.meet, lambda now: now > deadline):
            raise InputError(
                f"{self.name} sends no heartbeat. Check the cable and the baud rate, and close "
                "any other ground station that has the port."
            )
        heartbeat, vehicle = sync.heartbeat, self._instance.vehicle
        if heartbeat.autopilot != PX4.autopilot_type:
            raise InputError(f"{self.name} does not run PX4. No other firmware has HITL.")
        # In HITL, PX4 starts no driver for its motors. Outside it, nothing may be fed or set.
        if not heartbeat.base_mode & mav.MAV_MODE_FLAG_HIL_ENABLED:
            raise InputError(
                f"{self.name} is not in HITL. Give it the airframe 'HIL Quadcopter X' "
                "(SYS_AUTOSTART 1001), and restart it."
            )
        if heartbeat.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED:
            raise InputError(f"{self.name} is still armed. Restart it.")
        if heartbeat.get_srcSystem() != vehicle:
            raise InputError(
                f"{self.name} has the system id {heartbeat.get_srcSystem()}, but the fleet calls "
                f"it {vehicle}. Change its MAV_SYS_ID, or its id in the fleet file."
            )

    def _restore(self, before: list[Parameter]) -> None:
        sync = ParameterSync(self._line.transport, self._instance.vehicle, PX4)
        deadline = time.monotonic() + RESTORE_PATIENCE
        if not _wait(lambda now: not sync.settle(before, now), lambda now: now > deadline):
            print(f"{self.name} did not take its parameters back. Load {self.backup} into it.")

    def _feed(self) -> None:
        began, steps, readings = time.monotonic(), 0, 0
        while not self._stopping.wait(began + (steps + 1) / RATE - time.monotonic()):
            frames = self._line.read()
            for frame in frames:
                self._heard_at = time.monotonic()
                if frame.message_id == MOTORS_ID:
                    self.vehicle.drive(*read_motors(frame.data))
            # It stamps a reading as it arrives, so after a stall only the newest is of use.
            due = max(int((time.monotonic() - began) * RATE) - steps, 1)
            for _ in range(min(due, LONGEST_STALL)):
                self.vehicle.run()
            steps, readings = steps + due, readings + 1
            self._line.transport.write(self._sensors.read(readings), None)
            for user in self._users:
                user.write(frames)
                carry(user, self._line)


def format_backup(vehicle: int, known: parameters.Known) -> str:
    """As QGroundControl writes and loads them: system, component, name, value and type."""
    rows = (
        f"{vehicle}\t{AUTOPILOT_COMPONENT}\t{name}\t{value!r}\t{PX4.encode_parameter(value)[1]}\n"
        for name, value in sorted(known.items())
    )
    return "# Parameters before swarmtag changed any\n# Stack: PX4 Pro\n" + "".join(rows)


def _wait(is_done: Callable[[float], bool], give_up: Callable[[float], bool]) -> bool:
    while not is_done(now := time.monotonic()):
        if give_up(now):
            return False
        time.sleep(0.005)
    return True
