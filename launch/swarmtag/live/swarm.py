"""Runs this machine's processes of a match."""

from collections.abc import Callable, Sequence
from typing import Literal

from swarmtag.api.results import Result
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


def fly(
    plan: Plan,
    folder: RunFolder,
    sides: set[Side],
    show: Callable[[Status], None],
    boards: Sequence[Vehicle] = (),
) -> Result:
    """The match goes on without an agent that dies in flight, and with a new ground process for
    one that does. It then counts as broken. Any other death ends it.

    Without the ground station's side there is no outcome, and this runs until it is stopped.
    """
    with Supervisor(folder.logs, processes.PRELOAD) as supervisor:
        from_ground, to_launcher = supervisor.pipe()
        from_simulator, simulator_end = supervisor.pipe()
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
            for pipe in (from_ground, from_simulator):
                while pipe.poll():
                    match pipe.recv():
                        case Status() as status:
                            flying |= status.phase != "preflight"
                            show(status)
                        case str() as line:
                            say(line)
                        case SwarmtagError() as error:
                            raise error
                        case summary:
                            folder.keep_summary(summary)
                            if summary["finished"] and deaths:
                                raise RunError("\n".join(deaths))
                            if summary["finished"] and folder.result:
                                return folder.result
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
            arguments = (instance, *hubs, folder.models, plan.keys)
            supervisor.start(f"agent {instance.vehicle}", processes.agent, *arguments)
