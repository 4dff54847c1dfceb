"""Offboard setpoints, read as PX4's mavlink_receiver.cpp reads them. NaN is a field left out."""

import math
from collections.abc import Sequence
from math import isfinite, nan
from typing import NamedTuple

from swarmtag_core import columns as col
from swarmtag_core.frames import Fix, Vector, from_fix
from swarmtag_core.game.scenario import GRAVITY
from swarmtag_core.mavlink import Message, mav
from swarmtag_sim.builtin import guidance, quaternions
from swarmtag_sim.builtin.guidance import clip
from swarmtag_sim.builtin.quaternions import Quaternion

LOCAL_FRAMES = (mav.MAV_FRAME_LOCAL_NED, mav.MAV_FRAME_BODY_NED)
GLOBAL_FRAMES = (mav.MAV_FRAME_GLOBAL_INT, mav.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT)
MAX_RATE = 10.0  # rad/s. The model's rate loop has all the torque that it asks for.

UNSET: Vector = (nan, nan, nan)
POSITION_BITS = 0b111  # of a position target's mask
ROLL_AND_PITCH_RATE_BITS = 0b11  # of an attitude target's
VELOCITY_LIMITS = (guidance.MAX_SPEED, guidance.MAX_SPEED, guidance.MAX_CLIMB)
VELOCITY_GAINS = (guidance.VELOCITY_GAIN, guidance.VELOCITY_GAIN, guidance.CLIMB_GAIN)


class SetpointError(Exception):
    """The setpoint is dropped. The text fits a STATUSTEXT."""


class AttitudeSetpoint(NamedTuple):
    attitude: Quaternion | None
    rates: Vector  # rad/s; beside an attitude, only the yaw rate counts
    throttle: float  # a share of full thrust

    def body_rates(self, state: Sequence[float]) -> Vector:
        roll, pitch, yaw = self.rates
        if self.attitude:
            roll, pitch, turn = guidance.rates_to(state, self.attitude)
            yaw = turn + yaw if isfinite(yaw) else turn
        if abs(roll) + abs(pitch) + abs(yaw) <= MAX_RATE:
            return roll, pitch, yaw
        roll, pitch, yaw = (
            clip(wanted if isfinite(wanted) else present, MAX_RATE)
            for wanted, present in zip((roll, pitch, yaw), state[col.RATES], strict=True)
        )
        return roll, pitch, yaw


class TrajectorySetpoint(NamedTuple):
    """In the local frame. Beside a position, the velocity and acceleration are fed forward."""

    position: Vector
    velocity: Vector
    acceleration: Vector
    yaw: float
    yaw_rate: float

    def wanted_velocity(self, state: Sequence[float]) -> Vector:
        if self.velocity is self.acceleration is UNSET and isfinite(sum(self.position)):
            return guidance.velocity_to(state, self.position)
        if not self._is_complete():
            return 0.0, 0.0, 0.0
        target = [p if isfinite(p) else at for p, at in zip(self.position, state, strict=False)]
        wanted = list(guidance.velocity_to(state, target))
        for axis, (position, velocity, acceleration) in enumerate(zip(*self[:3], strict=True)):
            if isfinite(velocity):
                wanted[axis] += clip(velocity, VELOCITY_LIMITS[axis])
            elif not isfinite(position):
                wanted[axis] = state[col.V_NORTH + axis]
            if isfinite(acceleration):
                wanted[axis] += clip(acceleration, GRAVITY) / VELOCITY_GAINS[axis]
        return wanted[0], wanted[1], wanted[2]

    def wanted_yaw(self, state: Sequence[float]) -> float:
        yaw = self.yaw if isfinite(self.yaw) else state[col.YAW]
        if isfinite(self.yaw_rate):
            yaw += clip(self.yaw_rate, guidance.MAX_YAW_RATE) / guidance.YAW_GAIN
        return yaw

    def _is_complete(self) -> bool:
        """PX4 stops unless every axis has something to follow, and north comes with east."""
        north, east, down = ([*map(isfinite, axis)] for axis in zip(*self[:3], strict=True))
        return north == east and any(north) and any(down)


