"""The sensors that PX4 is fed, as MAVLink frames, and the motors' signals that it answers with.

The frames are packed by hand, as pymavlink would cost more than the physics.
"""

import itertools
import math
import struct
from collections import deque

import numpy as np
from fastcrc.crc16 import mcrf4xx

from swarmtag_core import columns as col
from swarmtag_core.frames import Fix, to_fix
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.framing import HEADER, MAGIC
from swarmtag_sim.physics.quadrotor import Quadrotor

RATE = 250  # Hz, of the IMU
AIR_EVERY, GPS_EVERY = 5, 25  # steps: the compass and barometer at 50 Hz, and GPS at 10 Hz

# The earth's field at the site. With a wrong declination PX4 would fly with that error of yaw.
_DECLINATION, _INCLINATION, _GAUSS = math.radians(3.41), math.radians(63.16), 0.482
FIELD = (
    _GAUSS * math.cos(_INCLINATION) * math.cos(_DECLINATION),
    _GAUSS * math.cos(_INCLINATION) * math.sin(_DECLINATION),
    _GAUSS * math.sin(_INCLINATION),
)
# m/s2, rad/s, gauss and hPa. PX4 takes a sensor that has no noise for a stuck one.
NOISE = (0.05,) * 3 + (0.002,) * 3 + (0.002,) * 3 + (0.01,)
NOISE_ROWS = 997

IMU_FIELDS, ALL_FIELDS = 0b11_1111, 0b1_1010_0000_0000 | 0b1_1111_1111
SENSOR, GPS = mav.MAVLink_hil_sensor_message, mav.MAVLink_hil_gps_message
_SENSOR_BODY = struct.Struct("<BBBBBBHBQ13fI")  # each from the byte after the frame's first
_GPS_BODY = struct.Struct("<BBBBBBHBQ3i3H3hHBB")
_SENSOR_SIZE, _GPS_SIZE = (body.size + 1 - HEADER for body in (_SENSOR_BODY, _GPS_BODY))
_START, _SENSOR_SEED, _GPS_SEED = (bytes([n]) for n in (MAGIC, SENSOR.crc_extra, GPS.crc_extra))
COMPONENT = mav.MAV_COMP_ID_USER2

MOTORS_ID = mav.MAVLINK_MSG_ID_HIL_ACTUATOR_CONTROLS
_MOTORS = struct.Struct("<26x4f")  # after the header, the time and the flags


def read_motors(frame: bytes, start: int = 0) -> tuple[float, ...]:
    """The signals in HIL_ACTUATOR_CONTROLS. A motor that is off may be given as NaN."""
    a, b, c, d = signals = _MOTORS.unpack_from(frame, start)
    if 0 <= a <= 1 and 0 <= b <= 1 and 0 <= c <= 1 and 0 <= d <= 1:
        return signals
    return tuple(min(signal, 1.0) if signal > 0 else 0.0 for signal in signals)


class Px4Sensors:
    def __init__(self, vehicle: Quadrotor, system: int, origin: Fix) -> None:
        self._vehicle, self._system, self._origin = vehicle, system, origin
        rows = np.random.default_rng(system).normal(0, NOISE, (NOISE_ROWS, len(NOISE)))
        rows -= rows.mean(axis=0)  # or repeating the table would be a bias
        self._noise = itertools.cycle(rows.tolist())
        # Past states at the compass's rate, so the delay is met to 10 ms.
        lateness = round(vehicle.gps_delay * RATE / AIR_EVERY)
        self._past: deque[tuple[float, ...]] = deque(maxlen=lateness + 1)
        self._sequence = itertools.cycle(range(256))

    def read(self, step: int) -> bytes:
        """The frames that are due after so many steps. The IMU's is last, as it ends the step."""
        vehicle, now, noise = self._vehicle, step * (1_000_000 // RATE), next(self._noise)
        x, y, z = vehicle.specific_force()
        gps = b""
        if step % AIR_EVERY:
            p, q, r = vehicle.rates()
            fields, ahead, right, below, pressure, height = IMU_FIELDS, 0.0, 0.0, 0.0, 0.0, 0.0
        else:
            state = vehicle.state()
            p, q, r = state[col.RATES]
            ahead, right, below = _field_in_body(*state[col.ATTITUDE])
            ahead, right, below = ahead + noise[6], right + noise[7], below + noise[8]
            fields, height = ALL_FIELDS, self._origin.altitude / 1000 - state[col.DOWN]
            pressure = 1013.25 * (1 - 2.25577e-5 * height) ** 5.25588 + noise[9]  # standard air
            self._past.append(state)
            if not step % GPS_EVERY:
                gps = self._gps(now, self._past[0])
        body = _SENSOR_BODY.pack(
            _SENSOR_SIZE, 0, 0, next(self._sequence), self._system, COMPONENT, SENSOR.id, 0,
            now, x + noise[0], y + noise[1], z + noise[2], p + noise[3], q + noise[4], r + noise[5],
            ahead, right, below, pressure, 0.0, height, 15.0, fields,
        )  # fmt: skip
        return gps + _START + body + mcrf4xx(body + _SENSOR_SEED).to_bytes(2, "little")

    def _gps(self, now: int, state: tuple[float, ...]) -> bytes:
        north, east, down = (round(min(max(v, -200), 200) * 100) for v in state[col.VELOCITY])
        course = int(math.degrees(math.atan2(east, north)) % 360 * 100)
        body = _GPS_BODY.pack(
            _GPS_SIZE, 0, 0, next(self._sequence), self._system, COMPONENT, GPS.id, 0,
            now, *to_fix(self._origin, *state[col.POSITION]), 30, 40,  # cm of error
            round(math.hypot(north, east)), north, east, down, course, mav.GPS_FIX_TYPE_3D_FIX, 12,
        )  # fmt: skip
        return _START + body + mcrf4xx(body + _GPS_SEED).to_bytes(2, "little")


def _field_in_body(roll: float, pitch: float, yaw: float) -> tuple[float, float, float]:
    north, east, down = FIELD
    cos, sin = math.cos(yaw), math.sin(yaw)
    ahead, right = north * cos + east * sin, east * cos - north * sin
    cos, sin = math.cos(pitch), math.sin(pitch)
    ahead, below = ahead * cos - down * sin, ahead * sin + down * cos
    cos, sin = math.cos(roll), math.sin(roll)
    return ahead, right * cos + below * sin, below * cos - right * sin
