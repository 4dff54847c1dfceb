"""SITL swarms for users' own programs."""

from dataclasses import KW_ONLY, asdict, dataclass
from typing import TYPE_CHECKING, Annotated, Self

from swarmtag.api.arguments import (
    Autopilot,
    FirmwareLogs,
    FirmwarePath,
    FleetFile,
    Forward,
    Headless,
    Listen,
    OpenPorts,
    PagePort,
    Parameters,
    RunsFolder,
    ScenarioSource,
)
from swarmtag.api.entry_points import About, takes
from swarmtag.api.results import Outcome
from swarmtag_core.live.plan import MAX_VEHICLES

if TYPE_CHECKING:
    from rich.console import RenderableType

    from swarmtag.live.sitl_run import SitlRun


@dataclass(frozen=True)
class SitlOptions:
    scenario: ScenarioSource = "paper"
    _: KW_ONLY
    vehicles: Annotated[int, About("How many to start.", "N", (1, MAX_VEHICLES))] = 1
    autopilot: Autopilot = "builtin"
    firmware: FirmwarePath = None
    parameter: Parameters = ()
    open_ports: OpenPorts = False
    firmware_logs: FirmwareLogs = False
    speed: Annotated[
        str | int | float, About("A multiple of real time, or as fast as it goes.", "1|N|max")
    ] = 1
    seconds: Annotated[
        float | None,
        About("Simulated seconds to run, once all can arm.", "N", (0.1, 10**7)),
    ] = None
    fleet: FleetFile = None
    out: RunsFolder = None
    port: PagePort = None
    listen: Listen = None
    forward: Forward = None
    headless: Headless = False


@dataclass(frozen=True)
class Endpoint:
    """One MAVLink port on loopback, which any number of programs may share.

    Attributes:
        pymavlink: For `mavutil.mavlink_connection` and MAVProxy. The program speaks first.
        mavsdk: The same, for MAVSDK.
        tcp: The same port by TCP, where the autopilot speaks first.
    """

    pymavlink: str
    mavsdk: str
    tcp: str


@dataclass(frozen=True)
class SitlVehicle(Endpoint):
    """A vehicle of a `Swarm`, with the addresses of an `Endpoint`.

    Attributes:
        system: Its MAVLink system id.
        north, east: Where it starts, in metres in the frame that all share.
    """

    system: int
    autopilot: str
    north: float
    east: float


class Swarm(Outcome):
    """A running SITL swarm. It ends with its `with` block, at `close`, or as Python exits.

    Attributes:
        vehicles: Each `SitlVehicle`, in the order of their ids.
        all: The `Endpoint` that carries every vehicle, for QGroundControl or MAVProxy.
        origin: Of the shared frame: latitude and longitude in degrees, and altitude in metres.
        page: The page's address.
        folder: Where its recording and logs are.
    """

    def __init__(self, run: SitlRun) -> None:
        self._run, self.vehicles, self.all = run, run.vehicles, run.for_all
        self.origin, self.page, self.folder = run.origin, run.page, run.folder

    def wait(self) -> None:
        """Until its `seconds` have passed. Raises `RunError` if it breaks."""
        self._run.wait()

    def close(self) -> None:
        """End every process, and finish the recording. Raises `RunError` if it had broken."""
        self._run.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _content(self) -> object:
        vehicles = [{"system": vehicle.system} | asdict(vehicle) for vehicle in self.vehicles]
        places = {"origin": self.origin, "page": self.page, "folder": self.folder}
        return {"vehicles": vehicles, "all": asdict(self.all), **places}

    def __rich__(self) -> RenderableType:
        from rich.console import Group
        from rich.table import Table

        table = Table("System", "Autopilot", "pymavlink", "MAVSDK", box=None, pad_edge=False)
        for each in self.vehicles:
            table.add_row(str(each.system), each.autopilot, each.pymavlink, each.mavsdk)
        table.add_row("all", "", self.all.pymavlink, self.all.mavsdk)
        note = f"Each port also takes TCP. For QGroundControl or MAVProxy: {self.all.tcp}"
        return Group("Every vehicle can arm.", table, note)


@takes(SitlOptions)
def sitl(options: SitlOptions) -> Swarm:
    """Start simulated vehicles for your own programs, with no game and no agent.

    It gives their addresses once all can arm, and runs until it is ended or `seconds` have passed.
    """
    from swarmtag.live.sitl_run import SitlRun

    return Swarm(SitlRun(options))
