"""The messages in which the built-in autopilot describes its vehicle."""

import math
from collections.abc import Callable
from typing import NamedTuple

from swarmtag_core import columns as col
from swarmtag_core.frames import to_fix
from swarmtag_core.mavlink import Message, mav, telemetry
from swarmtag_sim.builtin import quaternions
from swarmtag_sim.builtin.commander import LANDING_MODES, MODES, Commander

MILLIVOLTS = 16_800  # of a full battery of four cells, which never drains
VERSION = (1, 17, 0, mav.FIRMWARE_VERSION_TYPE_DEV)  # of the PX4 that is imitated
MODE_FLAGS = (
    mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED
    | mav.MAV_MODE_FLAG_AUTO_ENABLED
    | mav.MAV_MODE_FLAG_GUIDED_ENABLED
    | mav.MAV_MODE_FLAG_STABILIZE_ENABLED
)
SENSORS = (
    mav.MAV_SYS_STATUS_SENSOR_3D_GYRO
    | mav.MAV_SYS_STATUS_SENSOR_3D_ACCEL
    | mav.MAV_SYS_STATUS_SENSOR_3D_MAG
    | mav.MAV_SYS_STATUS_SENSOR_ABSOLUTE_PRESSURE
    | mav.MAV_SYS_STATUS_SENSOR_GPS
    | mav.MAV_SYS_STATUS_SENSOR_XY_POSITION_CONTROL
    | mav.MAV_SYS_STATUS_SENSOR_BATTERY
    | mav.MAV_SYS_STATUS_AHRS
)
CAPABILITIES = (
    mav.MAV_PROTOCOL_CAPABILITY_MAVLINK2
    | mav.MAV_PROTOCOL_CAPABILITY_COMMAND_INT
    | mav.MAV_PROTOCOL_CAPABILITY_MISSION_INT
    | mav.MAV_PROTOCOL_CAPABILITY_PARAM_ENCODE_BYTEWISE
    | mav.MAV_PROTOCOL_CAPABILITY_SET_ATTITUDE_TARGET
    | mav.MAV_PROTOCOL_CAPABILITY_SET_POSITION_TARGET_LOCAL_NED
    | mav.MAV_PROTOCOL_CAPABILITY_SET_POSITION_TARGET_GLOBAL_INT
)


def _milliseconds(commander: Commander) -> int:
    return round(commander.now * 1000) % 2**32  # the field wraps after 50 days


def _microseconds(commander: Commander) -> int:
    return round(commander.now * 1000) * 1000


def _heartbeat(commander: Commander) -> Message:
    main, sub = MODES[commander.mode]
    return mav.MAVLink_heartbeat_message(
        mav.MAV_TYPE_QUADROTOR,
        mav.MAV_AUTOPILOT_PX4,
        MODE_FLAGS | mav.MAV_MODE_FLAG_SAFETY_ARMED * commander.armed,
        main << 16 | sub << 24,
        mav.MAV_STATE_ACTIVE if commander.armed else mav.MAV_STATE_STANDBY,
        3,
    )


def _system_status(commander: Commander) -> Message:
    present = SENSORS | mav.MAV_SYS_STATUS_PREARM_CHECK
    healthy = present if commander.armed or not commander.arming_problem else SENSORS
    return mav.MAVLink_sys_status_message(
        present, present, healthy, 0, MILLIVOLTS, -1, 100, *[0] * 6
    )


