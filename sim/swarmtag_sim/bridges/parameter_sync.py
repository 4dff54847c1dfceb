"""Sets an autopilot's parameters and reads them back, before any agent may speak to it."""

import math
from collections.abc import Iterable

from swarmtag_core.firmware import parameters
from swarmtag_core.firmware.interface import Firmware, Parameter
from swarmtag_core.mavlink import AUTOPILOT_COMPONENT, Message, mav
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.requests import Requests
from swarmtag_core.mavlink.transports import Transport

COMPONENT = mav.MAV_COMP_ID_USER1
HEARD = {
    mav.MAVLINK_MSG_ID_HEARTBEAT,
    mav.MAVLINK_MSG_ID_PARAM_VALUE,
    mav.MAVLINK_MSG_ID_STATUSTEXT,
}
AT_ONCE = 8  # ArduPilot queues 20 requests, and a parameter may have two names
INTERVAL = 0.1  # s between rounds of requests
PATIENCE = 10.0  # s without progress


class ParameterSync:
    def __init__(self, line: Transport, vehicle: int, firmware: Firmware) -> None:
        self.heartbeat: Message = None
        self.known: parameters.Known = {}
        self._remarks: list[str] = []
        self._link = Link(line, vehicle, COMPONENT, HEARD)
        self._requests, self._firmware = Requests(vehicle), firmware
        self._indices: set[int] = set()
        self._count: int | None = None
        self._asked_at = self._progress_at = -math.inf
        self._left: int | None = None

    def meet(self, now: float) -> bool:
        """Returns whether its heartbeat has come. PX4 speaks MAVLink 2 once it has heard some."""
        self._listen()
        if self.heartbeat is None and self._is_due(0, now):
            self._link.send([self._requests.heartbeat()])
        return self.heartbeat is not None

    def settle(self, wanted: list[Parameter], now: float) -> list[Parameter]:
        """Take a step towards `wanted`. Returns those that are not in force yet."""
        self._listen()
        wrong = parameters.unsettled(wanted, self.known)
        if self._is_due(len(wrong), now):
            for parameter in wrong[:AT_ONCE]:
                self._link.send(
                    parameters.settle(parameter, self.known, self._firmware, self._requests)
                )
        return wrong

    def download(self, now: float) -> bool:
        """Take a step towards knowing every parameter. Returns whether all are known."""
        self._listen()
        if self._count is None:
            if self._is_due(-1, now):
                self._link.send([self._requests.list_parameters()])
            return False
        missing = sorted(set(range(self._count)) - self._indices)
        if self._is_due(len(missing), now) and now > self._progress_at:
            self._link.send(map(self._requests.read_parameter_at, missing[:AT_ONCE]))
        return not missing

    def is_stuck(self, now: float) -> bool:
        return now - self._progress_at > PATIENCE

    def explain(self, who: str, refused: Parameter, console: Iterable[str] = ()) -> str:
        words = dict.fromkeys(line for line in (*self._remarks, *console) if refused.name in line)
        return (
            f"{who} refused a parameter: {parameters.describe(refused, self.known)}."
            + "".join(f"\n  {line.strip()}" for line in words)
            + "\nCheck --parameter, and that the firmware is a recent multicopter build."
        )

    def _listen(self) -> None:
        for message in self._link.receive():
            if message.get_srcComponent() != AUTOPILOT_COMPONENT:
                continue
            match message.get_type():
                case "HEARTBEAT":
                    self.heartbeat = message
                case "STATUSTEXT":
                    self._remarks.append(message.text.strip())
                case "PARAM_VALUE" if not message.param_id.startswith("_"):  # PX4's _HASH_CHECK
                    value = self._firmware.decode_parameter(message.param_value, message.param_type)
                    self.known[message.param_id] = value
                    self._indices.add(message.param_index)
                    self._count = message.param_count

    def _is_due(self, left: int, now: float) -> bool:
        if left != self._left or not left:
            self._left, self._progress_at = left, now
        if now - self._asked_at < INTERVAL:
            return False
        self._asked_at = now
        return True
