"""The MAVLink messages that are sent to an autopilot."""

from swarmtag_core.firmware.interface import Firmware, Mode
from swarmtag_core.frames import Fix
from swarmtag_core.mavlink import (
    AUTOPILOT_COMPONENT,
    POSITION_AND_YAW,
    RATES_AND_THRUST,
    Message,
    mav,
)


class Requests:
    def __init__(self, vehicle: int) -> None:
        self._target = (vehicle, AUTOPILOT_COMPONENT)

    def heartbeat(self) -> Message:
        """A ground station's, as PX4 tells no other kind of peer why it will not arm."""
        return mav.MAVLink_heartbeat_message(
            mav.MAV_TYPE_GCS, mav.MAV_AUTOPILOT_INVALID, 0, 0, mav.MAV_STATE_ACTIVE, 3
        )

    def ping(self, now: float) -> Message:
        """The answer carries `now` back."""
        return mav.MAVLink_timesync_message(0, int(now * 1e9))

    def stream(self, message_id: int, rate: float) -> Message:
        return self._command(mav.MAV_CMD_SET_MESSAGE_INTERVAL, message_id, 1e6 / rate)

    def message(self, message_id: int) -> Message:
        return self._command(mav.MAV_CMD_REQUEST_MESSAGE, message_id)

    def read_parameter(self, name: str) -> Message:
        return mav.MAVLink_param_request_read_message(*self._target, name.encode(), -1)

    def list_parameters(self) -> Message:
        return mav.MAVLink_param_request_list_message(*self._target)

    def read_parameter_at(self, index: int) -> Message:
        return mav.MAVLink_param_request_read_message(*self._target, b"", index)

    def set_parameter(self, firmware: Firmware, name: str, value: int | float) -> Message:
        fields = firmware.encode_parameter(value)
        return mav.MAVLink_param_set_message(*self._target, name.encode(), *fields)

    def mode(self, firmware: Firmware, mode: Mode) -> Message:
        custom = mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
        return self._command(mav.MAV_CMD_DO_SET_MODE, custom, *firmware.mode_request(mode))

    def set_origin(self, fix: Fix) -> Message:
        return mav.MAVLink_set_gps_global_origin_message(self._target[0], *fix)

    def arm(self) -> Message:
        return self._command(mav.MAV_CMD_COMPONENT_ARM_DISARM, 1)

    def take_off(self, height: float) -> Message:
        return self._command(mav.MAV_CMD_NAV_TAKEOFF, 0, 0, 0, 0, 0, 0, height)

    def go_to(self, fix: Fix, yaw: float) -> Message:
        return mav.MAVLink_set_position_target_global_int_message(
            0, *self._target, mav.MAV_FRAME_GLOBAL_INT, POSITION_AND_YAW,
            fix.latitude, fix.longitude, fix.altitude / 1000, 0, 0, 0, 0, 0, 0, yaw, 0,
        )  # fmt: skip

    def rates(self, roll: float, pitch: float, yaw: float, throttle: float) -> Message:
        """`throttle` is a share of full thrust."""
        return mav.MAVLink_set_attitude_target_message(
            0, *self._target, RATES_AND_THRUST, (1, 0, 0, 0), roll, pitch, yaw, throttle
        )

    def _command(self, command: int, *parameters: float) -> Message:
        padded = (*parameters, *[0] * (7 - len(parameters)))
        return mav.MAVLink_command_long_message(*self._target, command, 0, *padded)
