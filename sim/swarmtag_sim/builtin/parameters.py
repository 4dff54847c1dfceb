"""The parameters that the built-in autopilot heeds, and MAVLink's parameter protocol."""

import math

from swarmtag_core.firmware.px4 import Px4
from swarmtag_core.mavlink import Message, mav

PX4 = Px4()
# PX4's own defaults, so that an agent which skipped its checks would fly badly here too.
DEFAULTS: dict[str, int | float] = {
    "THR_MDL_FAC": 0.0,
    "COM_OF_LOSS_T": 1.0,
    "COM_OBL_RC_ACT": 0,
    "COM_DISARM_PRFLT": 10.0,
    "MIS_TAKEOFF_ALT": 2.5,
    "MPC_TKO_SPEED": 1.5,
    "MPC_XY_CRUISE": 5.0,
    "RTL_RETURN_ALT": 30.0,
}
NAMES = list(DEFAULTS)
REQUESTS = {
    mav.MAVLINK_MSG_ID_PARAM_REQUEST_LIST,
    mav.MAVLINK_MSG_ID_PARAM_REQUEST_READ,
    mav.MAVLINK_MSG_ID_PARAM_SET,
}


def serve(request: Message, values: dict[str, int | float]) -> list[Message]:
    """An unknown name gets no answer, and a value of the wrong type the unchanged one."""
    if request.id == mav.MAVLINK_MSG_ID_PARAM_REQUEST_LIST:
        return [_report(name, values) for name in NAMES]
    index = getattr(request, "param_index", -1)
    name = NAMES[index] if 0 <= index < len(NAMES) else request.param_id
    if name not in values:
        return []
    _, kind = PX4.encode_parameter(values[name])
    if request.id == mav.MAVLINK_MSG_ID_PARAM_SET and request.param_type == kind:
        value = PX4.decode_parameter(request.param_value, kind)
        if math.isfinite(value):
            values[name] = value
    return [_report(name, values)]


def _report(name: str, values: dict[str, int | float]) -> Message:
    value = PX4.encode_parameter(values[name])
    return mav.MAVLink_param_value_message(name.encode(), *value, len(NAMES), NAMES.index(name))
