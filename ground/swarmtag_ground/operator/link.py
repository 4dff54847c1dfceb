"""A thread that listens to autopilots, sets Hold or Land mode, and forwards their MAVLink.

It calls on an autopilot only once there is a reason, so a healthy match pays nothing for it.
"""

import contextlib
import itertools
import math
import select
import socket
import threading
import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from swarmtag_core.errors import InputError
from swarmtag_core.firmware import FIRMWARES
from swarmtag_core.firmware.interface import Firmware, Mode
from swarmtag_core.live.plan import Plan
from swarmtag_core.mavlink import AUTOPILOT_COMPONENT, Message, mav
from swarmtag_core.mavlink.framing import pack_frame, split_frames
from swarmtag_core.mavlink.requests import Requests
from swarmtag_core.mavlink.transports import open_transport
from swarmtag_core.polling import CHUNK
from swarmtag_ground.control.vehicle_monitor import Heartbeat

if TYPE_CHECKING:
    from swarmtag_ground.operator.sdk import Sdk

SYSTEM = 255
COMPONENT = mav.MAV_COMP_ID_USER1  # QGroundControl and MAVProxy have their own, on this system
WAKE, RETRY, STALE = 0.1, 1.0, 10.0  # s of wall time
FORWARDED_STREAMS = {  # Hz
    mav.MAVLINK_MSG_ID_ATTITUDE: 5,
    mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 5,
    mav.MAVLINK_MSG_ID_GPS_RAW_INT: 1,
}


class OperatorLink:
    """The match replaces `wanted_modes` and reads `heartbeats`. Neither is changed in place."""

    def __init__(self, plan: Plan) -> None:
        self.wanted_modes: Mapping[int, Mode | None] = {}
        self.heartbeats: Mapping[int, Heartbeat] = {}
        self.problem = ""
        self._forward = open_transport(plan.forward) if plan.forward else None
        self._forward_peer = None
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        try:
            host = socket.gethostbyname(plan.simulator_host)
            # PX4 keeps its first peer for good, so a new ground process needs the same port.
            self._socket.bind((plan.ground_host, plan.ground_port))
        except OSError as error:
            raise InputError(f"Cannot open the operator link: {error.strerror}.") from None
        self._socket.setblocking(False)
        self._addresses = {
            instance.vehicle: (host, instance.operator_port) for instance in plan.instances
        }
        self._called = set(self._addresses) if self._forward else set[int]()
        self._sequence = itertools.cycle(range(256))
        self._firmwares: dict[int, Firmware] = {}
        self._last: dict[tuple[int, object], float] = {}  # when each thing was last heard or sent
        self._sdk: Sdk | None = None
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="operator link", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._thread.join(STALE)

    def _run(self) -> None:
        ends = [end.fileno() for end in (self._socket, self._forward) if end]
        tended = -math.inf
        try:
            while not self._closing:
                select.select(ends, [], [], WAKE)
                self._listen()
                for data, peer in self._forward.read() if self._forward else ():
                    self._forward_peer = peer
                    self._route(data)
                if time.monotonic() - tended >= WAKE:
                    tended = time.monotonic()
                    self._tend()
        except Exception as error:
            self.problem, self.heartbeats = f"The operator link has stopped: {error}", {}
            raise
        finally:
            for end in (self._sdk, self._forward, self._socket):
                if end:
                    end.close()

    def _listen(self) -> None:
        while True:
            try:
                data, sender = self._socket.recvfrom(CHUNK)
            except OSError:
                return
            for frame in split_frames(data)[0]:
                if self._addresses.get(frame.system) != sender:
                    continue
                if self._forward:
                    self._forward.write(frame.data, self._forward_peer)
                if frame.component != AUTOPILOT_COMPONENT:
                    continue
                self._last[frame.system, frame.message_id] = time.monotonic()
                if frame.message_id == mav.MAVLINK_MSG_ID_HEARTBEAT:
                    self._hear(frame.system, frame.decode())
                if self._sdk and frame.system in self.wanted_modes:
                    self._sdk.hear(frame.data)

    def _hear(self, vehicle: int, heartbeat: Message) -> None:
        if firmware := FIRMWARES.get(heartbeat.autopilot):
            armed = bool(heartbeat.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)
            beat = Heartbeat(armed, firmware.mode_of(heartbeat.custom_mode))
            self._firmwares[vehicle] = firmware
            if self.heartbeats.get(vehicle) != beat:
                self.heartbeats = {**self.heartbeats, vehicle: beat}

    def _tend(self) -> None:
        wanted_modes = self.wanted_modes
        self._called |= wanted_modes.keys()
        self.heartbeats = {
            vehicle: beat
            for vehicle, beat in self.heartbeats.items()
            if self._age(vehicle, mav.MAVLINK_MSG_ID_HEARTBEAT) < STALE
        }
        for vehicle in sorted(self._called):
            if self._age(vehicle, "call") >= RETRY:
                self._call(vehicle)
        for vehicle, mode in wanted_modes.items():
            beat = self.heartbeats.get(vehicle)
            if beat and beat.armed:
                self._start_sdk()
                due = mode and beat.mode not in (mode, "land") and self._age(vehicle, mode) >= RETRY
                if (
                    due
                    and mode
                    and self._sdk
                    and self._sdk.ask(vehicle, self._firmwares[vehicle], mode)
                ):
                    self._last[vehicle, mode] = time.monotonic()

    def _start_sdk(self) -> None:
        if self._sdk or self.problem:
            return
        try:
            from swarmtag_ground.operator.sdk import Sdk
        except ImportError:
            self.problem = "The operator link cannot hold or land a vehicle: pip install mavsdk"
        else:
            self._sdk = Sdk(SYSTEM, COMPONENT, self._route)

    def _call(self, vehicle: int) -> None:
        """An autopilot speaks only once spoken to, and streams only what it is asked for."""
        self._last[vehicle, "call"] = time.monotonic()
        requests = Requests(vehicle)
        messages = [requests.heartbeat()]
        for stream, rate in FORWARDED_STREAMS.items() if self._forward else ():
            if self._age(vehicle, stream) > STALE:
                messages.append(requests.stream(stream, rate))
        for message in messages:
            self._send(vehicle, pack_frame(message, next(self._sequence), SYSTEM, COMPONENT))

    def _route(self, data: bytes) -> None:
        """Send each of another speaker's messages to the vehicle that it names, or else to all."""
        for frame in split_frames(data)[0]:
            for vehicle in frame.addressees(self._called):
                self._send(vehicle, frame.data)

    def _send(self, vehicle: int, data: bytes) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendto(data, self._addresses[vehicle])

    def _age(self, vehicle: int, topic: object) -> float:
        return time.monotonic() - self._last.get((vehicle, topic), -math.inf)
