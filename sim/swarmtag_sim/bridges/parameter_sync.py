"""Sets an autopilot's parameters and reads them back, before any agent may speak to it.

Each job is a generator, which yields whenever the autopilot's clock must run on.
"""

import math
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path

from swarmtag_core.errors import InputError, RunError
from swarmtag_core.firmware import parameters
from swarmtag_core.firmware.interface import Firmware, Parameter
from swarmtag_core.mavlink import AUTOPILOT_COMPONENT, Message, mav
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.requests import Requests
from swarmtag_core.mavlink.transports import Transport
from swarmtag_core.storage.files import write_whole

# Not the vehicle's own id, whose first heartbeat would start ArduPilot's watch on its agent.
SYSTEM, COMPONENT = 255, mav.MAV_COMP_ID_USER1
HEARD = {
    mav.MAVLINK_MSG_ID_HEARTBEAT,
    mav.MAVLINK_MSG_ID_PARAM_VALUE,
    mav.MAVLINK_MSG_ID_STATUSTEXT,
    mav.MAVLINK_MSG_ID_SYS_STATUS,
    mav.MAVLINK_MSG_ID_GPS_RAW_INT,
    mav.MAVLINK_MSG_ID_GPS_GLOBAL_ORIGIN,
}
AT_ONCE = 16  # ArduPilot queues 20 requests
INTERVAL = 0.1  # s between rounds of requests
PATIENCE = 10.0  # s without progress
ABSENCE = 1.0  # s without an answer, after which a release is taken to lack an optional parameter

type Job[Result] = Generator[None, None, Result]


class ParameterSync:
    """`name` is the autopilot's, for errors, which quote `console`. `clock` gives its seconds."""

    def __init__(
        self,
        line: Transport,
        vehicle: int,
        firmware: Firmware,
        name: str,
        clock: Callable[[], float],
        console: Callable[[], Iterable[str]] = tuple,
    ) -> None:
        self.vehicle, self.firmware, self.name, self.clock = vehicle, firmware, name, clock
        self.requests = Requests(vehicle)
        self.latest: dict[str, Message] = {}  # by type
        self.known: parameters.Known = {}
        self.link = Link(line, SYSTEM, COMPONENT, HEARD)
        self._console = console
        self._remarks: list[str] = []
        self._indices: set[int] = set()

    def ask(
        self, outstanding: Callable[[], Sequence[Message]], patience: float = PATIENCE
    ) -> Job[bool]:
        """Send these until there are none. Returns false if they grow no fewer for so long."""
        fewest, progress_at = math.inf, self.clock()
        while requests := outstanding():
            if len(requests) < fewest:
                fewest, progress_at = len(requests), self.clock()
            if self.clock() - progress_at > patience:
                return False
            yield from self.send(requests[:AT_ONCE])
        return True

    def send(self, requests: Sequence[Message], seconds: float = INTERVAL) -> Job[None]:
        """And listen for so long."""
        self.link.send(requests)
        until = self.clock() + seconds - 1e-6
        while self.clock() < until:
            yield
            self._listen()

    def meet(self, patience: float) -> Job[Message]:
        """Returns its heartbeat, or None. PX4 speaks MAVLink 2 once it has heard some."""
        hello = [self.requests.heartbeat()]
        yield from self.ask(lambda: [] if "HEARTBEAT" in self.latest else hello, patience)
        return self.latest.get("HEARTBEAT")

    def read(self, wanted: list[Parameter]) -> Job[list[Parameter]]:
        """Returns the values in force. Only an optional parameter may be missing."""
        required = [parameter for parameter in wanted if not parameter.optional]

        def unknown(among: list[Parameter]) -> list[Parameter]:
            return [p for p in among if not p.spellings.keys() & self.known.keys()]

        if not (yield from self.ask(lambda: self._steps_towards(unknown(required)))):
            raise self._refusal(unknown(required)[0])
        yield from self.ask(lambda: self._steps_towards(unknown(wanted)), ABSENCE)
        names = (name for parameter in wanted for name in parameter.spellings)
        return [Parameter(name, self.known[name]) for name in names if name in self.known]

    def settle(self, wanted: list[Parameter]) -> Job[None]:
        yield from self.read(wanted)
        if not (yield from self.ask(lambda: self._steps_towards(self.unsettled(wanted)))):
            raise self._refusal(self.unsettled(wanted)[0])

    def unsettled(self, wanted: list[Parameter]) -> list[Parameter]:
        """Of those that it is known to have."""
        present = [p for p in wanted if p.spellings.keys() & self.known.keys()]
        return parameters.unsettled(present, self.known)

    def download(self) -> Job[None]:
        """Learn every parameter."""

        def missing() -> list[Message]:
            if not (last := self.latest.get("PARAM_VALUE")):
                return [self.requests.list_parameters()]
            # From the end, as the list is still arriving from the start.
            indices = sorted(set(range(last.param_count)) - self._indices, reverse=True)
            return [self.requests.read_parameter_at(index) for index in indices]

        yield from self.ask(lambda: [] if self.known else missing())
        if not (yield from self.ask(missing)):
            raise RunError(f"{self.name} did not give all of its parameters, so none was changed.")

    def back_up(self, path: Path) -> None:
        """Those that are known, as QGroundControl writes and loads them."""
        rows = (
            f"{self.vehicle}\t{AUTOPILOT_COMPONENT}\t{name}\t{value!r}\t"
            f"{self.firmware.encode_parameter(value)[1]}\n"
            for name, value in sorted(self.known.items())
        )
        heading = f"# Parameters before swarmtag changed any\n# Stack: {self.firmware.stack}\n"
        write_whole(path, (heading + "".join(rows)).encode())

    def _steps_towards(self, wanted: list[Parameter]) -> list[Message]:
        return [
            request
            for parameter in wanted
            for request in parameters.settle(parameter, self.known, self.firmware, self.requests)
        ]

    def _refusal(self, refused: Parameter) -> InputError:
        said = (*self._remarks, *self._console())
        words = dict.fromkeys(line.strip() for line in said if refused.name in line)
        return InputError(
            f"{self.name} refused a parameter: {parameters.describe(refused, self.known)}."
            + "".join(f"\n  {line}" for line in words)
            + "\nCheck --parameter, and that the firmware is a recent multicopter build."
        )

    def _listen(self) -> None:
        for message in self.link.receive():
            kind = message.get_type()
            if message.get_srcComponent() != AUTOPILOT_COMPONENT:
                continue
            if kind == "STATUSTEXT":
                self._remarks.append(message.text)
            elif kind == "PARAM_VALUE":
                if message.param_id.startswith("_"):  # PX4's _HASH_CHECK
                    continue
                value = self.firmware.decode_parameter(message.param_value, message.param_type)
                self.known[message.param_id] = value
                self._indices.add(message.param_index)
            self.latest[kind] = message


def read_backup(path: Path) -> dict[str, float]:
    """What `ParameterSync.back_up` wrote."""
    rows = (line.split("\t") for line in path.read_text().splitlines() if not line.startswith("#"))
    return {name: float(value) for _, _, name, value, _ in rows}