def _battery(commander: Commander) -> Message:
    kind = (mav.MAV_BATTERY_FUNCTION_ALL, mav.MAV_BATTERY_TYPE_LIPO)
    cells, no_temperature = [MILLIVOLTS // 4] * 4 + [telemetry.UNKNOWN] * 6, 32_767
    return mav.MAVLink_battery_status_message(0, *kind, no_temperature, cells, -1, -1, -1, 100)


def _landed_state(commander: Commander) -> Message:
    landed = mav.MAV_LANDED_STATE_IN_AIR
    if not commander.airborne:
        landed = mav.MAV_LANDED_STATE_ON_GROUND
    elif commander.mode == "take-off":
        landed = mav.MAV_LANDED_STATE_TAKEOFF
    elif commander.mode in LANDING_MODES and len(commander.navigator.route) <= 1:
        landed = mav.MAV_LANDED_STATE_LANDING
    return mav.MAVLink_extended_sys_state_message(mav.MAV_VTOL_STATE_UNDEFINED, landed)


def _attitude(commander: Commander) -> Message:
    return telemetry.attitude(commander.state, _milliseconds(commander))


def _attitude_quaternion(commander: Commander) -> Message:
    state, time = commander.state, _milliseconds(commander)
    attitude = quaternions.from_euler(*state[col.ATTITUDE])
    return mav.MAVLink_attitude_quaternion_message(time, *attitude, *state[col.RATES])


def _local_position(commander: Commander) -> Message:
    state, time = commander.state, _milliseconds(commander)
    return mav.MAVLink_local_position_ned_message(time, *state[col.POSITION], *state[col.VELOCITY])


def _global_position(commander: Commander) -> Message:
    return telemetry.global_position(commander.state, _milliseconds(commander), commander.origin)


def _gps(commander: Commander) -> Message:
    return telemetry.raw_gps(commander.state, round(commander.now * 1000), commander.origin)


def _altitude(commander: Commander) -> Message:
    height, ground = -commander.state[col.DOWN], commander.origin.altitude / 1000
    return mav.MAVLink_altitude_message(
        _microseconds(commander), height, ground + height, height, height, 0.0, height
    )


def _hud(commander: Commander) -> Message:
    state = commander.state
    speed = math.hypot(state[col.V_NORTH], state[col.V_EAST])
    heading = round(math.degrees(state[col.YAW])) % 360
    altitude = commander.origin.altitude / 1000 - state[col.DOWN]
    return mav.MAVLink_vfr_hud_message(speed, speed, heading, 0, altitude, -state[col.V_DOWN])


def _home(commander: Commander) -> Message:
    fix = to_fix(commander.origin, *commander.home)
    return mav.MAVLink_home_position_message(
        *fix, *commander.home, (1, 0, 0, 0), 0, 0, 0, _microseconds(commander)
    )


def _origin(commander: Commander) -> Message:
    return mav.MAVLink_gps_global_origin_message(*commander.origin, _microseconds(commander))


def _system_time(commander: Commander) -> Message:
    return mav.MAVLink_system_time_message(0, _milliseconds(commander))


def _version(commander: Commander) -> Message:
    version, name = int.from_bytes(VERSION), b"swarmtag"
    return mav.MAVLink_autopilot_version_message(
        CAPABILITIES, version, 0, 0, 0, name, bytes(8), bytes(8), 0, 0, 0
    )


class Telemetry(NamedTuple):
    build: Callable[[Commander], Message]
    interval: float = math.inf  # s, by default
    group: int | None = None  # the MAV_DATA_STREAM that it belongs to


STATUS, POSITION = mav.MAV_DATA_STREAM_EXTENDED_STATUS, mav.MAV_DATA_STREAM_POSITION
REPORTS = {
    mav.MAVLINK_MSG_ID_HEARTBEAT: Telemetry(_heartbeat, 1.0),
    mav.MAVLINK_MSG_ID_SYS_STATUS: Telemetry(_system_status, 1.0, STATUS),
    mav.MAVLINK_MSG_ID_EXTENDED_SYS_STATE: Telemetry(_landed_state, 0.2, STATUS),
    mav.MAVLINK_MSG_ID_GPS_RAW_INT: Telemetry(_gps, 1.0, STATUS),
    mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT: Telemetry(_global_position, 0.2, POSITION),
    mav.MAVLINK_MSG_ID_LOCAL_POSITION_NED: Telemetry(_local_position, 0.2, POSITION),
    mav.MAVLINK_MSG_ID_ALTITUDE: Telemetry(_altitude, 1.0, POSITION),
    mav.MAVLINK_MSG_ID_ATTITUDE: Telemetry(_attitude, 0.2, mav.MAV_DATA_STREAM_EXTRA1),
    mav.MAVLINK_MSG_ID_ATTITUDE_QUATERNION: Telemetry(
        _attitude_quaternion, 0.2, mav.MAV_DATA_STREAM_EXTRA1
    ),
    mav.MAVLINK_MSG_ID_VFR_HUD: Telemetry(_hud, 1.0, mav.MAV_DATA_STREAM_EXTRA2),
    mav.MAVLINK_MSG_ID_BATTERY_STATUS: Telemetry(_battery, 2.0, mav.MAV_DATA_STREAM_EXTRA3),
    mav.MAVLINK_MSG_ID_SYSTEM_TIME: Telemetry(_system_time, 1.0, mav.MAV_DATA_STREAM_EXTRA3),
    mav.MAVLINK_MSG_ID_HOME_POSITION: Telemetry(_home, 2.0),
    mav.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN: Telemetry(_origin, 2.0),
    mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION: Telemetry(_version),
}
