"""What an agent knows of its autopilot: the newest of each thing that it has said."""

import math
from collections import deque

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.firmware import FIRMWARES
from swarmtag_core.firmware.interface import Firmware, Mode
from swarmtag_core.frames import from_fix
from swarmtag_core.live.failsafes import RoundTrip
from swarmtag_core.live.messages import Tick
from swarmtag_core.mavlink import Message, mav
from swarmtag_core.mavlink.telemetry import read_state

# The streams that an agent asks for, in Hz. State comes faster than decisions, to be young.
STREAMS = {
    mav.MAVLINK_MSG_ID_ATTITUDE: 25,
    mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: 25,
    mav.MAVLINK_MSG_ID_GPS_RAW_INT: 1,
}
HEARD = {
    *STREAMS,
    mav.MAVLINK_MSG_ID_HEARTBEAT,
    mav.MAVLINK_MSG_ID_PARAM_VALUE,
    mav.MAVLINK_MSG_ID_STATUSTEXT,
    mav.MAVLINK_MSG_ID_TIMESYNC,
}

TEXT_CHUNK = 50  # characters
PINGS_KEPT = 100
COMPLAINTS_KEPT = 4
COMPLAINT_LIFE = 120.0  # s
ECHO_TOLERANCE = 1.0  # m
ECHO_LAG = 1.5  # s for which a moving vehicle's raw GPS may trail the simulator's


class Autopilot:
    def __init__(self) -> None:
        self.firmware: Firmware | None = None
        self.armed = False
        self.flying = False  # by its own account
        self.mode: Mode | None = None
        self.parameters: dict[str, int | float] = {}
        self.time = 0.0  # s since it booted
        self.round_trip = RoundTrip()
        self.pings: deque[int] = deque(maxlen=PINGS_KEPT)  # their stamps; others may ping it too
        self._complaints: dict[str, float] = {}  # warnings and errors, and when each was last said
        self._text = ""  # the start of the next
        self._attitude: Message = None
        self._position: Message = None
        self._gps: Message = None
        self._heard_at = dict.fromkeys(STREAMS, -math.inf)

    def hear(self, message: Message, now: float) -> None:
        match message.get_type():
            case "ATTITUDE" if _is_newer(message, self._attitude):
                self._attitude, self.time = message, message.time_boot_ms / 1000
            case "GLOBAL_POSITION_INT" if _is_newer(message, self._position):
                self._position = message
            case "GPS_RAW_INT":
                self._gps = message
            case "HEARTBEAT":
                self.firmware = FIRMWARES.get(message.autopilot)
                self.armed = bool(message.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)
                self.flying = self.armed and message.system_status != mav.MAV_STATE_STANDBY
                self.mode = self.firmware.mode_of(message.custom_mode) if self.firmware else None
                return
            case "PARAM_VALUE" if self.firmware:
                value = self.firmware.decode_parameter(message.param_value, message.param_type)
                self.parameters[message.param_id] = value
                return
            case "STATUSTEXT" if message.severity <= mav.MAV_SEVERITY_WARNING:
                self._note(message, now)
                return
            case "TIMESYNC" if message.tc1 and message.ts1 in self.pings:
                self.round_trip.note(now - message.ts1 / 1e9)
                return
            case _:
                return
        self._heard_at[message.id] = now

    def _note(self, message: Message, now: float) -> None:
        """A long text comes in chunks, each of which but the last is full."""
        self._text = (self._text if message.chunk_seq else "") + message.text
        if len(message.text) == TEXT_CHUNK and message.id:
            return
        text, self._text = self._text.strip(), ""
        kept = [other for other in self.complaints(now) if other != text][1 - COMPLAINTS_KEPT :]
        self._complaints = {other: self._complaints[other] for other in kept} | {text: now}

    def complaints(self, now: float) -> list[str]:
        """The last few, oldest first: a refusal to arm often comes apart from its cause."""
        return [text for text, at in self._complaints.items() if now - at < COMPLAINT_LIFE]

    def forget_complaints(self) -> None:
        self._complaints.clear()

    def state_age(self, now: float) -> float:
        return now - min(
            self._heard_at[mav.MAVLINK_MSG_ID_ATTITUDE],
            self._heard_at[mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT],
        )

    def silent_streams(self, now: float, seconds: float) -> list[int]:
        return [stream for stream, at in self._heard_at.items() if now - at > seconds]

    def own(self, tick: Tick) -> np.ndarray | None:
        """[OWN_SIZE]: its estimate in the arena's frame, which no vehicle's own origin shifts."""
        position, attitude = self._position, self._attitude
        if position is None or attitude is None:
            return None
        state = read_state(tick.origin, position, attitude)
        return np.array((*state, tick.held, tick.time_left), np.float32)

    def echoes(self, tick: Tick, own: np.ndarray) -> bool:
        """Whether its raw GPS gives the position that the simulator says it is feeding it."""
        if self._gps is None or self._gps.fix_type < mav.GPS_FIX_TYPE_3D_FIX:
            return False
        gap = math.hypot(*from_fix(tick.gps, self._gps.lat, self._gps.lon, self._gps.alt))
        speed = math.hypot(*own[col.VELOCITY]) if self.armed else 0.0
        return gap <= ECHO_TOLERANCE + speed * ECHO_LAG


def _is_newer(message: Message, last: Message) -> bool:
    return last is None or message.time_boot_ms > last.time_boot_ms
