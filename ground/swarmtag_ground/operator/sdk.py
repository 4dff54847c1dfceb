"""MAVSDK, fed with bytes. The link keeps the socket, so as to forward and to speak first."""

import json
from collections.abc import Callable

from mavsdk import Configuration, Mavsdk
from mavsdk.plugins.action import Action
from mavsdk.plugins.mavlink_direct import MavlinkDirect, MavlinkMessage

from swarmtag_core.firmware.interface import Firmware, Mode
from swarmtag_core.mavlink import AUTOPILOT_COMPONENT, mav


class Sdk:
    def __init__(self, system: int, component: int, send: Callable[[bytes], None]) -> None:
        """`send` is called from MAVSDK's own thread."""
        self._sdk = Mavsdk(Configuration.create_manual(system, component, False))
        self._sdk.add_any_connection("raw://")
        self._sdk.subscribe_raw_bytes_to_be_sent(send)
        self._plugins: dict[int, tuple[Action, MavlinkDirect]] = {}
        self.hear, self.close = self._sdk.pass_received_raw_bytes, self._sdk.destroy

    def ask(self, vehicle: int, firmware: Firmware, mode: Mode) -> bool:
        """Returns False until MAVSDK has found the vehicle. Its heartbeat shows if it obeyed."""
        if vehicle not in self._plugins:
            found = [s for s in self._sdk.get_systems() if s.get_system_id() == vehicle]
            if not found or not found[0].has_autopilot():
                return False
            self._plugins[vehicle] = Action(found[0]), MavlinkDirect(found[0])
        action, direct = self._plugins[vehicle]
        if mode == "land":
            action.land_async(lambda result, _: None)
            return True
        # On ArduCopter `Action.hold` picks LOITER, which follows the throttle stick, and so
        # descends once any RC input has been seen.
        values = (mav.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *firmware.mode_request(mode), 0, 0, 0, 0)
        fields = {f"param{number}": value for number, value in enumerate(values, 1)} | {
            "command": mav.MAV_CMD_DO_SET_MODE,
            "confirmation": 0,
            "target_system": vehicle,
            "target_component": AUTOPILOT_COMPONENT,
        }
        direct.send_message(
            MavlinkMessage("COMMAND_LONG", 0, 0, vehicle, AUTOPILOT_COMPONENT, json.dumps(fields))
        )
        return True
