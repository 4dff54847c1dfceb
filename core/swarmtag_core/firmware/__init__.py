"""The firmwares that an agent can fly, by the type in their heartbeat."""

from swarmtag_core.firmware.ardupilot import ArduPilot
from swarmtag_core.firmware.interface import Firmware
from swarmtag_core.firmware.px4 import Px4

FIRMWARES: dict[int, Firmware] = {
    firmware.autopilot_type: firmware for firmware in (ArduPilot(), Px4())
}
BY_NAME = {firmware.name: firmware for firmware in FIRMWARES.values()}
