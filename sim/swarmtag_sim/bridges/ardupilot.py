"""ArduCopter on its JSON physics backend. It makes its own GPS, compass and barometer."""

import socket
import struct
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.firmware.ardupilot import EKF3, GROUND_TRUTH
from swarmtag_core.firmware.interface import Parameter
from swarmtag_core.frames import SITE, SITE_LATITUDE, SITE_LONGITUDE, from_fix, to_fix
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_core.mavlink import mav
from swarmtag_sim.bridges import preflight
from swarmtag_sim.bridges.kernel_filters import SET_TIMER_SLACK, deny_sockets, drop_odd, prctl
from swarmtag_sim.bridges.parameter_sync import Job
from swarmtag_sim.bridges.sitl import Sitl, is_readable, wait_at_most

LOOP_RATE = 200  # Hz, of physics, and of the control loop in a process of ours
# It will not arm with fewer than 1.8 frames a loop, and one that is attached loops at 400 Hz.
FRAMES_PER_STEP, FRAMES_PER_ATTACHED_STEP = 2, 4
SERVOS = struct.Struct("<HHI4H")  # magic, rate, frame, and the first four pulses in microseconds
MAGIC, FRAME_OFFSET = 18458, 4
UNUSED_SERIALS = (2, 5, 6, 7, 8)  # each would listen on TCP
STREAM_RATE = 4  # Hz, at which sim_vehicle.py's MAVProxy asks for every stream

NO_POSITION_SOURCE = [Parameter("EK3_SRC1_POSXY", 0)]  # 4.5 takes no origin while it has one
# It uses no GPS until it is sure of its gyros' biases, which at rest it learns from the compass.
QUICK_ALIGNMENT = [Parameter("EK3_YAW_M_NSE", 0.05)]  # rad, a tenth of the default

# From 4.6.3, no_time_sync makes ground truth the default estimate, and its home the origin for
# good. Ours start with another default. One that is attached is hurried by SIM_SPEEDUP instead.
REPLY = b'\n{"timestamp":%de-6,%b,"no_time_sync":1}\n'
ATTACHED_REPLY = b'\n{"timestamp":%de-6,%b}\n'
FLAT_OUT = Parameter("SIM_SPEEDUP", 100)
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


def write_readings(
    state: Sequence[float], force: Sequence[float], centre: Sequence[float]
) -> bytes:
    """`centre` is the arena's, in metres north and east of the firmware's home."""
    north, east, down, v_north, v_east, v_down, roll, pitch, yaw, p, q, r = state
    x, y, z = force
    return READINGS % (
        (north + centre[0]) * 1e4, (east + centre[1]) * 1e4, down * 1e4,
        v_north * 1e4, v_east * 1e4, v_down * 1e4, roll * 1e6, pitch * 1e6, yaw * 1e6,
        p * 1e6, q * 1e6, r * 1e6, x * 1e5, y * 1e5, z * 1e5,
    )  # fmt: skip


