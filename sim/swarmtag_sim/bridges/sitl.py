"""What both bridges share: a firmware process, its working folder, its links and its vehicle."""

import socket
import struct
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from swarmtag_core.errors import InputError, RunError
from swarmtag_core.firmware import BY_NAME
from swarmtag_core.firmware.interface import Parameter, with_chosen
from swarmtag_core.frames import Fix
from swarmtag_core.live.plan import Instance, Plan
from swarmtag_core.mavlink.transports import open_transport
from swarmtag_sim.bridges.parameter_sync import ParameterSync
from swarmtag_sim.bridges.relay import End, carry
from swarmtag_sim.bridges.terminal import Terminal
from swarmtag_sim.physics.quadrotor import Quadrotor

SILENCE = 60.0  # s of wall time after which firmware that is still running counts as hung
BOOT_PATIENCE = 120.0  # s of its own time, until its first heartbeat
LAST_LINES = 8


class Sitl(ExitStack, ABC):
    STEP: float  # s for each exchange
    PHYSICS_STEP: float
    LOG_FOLDER: str  # in its working folder

    _socket: socket.socket  # for physics

    def __init__(
        self, plan: Plan, instance: Instance, spawn: Sequence[float], origin: Fix, folder: Path
    ) -> None:
        super().__init__()
        self.vehicle = Quadrotor(plan.scenario, spawn, self.PHYSICS_STEP)
        self.steps = 0
        self.title = BY_NAME[instance.autopilot].title
        self.name = f"Vehicle {instance.vehicle}'s {self.title}"
        self._plan, self._instance, self._origin = plan, instance, origin
        self._folder = folder.resolve()
        self._log = self._folder / "logs" / f"firmware-{instance.vehicle}.log"
        self._program = Path(plan.firmware.programs[instance.autopilot])
        self._heard = (0, time.monotonic())  # a count of steps, and when it was first seen

    def start(self) -> None:
        plan, instance, firmware = self._plan, self._instance, BY_NAME[self._instance.autopilot]
        # PX4's scripts would stumble over a space in the name of the run's folder.
        self._home = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="swarmtag-")))
        if plan.firmware.keep_logs:
            kept = self._folder / "firmware" / f"vehicle-{instance.vehicle}"
            kept.mkdir(parents=True)
            (self._home / self.LOG_FOLDER).symlink_to(kept)
        lines = [self.enter_context(closing(Terminal())) for _ in range(2)]
        self._relays = [
            (End(line), End(self.enter_context(closing(open_transport(address)))))
            for line, address in zip(
                lines, (instance.far_end, plan.operator_end(instance)), strict=True
            )
        ]
        self._agent_line = lines[0]
        self._sync = ParameterSync(self._agent_line, instance.vehicle, firmware)
        ours = (*firmware.parameters(plan.scenario), *firmware.tuning(plan.scenario), *self._own())
        self._wanted = with_chosen(ours, plan.firmware.parameters.get(instance.autopilot, {}))
        values = {name: v for entry in self._wanted for name, v in entry.spellings.items()}
        self._launch(values, *(line.path for line in lines))

    def boot(self) -> bool:
        """Run for a moment on the ground. Returns whether every parameter has been read back."""
        self._idle()
        now, sync = self.steps * self.STEP, self._sync
        self._relays[1][0].read()
        if sync.heartbeat is None and not sync.meet(now):
            if now > BOOT_PATIENCE:
                raise RunError(f"{self.name} sends no heartbeat.{self._last_output()}")
            return False
        wrong = sync.settle(self._wanted, now)
        if wrong and sync.is_stuck(now):
            raise InputError(sync.explain(self.name, wrong[0], self._output()))
        return not wrong

    def pass_in(self) -> None:
        for line, user in self._relays:
            carry(user, line)

    def catch_up(self) -> None:
        """Wait until the firmware has read what was passed in, if stepping would not ensure it."""

    def pass_out(self) -> None:
        for line, user in self._relays:
            carry(line, user)

    @abstractmethod
    def step(self) -> None:
        """Take the motors' signals, fly one `STEP`, and send the sensors' readings."""

    @abstractmethod
    def _own(self) -> list[Parameter]:
        """The parameters that only a simulated autopilot needs."""

    @abstractmethod
    def _launch(self, values: Mapping[str, float], agent_line: str, operator_line: str) -> None: ...

    @abstractmethod
    def _idle(self) -> None:
        """Some steps, for firmware that may not be in lockstep yet."""

    def _spawn(self, command: list[str], **options: Any) -> None:
        self._log.parent.mkdir(exist_ok=True)
        with self._log.open("wb") as log:
            try:
                self.process = subprocess.Popen(
                    command, cwd=self._home, stdin=subprocess.DEVNULL, stdout=log, stderr=log,
                    **options,
                )  # fmt: skip
            except OSError as error:
                raise InputError(f"Cannot run {self._program}: {error.strerror}.") from None
        # Asked politely, either would wait for a clock that has stopped.
        self.callback(self.process.wait)
        self.callback(self.process.kill)

    def _check_alive(self) -> None:
        """For when the firmware is slow to answer."""
        if self.steps != self._heard[0]:
            self._heard = (self.steps, time.monotonic())
        status = self.process.poll()
        if status is None and time.monotonic() - self._heard[1] < SILENCE:
            return
        how = f"has not answered for {SILENCE:g} s"
        if status is not None:
            how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        if self.steps:
            raise RunError(f"{self.name} {how}.{self._last_output()}")
        raise InputError(
            f"{self._program} {how}, and never asked for physics. Is it a SITL build of "
            f"{self.title}?{self._last_output()}"
        )

    def _output(self) -> list[str]:
        return [line for line in self._log.read_text(errors="replace").splitlines() if line]

    def _last_output(self) -> str:
        lines = "".join(f"\n  {line}" for line in self._output()[-LAST_LINES:])
        return f" Its last output, from {self._log}:{lines}" if lines else ""


def wait_at_most(connection: socket.socket, seconds: int) -> None:
    """After which reading raises `BlockingIOError`. Python's own time-out costs a system call."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", seconds, 0))
