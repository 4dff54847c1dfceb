"""The position loop, which flies all but play: position, to velocity, to tilt, to body rates."""

import math
from collections.abc import Sequence

from swarmtag_core import columns as col
from swarmtag_core.frames import Vector, wrap_angle
from swarmtag_core.game.limits import Command
from swarmtag_core.game.scenario import GRAVITY, Scenario
from swarmtag_sim.builtin import quaternions
from swarmtag_sim.builtin.quaternions import Quaternion

STEP = 0.2  # s, at most: the gains are stable down to this rate
POSITION_GAIN, HEIGHT_GAIN = 0.45, 0.8  # 1/s
VELOCITY_GAIN, CLIMB_GAIN = 1.2, 2.5
TILT_GAIN, YAW_GAIN = 3.5, 1.2
MAX_SPEED, MAX_CLIMB, TOUCHDOWN_SPEED = 12.0, 6.0, 1.0  # m/s
MAX_TILT, MAX_YAW_RATE = 0.6, 1.0  # rad, rad/s
GENTLE_ACCELERATION, GENTLE_JERK = 3.0, 4.0  # m/s2, m/s3


def velocity_to(
    state: Sequence[float],
    target: Sequence[float],
    speed: float = MAX_SPEED,
    climb: float = MAX_CLIMB,
) -> Vector:
    north, east, down = (wanted - at for wanted, at in zip(target, state, strict=False))
    gain = min(POSITION_GAIN, speed / max(math.hypot(north, east), 1e-9))
    return north * gain, east * gain, clip(down * HEIGHT_GAIN, climb)


def descent(state: Sequence[float]) -> Vector:
    return 0.0, 0.0, min(MAX_CLIMB, TOUCHDOWN_SPEED - min(state[col.DOWN], 0) * HEIGHT_GAIN / 2)


def steer(
    state: Sequence[float], velocity: Vector, yaw: float, scenario: Scenario, brisk: bool = False
) -> Command:
    """The command that brings the vehicle towards a velocity and a heading.

    Unless it is `brisk`, it keeps to the acceleration and jerk of PX4's hold and landing.
    """
    airframe, wind = scenario.airframe, scenario.wind
    air = (state[col.V_NORTH] - wind.north, state[col.V_EAST] - wind.east, state[col.V_DOWN])
    drag = airframe.drag / airframe.mass * math.hypot(*air)
    north, east = velocity[0] - state[col.V_NORTH], velocity[1] - state[col.V_EAST]
    gain = VELOCITY_GAIN
    if not brisk:
        gain = min(gain, GENTLE_ACCELERATION / max(math.hypot(north, east), 1e-9))
    north, east = north * gain + drag * air[0], east * gain + drag * air[1]
    down = (velocity[2] - state[col.V_DOWN]) * CLIMB_GAIN + drag * air[2]
    lift = GRAVITY - clip(down, GRAVITY / 2)

    roll, pitch, heading = state[col.ATTITUDE]
    ahead = north * math.cos(heading) + east * math.sin(heading)
    right = east * math.cos(heading) - north * math.sin(heading)
    rolling = (clip(math.atan2(right, math.hypot(lift, ahead)), MAX_TILT) - roll) * TILT_GAIN
    pitching = (clip(-math.atan2(ahead, lift), MAX_TILT) - pitch) * TILT_GAIN
    if not brisk:
        rolling, pitching = (clip(rate, GENTLE_JERK / GRAVITY) for rate in (rolling, pitching))
    yawing = clip(wrap_angle(yaw - heading) * YAW_GAIN, MAX_YAW_RATE)
    thrust = lift / GRAVITY / max(math.cos(roll) * math.cos(pitch), 0.5)
    return (
        rolling - yawing * math.sin(pitch),
        pitching * math.cos(roll) + yawing * math.sin(roll) * math.cos(pitch),
        yawing * math.cos(roll) * math.cos(pitch) - pitching * math.sin(roll),
        min(thrust, 1 / airframe.hover_throttle),
    )


def rates_to(state: Sequence[float], attitude: Quaternion) -> Vector:
    """The body rates that turn the vehicle to an attitude, from any other."""
    roll, pitch, yaw = quaternions.error(quaternions.from_euler(*state[col.ATTITUDE]), attitude)
    return roll * TILT_GAIN, pitch * TILT_GAIN, yaw * TILT_GAIN


def recover(state: Sequence[float]) -> Command:
    """The command that levels a tumbling vehicle, with no thrust while that would point down."""
    upright = math.cos(state[col.ROLL]) * math.cos(state[col.PITCH])
    return *rates_to(state, quaternions.from_euler(0.0, 0.0, state[col.YAW])), max(upright, 0.0)


def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)
