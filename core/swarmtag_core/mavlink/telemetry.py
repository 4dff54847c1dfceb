"""A vehicle's state, as an autopilot tells it."""

import math
from collections.abc import Sequence

from swarmtag_core import columns as col
from swarmtag_core.frames import Fix, from_fix, to_fix
from swarmtag_core.mavlink import Message, mav

MAX_SPEED = 327  # m/s, which fills the field
UNKNOWN = 65_535
SATELLITES = 12


def attitude(state: Sequence[float], milliseconds: int) -> Message:
    return mav.MAVLink_attitude_message(milliseconds, *state[col.ATTITUDE], *state[col.RATES])


def global_position(state: Sequence[float], milliseconds: int, origin: Fix) -> Message:
    velocity = [round(min(max(v, -MAX_SPEED), MAX_SPEED) * 100) for v in state[col.VELOCITY]]
    height, heading = round(-state[col.DOWN] * 1000), int(math.degrees(state[col.YAW]) % 360 * 100)
    fix = to_fix(origin, *state[col.POSITION])
    return mav.MAVLink_global_position_int_message(milliseconds, *fix, height, *velocity, heading)


def read_state(origin: Fix, position: Message, attitude: Message) -> tuple[float, ...]:
    """The state that a GLOBAL_POSITION_INT and an ATTITUDE tell."""
    return (
        *from_fix(origin, position.lat, position.lon, position.alt),
        *(position.vx / 100, position.vy / 100, position.vz / 100),
        *(attitude.roll, attitude.pitch, attitude.yaw),
        *(attitude.rollspeed, attitude.pitchspeed, attitude.yawspeed),
    )


def raw_gps(state: Sequence[float], milliseconds: int, origin: Fix) -> Message:
    north, east, _ = state[col.VELOCITY]
    speed = round(min(math.hypot(north, east), MAX_SPEED) * 100)
    course = round(math.degrees(math.atan2(east, north)) * 100) % 36_000
    fix, kind = to_fix(origin, *state[col.POSITION]), mav.GPS_FIX_TYPE_3D_FIX
    return mav.MAVLink_gps_raw_int_message(
        milliseconds * 1000, kind, *fix, UNKNOWN, UNKNOWN, speed, course, SATELLITES
    )
