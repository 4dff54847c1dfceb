"""The one gate between a model and a vehicle.

`limit_command` is plain scalar Python, so that an agent calls it as it is and the environment
compiles the same function with Numba.
"""

import math

import numpy as np

from swarmtag_core import columns as col

Command = tuple[float, float, float, float]

HOVER: Command = (0.0, 0.0, 0.0, 1.0)
SETTLING = 0.2  # s for which a rate outlasts its decision step, as the rate loop lags


def limit_command(
    command: np.ndarray | list[float],
    roll: float,
    pitch: float,
    rules: np.ndarray | list[float],
    period: float,
    yaw_rate: float,
) -> Command:
    """The command within the team's limits, or `HOVER` for one that is not finite.

    The yaw rate is slow to follow its command, so tilt is guarded for the present one too.
    """
    p, q = float(command[col.COMMAND_ROLL]), float(command[col.COMMAND_PITCH])
    r, thrust = float(command[col.COMMAND_YAW]), float(command[col.THRUST])
    if not math.isfinite(p + q + r + thrust + roll + pitch + yaw_rate):
        return HOVER
    max_p, max_q = float(rules[col.MAX_ROLL_RATE]), float(rules[col.MAX_PITCH_RATE])
    max_r, tilt = float(rules[col.MAX_YAW_RATE]), float(rules[col.MAX_TILT])
    horizon = period + SETTLING
    sin_roll, cos_roll = math.sin(roll), max(math.cos(roll), 0.1)

    # Pitch changes at q cos(roll) - r sin(roll). In a bank the pitch rate may be too weak to
    # offset the yaw rate, which is then cut back too.
    least, most = (-tilt - pitch) / horizon, (tilt - pitch) / horizon
    r = min(max(r, -max_r), max_r)
    dip = r * sin_roll
    bearable = max(max_q * cos_roll + (-least if dip > 0 else most), 0.0)
    if abs(dip) > bearable:
        r *= bearable / abs(dip)
    dips = (r * sin_roll, yaw_rate * sin_roll)
    q = min(max(q, (least + max(dips)) / cos_roll), (most + min(dips)) / cos_roll)
    q = min(max(q, -max_q), max_q)

    # Roll changes at p + (q sin(roll) + r cos(roll)) tan(pitch).
    least, most = (-tilt - roll) / horizon, (tilt - roll) / horizon
    slope = math.tan(pitch)
    leans = ((q * sin_roll + r * cos_roll) * slope, (q * sin_roll + yaw_rate * cos_roll) * slope)
    p = min(max(p, least - min(leans)), most - max(leans))
    p = min(max(p, -max_p), max_p)

    return p, q, r, min(max(thrust, float(rules[col.MIN_THRUST])), float(rules[col.MAX_THRUST]))