type Setpoint = AttitudeSetpoint | TrajectorySetpoint


def read_attitude(message: Message, state: Sequence[float], origin: Fix) -> Setpoint:
    mask, attitude = message.type_mask, None
    if not mask & mav.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE:
        w, x, y, z = message.q
        if not 0 < (size := math.hypot(w, x, y, z)) < math.inf:
            raise SetpointError("Attitude target: invalid quaternion")
        attitude = (w / size, x / size, y / size, z / size)
    elif mask & ROLL_AND_PITCH_RATE_BITS:
        raise SetpointError("Attitude target: no attitude and no rates")
    no_yaw_rate = mask & mav.ATTITUDE_TARGET_TYPEMASK_BODY_YAW_RATE_IGNORE
    yaw_rate = nan if no_yaw_rate else message.body_yaw_rate
    # PX4 takes a missing thrust for none, and stops the motors.
    no_thrust = mask & mav.ATTITUDE_TARGET_TYPEMASK_THROTTLE_IGNORE or not isfinite(message.thrust)
    rates = (message.body_roll_rate, message.body_pitch_rate, yaw_rate)
    return AttitudeSetpoint(attitude, rates, 0.0 if no_thrust else message.thrust)


def read_local(message: Message, state: Sequence[float], origin: Fix) -> Setpoint:
    if message.coordinate_frame not in LOCAL_FRAMES:
        raise SetpointError(f"Local target: frame {message.coordinate_frame} unsupported")
    position = _unmasked(message.type_mask, message.x, message.y, message.z)
    velocity, acceleration = _derivatives(message)
    if message.coordinate_frame == mav.MAV_FRAME_BODY_NED:
        # A velocity turns with the heading alone. One NaN spoils its whole vector, as on PX4.
        position = UNSET
        velocity = quaternions.rotate(quaternions.from_euler(0, 0, state[col.YAW]), velocity)
        attitude = quaternions.from_euler(*state[col.ATTITUDE])
        acceleration = quaternions.rotate(attitude, acceleration)
    return _trajectory(message, position, velocity, acceleration)


def read_global(message: Message, state: Sequence[float], origin: Fix) -> Setpoint:
    position = UNSET
    if not message.type_mask & POSITION_BITS:
        if message.coordinate_frame not in GLOBAL_FRAMES:
            raise SetpointError(f"Global target: frame {message.coordinate_frame} unsupported")
        altitude = message.alt * 1000
        if message.coordinate_frame == mav.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT:
            altitude += origin.altitude  # the ground is level, so home is as high as the origin
        position = from_fix(origin, message.lat_int, message.lon_int, altitude)
    return _trajectory(message, position, *_derivatives(message))


READERS = {
    mav.MAVLINK_MSG_ID_SET_ATTITUDE_TARGET: read_attitude,
    mav.MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED: read_local,
    mav.MAVLINK_MSG_ID_SET_POSITION_TARGET_GLOBAL_INT: read_global,
}


def _trajectory(
    message: Message, position: Vector, velocity: Vector, acceleration: Vector
) -> TrajectorySetpoint:
    mask = message.type_mask
    if mask & mav.POSITION_TARGET_TYPEMASK_FORCE_SET and any(map(isfinite, acceleration)):
        raise SetpointError("Position target: force is not supported")
    if not any(map(isfinite, position + velocity + acceleration)):
        raise SetpointError("Position target: nothing to follow")
    yaw = nan if mask & mav.POSITION_TARGET_TYPEMASK_YAW_IGNORE else message.yaw
    yaw_rate = nan if mask & mav.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE else message.yaw_rate
    return TrajectorySetpoint(position, velocity, acceleration, yaw, yaw_rate)


def _derivatives(message: Message) -> tuple[Vector, Vector]:
    return (
        _unmasked(message.type_mask >> 3, message.vx, message.vy, message.vz),
        _unmasked(message.type_mask >> 6, message.afx, message.afy, message.afz),
    )


def _unmasked(bits: int, x: float, y: float, z: float) -> Vector:
    if bits & 0b111 == 0b111:
        return UNSET
    return nan if bits & 1 else x, nan if bits & 2 else y, nan if bits & 4 else z
