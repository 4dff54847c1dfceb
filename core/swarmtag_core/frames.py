"""Between the arena's metres, MAVLink's latitude and longitude, and angles."""

import math
from typing import NamedTuple, TypeVar

import numpy as np

# Every match is flown here, at sea level, where firmware does not scale thrust for thin air.
SITE_LATITUDE, SITE_LONGITUDE = 47.3977, 8.5456  # degrees

# ArduPilot's flat-earth scale, so that its simulated GPS echoes ours to the centimetre.
METRES_PER_LATITUDE = 0.011131884502145034  # per 1e-7 degrees
METRES_PER_LONGITUDE = METRES_PER_LATITUDE * math.cos(math.radians(SITE_LATITUDE))

FOOT = 0.3048  # m

Vector = tuple[float, float, float]
Angle = TypeVar("Angle", float, np.ndarray)


class Fix(NamedTuple):
    """A place on the earth, in MAVLink's units."""

    latitude: int  # 1e-7 degrees
    longitude: int
    altitude: int  # mm above sea level


SITE = Fix(round(SITE_LATITUDE * 1e7), round(SITE_LONGITUDE * 1e7), 0)


def to_fix(origin: Fix, north: float, east: float, down: float) -> Fix:
    return Fix(
        origin.latitude + round(north / METRES_PER_LATITUDE),
        origin.longitude + round(east / METRES_PER_LONGITUDE),
        origin.altitude - round(down * 1000),
    )


def from_fix(origin: Fix, latitude: int, longitude: int, altitude: float) -> Vector:
    """North, east and down from `origin`."""
    return (
        (latitude - origin.latitude) * METRES_PER_LATITUDE,
        (longitude - origin.longitude) * METRES_PER_LONGITUDE,
        (origin.altitude - altitude) / 1000,
    )


def wrap_angle(angle: Angle) -> Angle:
    """The same angle within +-pi."""
    return (angle + math.pi) % math.tau - math.pi
