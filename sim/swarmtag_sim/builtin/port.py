"""One MAVLink port of the built-in autopilot: it answers requests and sends streams."""

import math
from collections.abc import Sequence

from swarmtag_core.firmware.px4 import MODES, Px4, custom_mode
from swarmtag_core.frames import Fix
from swarmtag_core.mavlink import AUTOPILOT_COMPONENT, Message, mav, telemetry
from swarmtag_core.mavlink.link import Link
from swarmtag_sim.builtin.commander import Commander

PX4 = Px4()
FRAME_PATIENCE = 1.0  # s for a frame that the agent says is on its way
HEARD = {
    mav.MAVLINK_MSG_ID_HEARTBEAT,
    mav.MAVLINK_MSG_ID_COMMAND_LONG,
    mav.MAVLINK_MSG_ID_PARAM_REQUEST_LIST,
    mav.MAVLINK_MSG_ID_PARAM_REQUEST_READ,
    mav.MAVLINK_MSG_ID_PARAM_SET,
    mav.MAVLINK_MSG_ID_SET_ATTITUDE_TARGET,
    mav.MAVLINK_MSG_ID_SET_POSITION_TARGET_GLOBAL_INT,
    mav.MAVLINK_MSG_ID_TIMESYNC,
}
STREAMS = {
    mav.MAVLINK_MSG_ID_HEARTBEAT,
    mav.MAVLINK_MSG_ID_ATTITUDE,
    mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT,
    mav.MAVLINK_MSG_ID_GPS_RAW_INT,
}


class Port:
    """Nothing but the heartbeat streams until it is asked for, and no stream outruns the steps."""

    def __init__(self, address: str, vehicle: int, commander: Commander, origin: Fix) -> None:
        self.link = Link(address, vehicle, AUTOPILOT_COMPONENT, HEARD)
        self._vehicle, self._commander, self._origin = vehicle, commander, origin
        self._intervals = {mav.MAVLINK_MSG_ID_HEARTBEAT: 1.0}  # s
        self._sent_at: dict[int, float] = {}
        self._told: tuple[bool, str] | None = None
        self._replies: list[Message] = []
        self._serves_station = False  # PX4 makes remarks to a ground station alone

    def listen(self, last_frame: int | None, airborne: bool, now: float) -> None:
        for message in self.link.receive_through(last_frame, FRAME_PATIENCE):
            if message.get_type() == "HEARTBEAT":
                self._serves_station |= message.type == mav.MAV_TYPE_GCS
            elif message.get_type() == "TIMESYNC" and not message.tc1:
                self._replies.append(mav.MAVLink_timesync_message(int(now * 1e9), message.ts1))
            if getattr(message, "target_system", None) not in (0, self._vehicle):
                continue
            match message.get_type():
                case "COMMAND_LONG":
                    result = self._obey(message, airborne, now)
                    asker = message.get_srcSystem(), message.get_srcComponent()
                    self._replies.append(
                        mav.MAVLink_command_ack_message(message.command, result, 0, 0, *asker)
                    )
                case "PARAM_REQUEST_LIST":
                    self._replies += map(self._parameter, self._commander.parameters)
                case "PARAM_REQUEST_READ" | "PARAM_SET":
                    self._serve_parameter(message)
                case "SET_ATTITUDE_TARGET" | "SET_POSITION_TARGET_GLOBAL_INT":
                    self._commander.take_setpoint(message, now)

    def speak(self, state: Sequence[float], now: float) -> bool:
        """Send all that is due. Returns whether anything was, to a peer that has spoken."""
        if not self.link.heard:
            return False
        commander, messages, self._replies = self._commander, self._replies, []
        if self._told != (commander.armed, commander.mode):
            self._told = (commander.armed, commander.mode)
            self._sent_at.pop(mav.MAVLINK_MSG_ID_HEARTBEAT, None)
        for stream, interval in self._intervals.items():
            if now - self._sent_at.get(stream, -math.inf) >= interval - 1e-6:
                self._sent_at[stream] = now
                messages.append(self._describe(stream, state, round(now * 1000)))
        for remark in commander.remarks if self._serves_station else ():
            messages.append(
                mav.MAVLink_statustext_message(mav.MAV_SEVERITY_WARNING, remark.encode())
            )
        self.link.send(messages)
        return bool(messages)

    def _obey(self, command: Message, airborne: bool, now: float) -> int:
        match command.command:
            case mav.MAV_CMD_COMPONENT_ARM_DISARM:
                return self._commander.request_arming(command.param1 == 1, airborne, now)
            case mav.MAV_CMD_DO_SET_MODE:
                return self._commander.request_mode(command.param2, command.param3, now)
            case mav.MAV_CMD_NAV_LAND:
                return self._commander.request_mode(*MODES["land"], now)
            case mav.MAV_CMD_SET_MESSAGE_INTERVAL if command.param1 in STREAMS:
                interval = command.param2 / 1e6 if command.param2 >= 0 else math.inf
                self._intervals[int(command.param1)] = interval
                return mav.MAV_RESULT_ACCEPTED
        return mav.MAV_RESULT_UNSUPPORTED

    def _serve_parameter(self, request: Message) -> None:
        parameters, name = self._commander.parameters, request.param_id
        if 0 <= getattr(request, "param_index", -1) < len(parameters):
            name = list(parameters)[request.param_index]
        if name not in parameters:
            return
        _, kind = PX4.encode_parameter(parameters[name])
        if request.get_type() == "PARAM_SET" and request.param_type == kind:
            parameters[name] = PX4.decode_parameter(request.param_value, kind)
        self._replies.append(self._parameter(name))

    def _parameter(self, name: str) -> Message:
        parameters = self._commander.parameters
        value, index = PX4.encode_parameter(parameters[name]), list(parameters).index(name)
        return mav.MAVLink_param_value_message(name.encode(), *value, len(parameters), index)

    def _describe(self, stream: int, state: Sequence[float], milliseconds: int) -> Message:
        if stream == mav.MAVLINK_MSG_ID_ATTITUDE:
            return telemetry.attitude(state, milliseconds)
        if stream == mav.MAVLINK_MSG_ID_HEARTBEAT:
            armed = self._commander.armed
            return mav.MAVLink_heartbeat_message(
                mav.MAV_TYPE_QUADROTOR,
                PX4.autopilot_type,
                mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mav.MAV_MODE_FLAG_SAFETY_ARMED * armed,
                custom_mode(self._commander.mode),
                mav.MAV_STATE_ACTIVE if armed else mav.MAV_STATE_STANDBY,
                3,
            )
        if stream == mav.MAVLINK_MSG_ID_GPS_RAW_INT:
            return telemetry.raw_gps(state, milliseconds, self._origin)
        return telemetry.global_position(state, milliseconds, self._origin)
