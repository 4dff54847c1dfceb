"""Live matches: whole on this machine, or as their three kinds of process on several."""

from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Literal, NoReturn

from swarmtag.api.arguments import (
    AnyPath,
    Autopilot,
    Episodes,
    Expect,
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
    Seed,
    Teams,
)
from swarmtag.api.entry_points import About, public, takes
from swarmtag.api.results import Result
from swarmtag_core.live.plan import MAX_VEHICLES
from swarmtag_core.policy import CPU_PROVIDER

type MatchPolicy = Annotated[
    AnyPath | None,
    About(
        "A shipped policy, an .onnx file, or external for your own programs. Default: the task's, "
        "such as champion.",
        "POLICY",
    ),
]


@dataclass(frozen=True)
class SimOptions:
    """Both sides of a match that is spread over machines must be given these alike."""

    scenario: ScenarioSource = "paper"
    _: KW_ONLY
    red: MatchPolicy = None
    blue: MatchPolicy = None
    teams: Teams = None
    seed: Seed = 0
    autopilot: Autopilot = "builtin"
    firmware: FirmwarePath = None
    parameter: Parameters = ()
    open_ports: OpenPorts = False
    firmware_logs: FirmwareLogs = False
    speed: Annotated[Literal[1, "max"], About("Real time, or lockstep as fast as it goes.")] = 1
    fleet: FleetFile = None
    out: RunsFolder = None


@dataclass(frozen=True, kw_only=True)
class MatchOptions(SimOptions):
    episodes: Episodes = 1
    port: PagePort = None
    listen: Listen = None
    forward: Forward = None
    headless: Headless = False
    wait: Annotated[bool, About("Leave the start and the end to the operator.")] = False
    expect: Expect = ()


@dataclass(frozen=True, kw_only=True)
class GroundOptions(MatchOptions):
    start_boards: Annotated[bool, About("Start and stop the agents on the boards.")] = False


@takes(MatchOptions)
def match(options: MatchOptions) -> Result:
    """Fly a match over MAVLink, with one agent process per vehicle."""
    from swarmtag.live.run import fly

    return fly(options, {"simulator", "ground"}, start_boards=True)


@takes(SimOptions)
def sim(options: SimOptions) -> None:
    """Run the simulator, its autopilots and the agents that have no board, until Ctrl-C."""
    from swarmtag.live.run import fly

    fly(MatchOptions(**vars(options)), {"simulator"})


@takes(GroundOptions)
def ground(options: GroundOptions) -> Result:
    """Run the ground station alone."""
    from swarmtag.live.run import fly

    return fly(options, {"ground"}, options.start_boards)


@public
def agent(
    *,
    vehicle: Annotated[int, About("Its MAVLink system id.", "ID", (1, MAX_VEHICLES))],
    link: Annotated[str, About("To the autopilot, such as udpout:HOST:PORT.", "ADDRESS")],
    simulator: Annotated[str, About("Where the simulator listens.", "tcp://HOST:PORT")],
    ground: Annotated[str, About("Where the ground station listens.", "tcp://HOST:PORT")],
    model: Annotated[AnyPath, About("The model that it flies.", "FILE.onnx")],
    provider: Annotated[str, About("Of ONNX Runtime.", "NAME")] = CPU_PROVIDER,
    keys: Annotated[
        AnyPath | None, About("For links between machines. Default: $SWARMTAG_KEYS.", "DIR")
    ] = None,
) -> NoReturn:
    """Run one vehicle's agent, as a board does, until Ctrl-C."""
    from swarmtag_onboard.agent import run_agent

    run_agent(vehicle, link, simulator, ground, str(model), provider, str(keys) if keys else None)
