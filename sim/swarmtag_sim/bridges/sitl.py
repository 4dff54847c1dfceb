"""What both bridges share: a firmware process, its links and its vehicle.

The process is ours, or one that the user started and that the fleet file attaches.
"""

import select
import socket
import struct
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NoReturn

from swarmtag_core.errors import InputError, RunError
from swarmtag_core.firmware import BY_NAME
from swarmtag_core.firmware.interface import Parameter
from swarmtag_core.frames import Fix
from swarmtag_core.live.plan import LOOPBACK, Instance, Plan
from swarmtag_core.mavlink.transports import Transport, open_transport
from swarmtag_sim.bridges import preflight
from swarmtag_sim.bridges.firmware_process import FirmwareProcess
from swarmtag_sim.bridges.parameter_sync import Job, ParameterSync
from swarmtag_sim.bridges.relay import Relay
from swarmtag_sim.bridges.terminal import Terminal
from swarmtag_sim.bridges.vehicle import make_vehicle

SILENCE = 60.0  # s of wall time after which our firmware, if it is still running, counts as hung
BOOT_PATIENCE = 120.0  # s of its own time, until its first heartbeat


class Sitl(ExitStack, ABC):
    STEP: float  # s, of physics
    LOG_FOLDER: str  # in its working folder
    ID_OPTION: str  # how a user gives it a system id, with {id} or the {instance} below that
    TEMPORARY: Sequence[Parameter] = ()  # those that `_align` changes and puts back

    _socket: socket.socket  # for physics
    _process: FirmwareProcess | None = None

    def __init__(
        self,
        plan: Plan,
        instance: Instance,
        spawn: Sequence[float],
        origin: Fix,
        folder: Path,
        on_wait: Callable[[], object] = lambda: None,
    ) -> None:
        super().__init__()
        self.vehicle = make_vehicle(plan, instance, spawn, self.STEP)
        self.instance, self.steps = instance, 0
        self.in_lockstep = False  # whether `step` may be called
        self._on_wait = on_wait  # each second that it does not answer
        self._firmware = BY_NAME[instance.autopilot]
        self.title = self._firmware.title
        self.name = f"Vehicle {instance.vehicle}'s {self.title}"
        self._plan, self._origin, self._folder = plan, origin, folder.resolve()
        self._heard = (0, time.monotonic())  # a count of steps, and when it was first seen
        self._closing_by = float("inf")

    @property
    def armable(self) -> bool:
        return self._relays[-1].armable

    def start(self) -> None:
        plan, instance = self._plan, self.instance
        users = [self._open(address) for address in (instance.far_end, plan.operator_end(instance))]
        if attach := instance.attach:
            self._wanted = preflight.wanted_parameters(plan, instance, self._needed())
            self._relays = [Relay(self._open(attach.mavlink), users)]
            try:
                self._listen(attach.physics)
            except OSError as error:
                raise InputError(
                    f"Cannot listen for {self.name} on {LOOPBACK}:{attach.physics}: "
                    f"{error.strerror}. End what holds it, or change `physics` in the fleet file."
                ) from None
        else:
            self._wanted = preflight.wanted_parameters(plan, instance, self._needed() + self._own())
            self._lines = [self.enter_context(closing(Terminal())) for _ in users]
            self._relays = [Relay(*pair) for pair in zip(self._lines, zip(users), strict=True)]
            self._launch({name: v for entry in self._wanted for name, v in entry.spellings.items()})
        self._sync = ParameterSync(
            self._relays[-1].line.transport, instance.vehicle, self._firmware, self.name,
            lambda: self.steps * self.STEP, self._process.output if self._process else tuple,
        )  # fmt: skip
        self._booting = self._preflight()

    def boot(self) -> bool:
        """Go on with its preflight, as its clock has run on. Returns whether that is over."""
        for relay in self._relays[:-1]:
            for _ in relay.line.transport.read():
                pass
        return next(self._booting, True) is not None

    def pass_in(self) -> None:
        for relay in self._relays:
            relay.pass_in()

    def catch_up(self) -> None:
        """Wait until the firmware has read what was passed in, if stepping would not ensure it."""

    def pass_out(self) -> None:
        for relay in self._relays:
            relay.pass_out()

    @abstractmethod
    def step(self) -> None:
        """Take the motors' signals, fly one `STEP`, and send the sensors' readings."""

    @abstractmethod
    def idle(self) -> None:
        """What takes the place of `step` until it is `in_lockstep`. It does not wait."""

    @abstractmethod
    def _needed(self) -> list[Parameter]:
        """The parameters that any simulated autopilot needs."""

    @abstractmethod
    def _own(self) -> list[Parameter]:
        """Those that only a process of ours is given."""

    @abstractmethod
    def _launch(self, values: Mapping[str, float]) -> None: ...

    @abstractmethod
    def _listen(self, port: int) -> None:
        """For physics, on loopback."""

    @abstractmethod
    def _align(self) -> Job[bool]:
        """Bring its estimator up in the arena's frame. Returns whether it can arm."""

    def _preflight(self) -> Job[None]:
        sync, attach = self._sync, self.instance.attach
        while attach and not self.in_lockstep:  # its clock is ours, and may run while it is stopped
            yield
        if not (heartbeat := (yield from sync.meet(BOOT_PATIENCE))):
            if attach:
                raise InputError(
                    f"{self.name} takes physics, but sends no heartbeat at {attach.mavlink}. "
                    "Check `mavlink` in the fleet file, and that nothing else uses that link."
                )
            self._fail("sends no heartbeat")
        if attach:
            option = self.ID_OPTION.format(id=sync.vehicle, instance=sync.vehicle - 1)
            preflight.check_identity(sync, heartbeat, f"Restart it with {option}")
            backup = self._folder / f"vehicle-{sync.vehicle}.params"
            before = yield from preflight.borrow(sync, [*self._wanted, *self.TEMPORARY], backup)
            self.callback(self._restore, before, backup)
        yield from sync.settle(self._wanted)
        self._relays[-1].armable = yield from self._align()

    def _restore(self, before: list[Parameter], backup: Path) -> None:
        self._closing_by = time.monotonic() + preflight.RESTORE_PATIENCE

        def wait() -> bool:
            with suppress(RunError):
                self.step()
                return time.monotonic() < self._closing_by
            return False

        preflight.restore(self._sync, before, backup, wait)

    def _open(self, address: str) -> Transport:
        return self.enter_context(closing(open_transport(address)))

    def _make_process(self, litter: Sequence[str] = ()) -> FirmwareProcess:
        vehicle = self.instance.vehicle
        log = self._folder / "logs" / f"firmware-{vehicle}.log"
        self._process = process = self.enter_context(closing(FirmwareProcess(log, litter)))
        if self._plan.firmware.keep_logs:
            kept = self._folder / "firmware" / f"vehicle-{vehicle}"
            kept.mkdir(parents=True, exist_ok=True)
            (process.home / self.LOG_FOLDER).symlink_to(kept)
        return process

    @property
    def _program(self) -> Path:
        return Path(self._plan.firmware.programs[self.instance.autopilot])

    def _check_alive(self) -> None:
        """For when it is slow to answer. One that is attached may be stopped in a debugger."""
        if self.steps != self._heard[0]:
            self._heard = (self.steps, time.monotonic())
        if not self._process:
            self.pass_out()  # ArduPilot may wait for a TCP client, and reading is what connects
            if time.monotonic() > self._closing_by:
                self._fail("does not answer")
        elif ending := self._process.ending():
            self._fail(ending)
        elif time.monotonic() - self._heard[1] > SILENCE:
            self._fail(f"has not answered for {SILENCE:g} s")

    def _wait_on(self) -> None:
        self._check_alive()
        self._on_wait()

    def _hung_up(self) -> NoReturn:
        ending = self._process and self._process.ending(5)
        self._fail(ending or "has ended or rebooted")

    def _fail(self, how: str) -> NoReturn:
        output = self._process.last_output() if self._process else ""
        if self.steps or not self._process:
            raise RunError(f"{self.name} {how}.{output}")
        raise InputError(
            f"{self._program} {how}, and never asked for physics. Is it a SITL build of "
            f"{self.title}?{output}"
        )


def is_readable(connection: socket.socket) -> bool:
    poller = select.poll()  # a large swarm has more files open than `select` can name
    poller.register(connection, select.POLLIN)
    return bool(poller.poll(0))


def wait_at_most(connection: socket.socket, seconds: int) -> None:
    """After which reading raises `BlockingIOError`. Python's own time-out costs a system call."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", seconds, 0))