class ArduPilotSitl(Sitl):
    STEP = 1 / LOOP_RATE
    LOG_FOLDER = "logs"
    ID_OPTION = "--sysid {id}"
    TEMPORARY = (*NO_POSITION_SOURCE, *QUICK_ALIGNMENT)

    _due = 0  # the frame that it sends once it has had every reply

    def step(self) -> None:
        """A step's frames are answered at once, as the motors' signals change no oftener."""
        connection, vehicle, frame = self._socket, self.vehicle, -1
        while frame < self._due:  # it also repeats a frame for each second that it is kept waiting
            try:
                packet = connection.recv(128)
            except BlockingIOError:
                self._wait_on()
                continue
            except OSError:
                self._hung_up()
            if servos := read_servos(packet):
                frame, a, b, c, d = servos
            elif not packet:
                self._hung_up()
        vehicle.drive(a, b, c, d)
        vehicle.run()
        readings = write_readings(vehicle.state(), vehicle.specific_force(), self._centre)
        began = self.steps * (1_000_000 // LOOP_RATE)
        self.steps += 1
        try:
            for microseconds in self._frame_times:
                connection.send(self._reply % (began + microseconds, readings))
        except OSError:
            self._hung_up()
        self._due = frame + len(self._frame_times)

    def idle(self) -> None:
        if not is_readable(self._socket):
            self._check_alive()
            return
        if self._socket.type == socket.SOCK_DGRAM:
            self._socket.connect(self._socket.recvfrom(128, socket.MSG_PEEK)[1])
        wait_at_most(self._socket, 1)
        frames = FRAMES_PER_ATTACHED_STEP if self.instance.attach else FRAMES_PER_STEP
        self._reply = ATTACHED_REPLY if self.instance.attach else REPLY
        self._frame_times = [n * 1_000_000 // (LOOP_RATE * frames) for n in range(1, frames + 1)]
        self._centre = from_fix(SITE, *self._origin)
        self.in_lockstep = True

    def _align(self) -> Job[bool]:
        return preflight.meanwhile(self._sync, QUICK_ALIGNMENT, self._find_position())

    def _find_position(self) -> Job[bool]:
        sync = self._sync
        # In STABILIZE, where it starts, it would pass its checks with no position.
        guided = sync.requests.mode(sync.firmware, "commanded")
        yield from sync.ask(
            lambda: [] if sync.firmware.mode_of(sync.latest["HEARTBEAT"].custom_mode) else [guided]
        )
        if self.instance.attach:
            place = to_fix(self._origin, *self.vehicle.state()[col.POSITION])
            yield from preflight.check_home(sync, place)
        origin = SITE if sync.known["AHRS_EKF_TYPE"] == GROUND_TRUTH else self._origin
        sharing = preflight.share_origin(sync, origin)
        yield from preflight.meanwhile(sync, NO_POSITION_SOURCE, sharing)
        armable = yield from preflight.await_armable(sync, origin)
        if self.instance.external:
            streams = mav.MAVLink_request_data_stream_message(
                sync.vehicle, 1, mav.MAV_DATA_STREAM_ALL, STREAM_RATE, 1
            )
            self._relays[0].line.transport.write(streams.pack(mav.MAVLink(None, 255, 190)), None)
        return armable

    def _needed(self) -> list[Parameter]:
        needed = [Parameter("AHRS_EKF_TYPE", EKF3, needs_restart=True)]
        if self.instance.attach:
            needed.append(FLAT_OUT)
        if delay := round(self.vehicle.gps_delay * 1000):
            needed += [
                Parameter("SIM_GPS1_LAG_MS", delay, "SIM_GPS_LAG_MS"),
                Parameter("GPS1_DELAY_MS", delay, "GPS_DELAY_MS", needs_restart=True),
            ]
        return needed

    def _own(self) -> list[Parameter]:
        return [
            Parameter("MAV_SYSID", self.instance.vehicle, "SYSID_THISMAV"),
            Parameter("SCHED_LOOP_RATE", LOOP_RATE),
            Parameter("SIM_RATE_HZ", LOOP_RATE * FRAMES_PER_STEP),
            Parameter("LOG_BACKEND_TYPE", int(self._plan.firmware.keep_logs)),
            # Spare sensors and estimators would see the same thing at twice the cost.
            Parameter("SIM_IMU_COUNT", 1),
            Parameter("SIM_BARO_COUNT", 1),
            Parameter("EK3_IMU_MASK", 1),
            *(Parameter(f"SIM_MAG{n}_DEVID", 0) for n in range(2, 7)),
            Parameter("GPS_AUTO_CONFIG", 0),  # else it tries baud rates for six seconds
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

    def _listen(self, port: int) -> None:
        self._socket = self.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self._socket.bind((LOOPBACK, port))

    def _launch(self, values: Mapping[str, float]) -> None:
        process, choices = self._make_process(), self._plan.firmware
        defaults = process.home / "defaults.parm"
        defaults.write_text("".join(f"{name} {value:.9g}\n" for name, value in values.items()))
        command = [
            str(self._program),
            *("--model", f"JSON:{LOOPBACK}", "--defaults", defaults.name),
            *("--home", f"{SITE_LATITUDE},{SITE_LONGITUDE},0,0"),
            *(f"--serial{n}=uart:{line.path}" for n, line in enumerate(self._lines)),
            *(f"--serial{n}=none" for n in UNUSED_SERIALS),
        ]

        def start() -> None:
            # Its logging thread wakes each millisecond even with nothing to write, which in a
            # swarm costs a quarter of a core. So it may oversleep.
            if sys.platform == "linux" and not choices.keep_logs:
                prctl(SET_TIMER_SLACK, 20_000_000)  # ns
            if choices.open_ports:
                self._listen(0)
                port = self._socket.getsockname()[1]  # taken, so it opens none for the radio
                process.start([*command, f"--sim-port-out={port}", f"--rc-in-port={port}"])
                return
            try:
                deny_sockets()
            except OSError as error:
                raise InputError(
                    "ArduPilot opens a port to other machines, and cannot be kept from it here: "
                    f"{error}. Add --open-ports if this machine's network is trusted."
                ) from None
            ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
            self._socket = self.enter_context(ours)
            drop_odd(ours, FRAME_OFFSET)  # a step needs only the first of its two frames
            with theirs:
                process.start(command, stdin=theirs)

        with ThreadPoolExecutor(1) as thread:  # whose limits end with it
            thread.submit(start).result()
