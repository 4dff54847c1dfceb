"""Unit quaternions in MAVLink's order, w first, from the body's frame to north-east-down."""

import math

from swarmtag_core.frames import Vector

type Quaternion = tuple[float, float, float, float]


def from_euler(roll: float, pitch: float, yaw: float) -> Quaternion:
    about_x = (math.cos(roll / 2), math.sin(roll / 2), 0.0, 0.0)
    about_y = (math.cos(pitch / 2), 0.0, math.sin(pitch / 2), 0.0)
    about_z = (math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2))
    return _product(about_z, _product(about_y, about_x))


def rotate(attitude: Quaternion, vector: Vector) -> Vector:
    return _product(_product(attitude, (0.0, *vector)), _inverse(attitude))[1:]


def error(attitude: Quaternion, wanted: Quaternion) -> Vector:
    """The shorter turn from one to the other, about the body's axes. Small ones are in rad."""
    w, x, y, z = _product(_inverse(attitude), wanted)
    scale = math.copysign(2.0, w)
    return x * scale, y * scale, z * scale


def _inverse(q: Quaternion) -> Quaternion:
    return q[0], -q[1], -q[2], -q[3]


def _product(a: Quaternion, b: Quaternion) -> Quaternion:
    return (
        a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3],
        a[0] * b[1] + a[1] * b[0] + a[2] * b[3] - a[3] * b[2],
        a[0] * b[2] - a[1] * b[3] + a[2] * b[0] + a[3] * b[1],
        a[0] * b[3] + a[1] * b[2] - a[2] * b[1] + a[3] * b[0],
    )
