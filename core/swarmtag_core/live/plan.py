"""Everything that the processes of one live run agree on before it starts."""

import hashlib
from typing import Annotated, Literal

import msgspec

from swarmtag_core.game.declaration import TAG, Declaration
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_core.storage.settings import Settings

MAX_VEHICLES = 254  # MAVLink has 255 system ids, and the last is the ground station's
LOOPBACK = "127.0.0.1"

AutopilotName = Literal["builtin", "ardupilot", "px4"]


class Attachment(Settings, frozen=True):
    """A SITL that the user starts."""

    physics: Annotated[int, msgspec.Meta(ge=1024, le=65_535)]  # the port on loopback that it calls
    mavlink: str  # the simulator's link to it


class Instance(msgspec.Struct, frozen=True):
    """One vehicle's place in the run."""

    vehicle: int  # its MAVLink system id
    team: TeamName
    autopilot: AutopilotName
    host: str | None  # the board that runs its agent; None for the launcher's machine
    link: str  # the address by which its agent reaches its autopilot
    far_end: str  # the same link, as the simulator opens it
    operator_port: int  # on the simulator's machine, where the autopilot serves the ground station
    controller: str | None = None  # the simulator's link to a flight controller in HITL
    external: bool = False  # whether a user's own program flies it
    attach: Attachment | None = None
    program_port: int = 0  # on loopback, where users' programs reach its autopilot
    client_port: int = 0  # and where, in a match, one gets its contacts


class FirmwareChoices(msgspec.Struct, frozen=True):
    """Both tables are by the autopilot's name."""

    programs: dict[str, str] = {}
    parameters: dict[str, dict[str, float]] = {}  # the user's own
    keep_logs: bool = False
    open_ports: bool = False  # whether ArduPilot may open its UDP port


class Entry(msgspec.Struct, frozen=True):
    """A policy that a team may fly."""

    name: str
    sha256: str


EXTERNAL = Entry("external", "")  # stands for a team that users' own programs fly


class SitlChoices(msgspec.Struct, frozen=True):
    """Of a SITL swarm, which has no game and no agents."""

    speed: float | None  # x real time; None for as fast as it goes
    seconds: float | None  # simulated, from when all can arm; None until it is stopped
    port_for_all: int  # where one program reaches every autopilot


class Plan(msgspec.Struct, frozen=True, rename={"instances": "seats"}):
    scenario: Scenario
    seed: int
    episodes: int
    lockstep: bool
    instances: tuple[Instance, ...]  # red first, as in every array of vehicles
    entries: dict[TeamName, Entry]
    offered: tuple[Entry, ...]  # all that the operator may pick from
    simulator_host: str
    simulator_port: int
    ground_host: str
    ground_port: int
    page_port: int
    start_at_once: bool = True  # else the operator starts the match, and ends the run
    keys: str | None = None  # this machine's folder of keys, where links cross machines
    page_host: str = LOOPBACK
    forward: str | None = None  # the MAVLink address of another ground station
    firmware: FirmwareChoices = FirmwareChoices()
    sitl: SitlChoices | None = None
    task: Declaration = TAG  # of the scenario's

    def digest(self) -> str:
        """Of all that the simulator and the ground station must have been given alike."""
        shared = (self.scenario, self.seed, self.lockstep, self.instances, self.task)
        return hashlib.sha256(msgspec.json.encode(shared)).hexdigest()[:16]

    def operator_end(self, instance: Instance) -> str:
        """Where the simulator listens for the operator, who sends to `simulator_host`."""
        return f"udpin:{self.simulator_host}:{instance.operator_port}"

    @property
    def simulator_address(self) -> str:
        return f"tcp://{self.simulator_host}:{self.simulator_port}"

    @property
    def ground_address(self) -> str:
        return f"tcp://{self.ground_host}:{self.ground_port}"


def addresses(port: int) -> dict[str, str]:
    """Of a MAVLink port for users' programs, as each library spells it."""
    place = f"{LOOPBACK}:{port}"
    return {"pymavlink": f"udpout:{place}", "mavsdk": f"udpout://{place}", "tcp": f"tcp:{place}"}
