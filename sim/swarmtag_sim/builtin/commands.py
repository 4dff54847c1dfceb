"""The MAV_CMDs that fly the vehicle, read as PX4's commander and navigator read them."""

import math
from collections.abc import Callable
from typing import NamedTuple

from swarmtag_core import columns as col
from swarmtag_core.frames import from_fix
from swarmtag_core.mavlink import Message, mav
from swarmtag_sim.builtin.commander import MODES, Commander

FORCE = 21196  # as the second parameter of a disarming
NO_COORDINATE = 2**31 - 1  # of a COMMAND_INT
AUTO = 4  # the only main mode that has sub-modes


class Arguments(NamedTuple):
    """A command's seven parameters."""

    first: float
    second: float
    third: float
    fourth: float
    latitude: float  # 1e-7 degrees
    longitude: float
    altitude: float  # m above sea level: PX4 does not look at a COMMAND_INT's frame


def read_arguments(command: Message) -> Arguments:
    if command.id == mav.MAVLINK_MSG_ID_COMMAND_LONG:
        place = (command.param5 * 1e7, command.param6 * 1e7, command.param7)
    elif command.x == command.y == NO_COORDINATE:
        place = (math.nan, math.nan, command.z)
    else:
        place = (command.x, command.y, command.z)
    return Arguments(command.param1, command.param2, command.param3, command.param4, *place)


def set_mode(commander: Commander, base: float, main: float, sub: float) -> int:
    if math.isfinite(base) and int(base) & mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED:
        for mode, numbers in MODES.items():
            if numbers == (main, sub if main == AUTO else 0):
                return commander.request_mode(mode)
    return commander.reject("Unsupported mode")


def _arm_or_disarm(commander: Commander, arguments: Arguments) -> int:
    if arguments.first == 1:
        return commander.request_arming()
    if arguments.first == 0:
        return commander.request_disarming(forced=arguments.second == FORCE)
    return mav.MAV_RESULT_UNSUPPORTED


def _take_off(commander: Commander, arguments: Arguments) -> int:
    return commander.request_take_off(arguments.altitude - commander.origin.altitude / 1000)


def _reposition(commander: Commander, arguments: Arguments) -> int:
    speed, flags, _, yaw, latitude, longitude, altitude = arguments
    if flags != mav.MAV_DO_REPOSITION_FLAGS_CHANGE_MODE:
        return mav.MAV_RESULT_UNSUPPORTED
    north, east, down = commander.state[col.POSITION]
    if math.isfinite(latitude + longitude):
        north, east, _ = from_fix(commander.origin, round(latitude), round(longitude), 0)
    if math.isfinite(altitude):
        down = commander.origin.altitude / 1000 - altitude
    return commander.request_reposition((north, east, down), yaw, speed)


def _change_speed(commander: Commander, arguments: Arguments) -> int:
    commander.navigator.speed = arguments.second
    return mav.MAV_RESULT_ACCEPTED


COMMANDS: dict[int, Callable[[Commander, Arguments], int]] = {
    mav.MAV_CMD_COMPONENT_ARM_DISARM: _arm_or_disarm,
    mav.MAV_CMD_DO_SET_MODE: lambda commander, arguments: set_mode(commander, *arguments[:3]),
    mav.MAV_CMD_NAV_TAKEOFF: _take_off,
    mav.MAV_CMD_DO_REPOSITION: _reposition,
    mav.MAV_CMD_DO_CHANGE_SPEED: _change_speed,
    mav.MAV_CMD_NAV_LAND: lambda commander, _: commander.request_mode("land"),
    mav.MAV_CMD_NAV_RETURN_TO_LAUNCH: lambda commander, _: commander.request_mode("return"),
}
