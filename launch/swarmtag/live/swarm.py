"""Runs this machine's processes of a match."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from swarmtag.live import processes
from swarmtag.live.board_agents import start_board_agents
from swarmtag.live.run_folder import RunFolder
from swarmtag.live.supervisor import Supervisor
from swarmtag.terminal.console import say, warn
from swarmtag_core.errors import RunError, SwarmtagError
from swarmtag_core.live.fleet import Vehicle
from swarmtag_core.live.plan import Plan
from swarmtag_ground.control.match import Status

# The simulator's side includes the autopilots, and the agents that have no board.
Side = Literal["simulator", "ground"]

GROUND_RESTARTS = 3


class SwarmResult(NamedTuple):
    summary: dict[str, Any]
    deaths: list[str]  # how each process that was lost in flight ended


def fly(
    plan: Plan,
    folder: RunFolder,
    sides: set[Side],
    show: Callable[[Status], None],
    boards: Sequence[Vehicle] = (),
) -> SwarmResult:
    """The match goes on without an agent that dies in flight, and with a new ground process for
    one that does. Any other death ends it.

    Without the ground station's side there is no outcome, and this runs until it is stopped.
    """
    with Supervisor(folder.logs, processes.PRELOAD) as supervisor:
        from_ground, to_launcher = supervisor.context.Pipe(duplex=False)
        from_simulator, simulator_end = supervisor.context.Pipe(duplex=False)
        if "ground" in sides:
            supervisor.start("ground", processes.ground, plan, folder.path, to_launcher)
        if "simulator" in sides:
            supervisor.start("simulator", processes.simulator, plan, folder.path, simulator_end)
            _start_agents(plan, folder, supervisor)
        start_board_agents(plan, boards, supervisor)
        folder.write("processes.json", supervisor.pids())

        flying, deaths, restarts = "ground" not in sides, list[str](), 0
        while True:
            ended = supervisor.watch(from_ground, from_simulator)
            while from_simulator.poll():
                if isinstance(news := from_simulator.recv(), SwarmtagError):
                    raise news
                say(news)
            while from_ground.poll():
                match from_ground.recv():
                    case Status() as status:
                        flying |= status.phase != "preflight"
                        show(status)
                    case SwarmtagError() as error:
                        raise error
                    case summary:
                        return SwarmResult(summary, deaths)
            for name, how in ended.items():
                if flying and name == "ground" and restarts < GROUND_RESTARTS:
                    restarts += 1
                    supervisor.start("ground", processes.ground, plan, folder.path, to_launcher)
                    folder.write("processes.json", supervisor.pids())
                elif not (flying and name.startswith("agent")):
                    raise RunError(str(how)) if flying else how
                warn(str(how))
                deaths.append(str(how))


def _start_agents(plan: Plan, folder: RunFolder, supervisor: Supervisor) -> None:
    hubs = (plan.simulator_address, plan.ground_address)
    for instance in plan.instances:
        if instance.host is None:
            arguments = (instance.vehicle, instance.link, *hubs, folder.models, plan.keys)
            supervisor.start(f"agent {instance.vehicle}", processes.agent, *arguments)
