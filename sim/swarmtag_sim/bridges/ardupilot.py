"""ArduCopter on its JSON physics backend. It makes its own GPS, compass and barometer."""

import ctypes
import socket
import struct
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext

from swarmtag_core.errors import InputError
from swarmtag_core.firmware.interface import Parameter
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_sim.bridges import private_network
from swarmtag_sim.bridges.sitl import Sitl, wait_at_most

LOOP_RATE = 200  # Hz
FRAMES_PER_LOOP = 2  # it will not arm with fewer than 1.8
FRAME_RATE = LOOP_RATE * FRAMES_PER_LOOP
SERVOS = struct.Struct("<HHI4H")  # magic, rate, frame, and the first four pulses in microseconds
MAGIC = 18458
SET_TIMER_SLACK = 29  # of prctl
UNUSED_SERIALS = (2, 5, 6, 7, 8)  # each would listen on TCP
REPLY = b'\n{"timestamp":%de-6,%b,"no_time_sync":1}\n'
# Whole numbers with an exponent are quicker to write as decimals.
READINGS = (
    b'"position":[%de-4,%de-4,%de-4],"velocity":[%de-4,%de-4,%de-4],'
    b'"attitude":[%de-6,%de-6,%de-6],'
    b'"imu":{"gyro":[%de-6,%de-6,%de-6],"accel_body":[%de-5,%de-5,%de-5]}'
)


def read_servos(packet: bytes) -> tuple[int, float, float, float, float] | None:
    """The frame's number and the motors' signals, from 0 to 1."""
    if len(packet) < SERVOS.size:
        return None
    magic, _, frame, a, b, c, d = SERVOS.unpack_from(packet)
    if magic != MAGIC:
        return None
    if a < 1000 or b < 1000 or c < 1000 or d < 1000:  # no pulses yet
        return frame, 0.0, 0.0, 0.0, 0.0
    return frame, a / 1000 - 1, b / 1000 - 1, c / 1000 - 1, d / 1000 - 1


def write_readings(state: Sequence[float], force: Sequence[float]) -> bytes:
    north, east, down, v_north, v_east, v_down, roll, pitch, yaw, p, q, r = state
    x, y, z = force
    return READINGS % (
        north * 1e4, east * 1e4, down * 1e4, v_north * 1e4, v_east * 1e4,
        v_down * 1e4, roll * 1e6, pitch * 1e6, yaw * 1e6, p * 1e6, q * 1e6, r * 1e6,
        x * 1e5, y * 1e5, z * 1e5,
    )  # fmt: skip


class ArduPilotSitl(Sitl):
    STEP, PHYSICS_STEP = 1 / FRAME_RATE, 1 / LOOP_RATE
    LOG_FOLDER = "logs"

    _frame = -1

    def step(self) -> None:
        # It sends a frame again each second for as long as it is kept waiting.
        while not (servos := read_servos(self._receive())) or servos[0] == self._frame:
            pass
        self._frame, a, b, c, d = servos
        if not self.steps % FRAMES_PER_LOOP:  # the motors' signals change no oftener
            vehicle = self.vehicle
            vehicle.drive(a, b, c, d)
            vehicle.run()
            self._readings = write_readings(vehicle.state(), vehicle.specific_force())
        self.steps += 1
        try:
            self._socket.send(REPLY % (self.steps * (1_000_000 // FRAME_RATE), self._readings))
        except ConnectionRefusedError:
            self._check_alive()

    def _receive(self) -> bytes:
        try:
            if self.steps:
                return self._socket.recv(128)
            packet, sender = self._socket.recvfrom(128)
            self._socket.connect(sender)
        except OSError:
            self._check_alive()
            return b""
        return packet

    def _idle(self) -> None:
        for _ in range(FRAME_RATE // 10):
            self.step()

    def _own(self) -> list[Parameter]:
        return [
            Parameter("MAV_SYSID", self._instance.vehicle, "SYSID_THISMAV"),
            Parameter("SCHED_LOOP_RATE", LOOP_RATE),
            Parameter("SIM_RATE_HZ", FRAME_RATE),
            Parameter("LOG_BACKEND_TYPE", int(self._plan.firmware.keep_logs)),
            # Spare sensors and estimators would see the same thing at twice the cost.
            Parameter("SIM_IMU_COUNT", 1),
            Parameter("SIM_BARO_COUNT", 1),
            Parameter("EK3_IMU_MASK", 1),
            *(Parameter(f"SIM_MAG{n}_DEVID", 0) for n in range(2, 7)),
            Parameter("TERRAIN_ENABLE", 0),
            Parameter("SIM_TERRAIN", 0),
            # The simulated compass has these offsets, and one that has none counts as uncalibrated.
            Parameter("COMPASS_OFS_X", 5.0),
            Parameter("COMPASS_OFS_Y", 13.0),
            Parameter("COMPASS_OFS_Z", -18.0),
            *(
                Parameter(f"INS_ACC2{kind}_{axis}", 0.0)
                for kind in ("OFFS", "SCAL")
                for axis in "XYZ"
            ),
        ]

    def _launch(self, values: Mapping[str, float], agent_line: str, operator_line: str) -> None:
        defaults = self._home / "defaults.parm"
        defaults.write_text("".join(f"{name} {value:.9g}\n" for name, value in values.items()))
        origin = self._origin
        command = [
            str(self._program),
            *("--model", f"JSON:{LOOPBACK}", "--defaults", defaults.name),
            *(
                "--home",
                f"{origin.latitude / 1e7},{origin.longitude / 1e7},{origin.altitude / 1e3},0",
            ),
            *("--serial0", f"uart:{agent_line}", "--serial1", f"uart:{operator_line}"),
            *(word for n in UNUSED_SERIALS for word in (f"--serial{n}", "none")),
        ]
        choices = self._plan.firmware
        with nullcontext() if choices.keep_logs or sys.platform != "linux" else _drowsy():
            if choices.open_ports:
                self._socket = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
                self._socket.bind((LOOPBACK, 0))
                self._spawn(command + _ports(self._socket.getsockname()[1]))
            else:
                self._socket = self.enter_context(self._spawn_privately(command))
        wait_at_most(self._socket, 1)

    def _spawn_privately(self, command: list[str]) -> socket.socket:
        ours, theirs = socket.socketpair()
        with ours:
            with theirs:
                command = private_network.wrap(command + _ports(private_network.PORT), theirs)
                self._spawn(command, pass_fds=[theirs.fileno()])
            try:
                return private_network.receive(ours)
            except OSError as error:
                raise InputError(
                    "ArduPilot opens a port to other machines, so it is run in a network namespace "
                    f"of its own, but none can be made here: {error}. Allow unprivileged user "
                    "namespaces, or add --open-ports if this machine's network is trusted."
                ) from None


@contextmanager
def _drowsy() -> Iterator[None]:
    """Processes that start meanwhile may oversleep. ArduPilot's logging thread wakes each
    millisecond even with nothing to write, which in a swarm costs a quarter of a core."""
    prctl = ctypes.CDLL(None).prctl
    prctl(SET_TIMER_SLACK, ctypes.c_ulong(20_000_000))  # ns
    try:
        yield
    finally:
        prctl(SET_TIMER_SLACK, ctypes.c_ulong(0))


def _ports(physics: int) -> list[str]:
    """Its port for radio input is one that is taken, so that it opens none."""
    return ["--sim-port-out", str(physics), "--rc-in-port", str(physics)]
