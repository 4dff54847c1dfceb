"""Runs this machine's processes of a match."""

import time
from collections.abc import Callable, Sequence
from typing import Any, Literal

from swarmtag.api.results import Result
from swarmtag.live import processes
from swarmtag.live.board_agents import start_board_agents
from swarmtag.live.run_folder import RunFolder
from swarmtag.live.supervisor import GRACE, Supervisor
from swarmtag.terminal.console import say, warn
from swarmtag_core.errors import InputError, RunError, SwarmtagError
from swarmtag_core.live.fleet import Vehicle
from swarmtag_core.live.plan import Plan
from swarmtag_ground.control.crashes import Crash, EndRun, Restart, process_of
from swarmtag_ground.control.status import Status

# The simulator's side includes the autopilots, and the agents that have no board.
Side = Literal["simulator", "ground"]

GROUND_RESTARTS = 3
LONGEST_LINE = 200  # characters of a cause, as the page is told it


def fly(
    plan: Plan,
    folder: RunFolder,
    sides: set[Side],
    show: Callable[[Status], None],
    boards: Sequence[Vehicle] = (),
) -> Result:
    """The match goes on without an agent that dies in flight, and with a new ground process for
    one that does. It then counts as broken. Any other death ends it, unless the run is left to an
    operator, who may restart the process.

    Without the ground station's side there is no outcome, and this runs until it is stopped.
    """
    with Supervisor(folder.logs, processes.PRELOAD) as supervisor:
        swarm = _Swarm(plan, folder, sides, show, supervisor)
        try:
            swarm.start(boards)
            return swarm.follow()
        except BaseException as error:
            swarm.stop(str(error) if isinstance(error, SwarmtagError) else "The run was stopped.")
            raise


class _Swarm:
    def __init__(
        self,
        plan: Plan,
        folder: RunFolder,
        sides: set[Side],
        show: Callable[[Status], None],
        supervisor: Supervisor,
    ) -> None:
        self._plan, self._folder, self._sides = plan, folder, sides
        self._show, self._supervisor = show, supervisor
        self._from_ground, self._ground_writes = supervisor.pipe()
        self._ground_reads, self._to_ground = supervisor.pipe()
        self._from_simulator, self._simulator_writes = supervisor.pipe()
        self._operated = "ground" in sides and not plan.start_at_once
        self._flying = "ground" not in sides
        self._finished = False
        self._agents: dict[str, int] = {}  # the vehicle of each agent that was started here
        self._crashes: dict[str, Crash] = {}  # that a new ground process must be told
        self._deaths: list[str] = []
        self._ground_restarts = 0

    def start(self, boards: Sequence[Vehicle]) -> None:
        plan, folder, start = self._plan, self._folder, self._supervisor.start
        if "ground" in self._sides:
            pipes = (self._ground_writes, self._ground_reads)
            start("ground", processes.ground, plan, folder.path, *pipes)
        local = [i for i in plan.instances if i.host is None and "simulator" in self._sides]
        if "simulator" in self._sides:
            start("simulator", processes.simulator, plan, folder.path, self._simulator_writes)
        hubs = (plan.simulator_address, plan.ground_address)
        for instance in local:
            arguments = (instance, *hubs, folder.models, plan.keys)
            start(process_of(instance.vehicle), processes.agent, *arguments)
        start_board_agents(plan, boards, self._supervisor)
        vehicles = [instance.vehicle for instance in local] + [board.id for board in boards]
        self._agents = {process_of(vehicle): vehicle for vehicle in vehicles}
        folder.write("processes.json", self._supervisor.pids())

    def follow(self) -> Result:
        while True:
            ended = self._supervisor.watch(self._from_ground, self._from_simulator)
            while self._from_ground.poll():
                self._hear_ground(self._from_ground.recv())
            if self._finished:
                return self._result()
            while self._from_simulator.poll():
                if isinstance(news := self._from_simulator.recv(), SwarmtagError):
                    if isinstance(news, InputError):
                        raise news
                    self._supervisor.stop({"simulator"})
                    ended["simulator"] = news
                else:
                    say(news)
            for name, how in ended.items():
                self._bear(name, how)

    def stop(self, cause: str) -> None:
        """Let the ground station tell the page why, and give the episodes that it has."""
        if self._finished or "ground" not in self._supervisor.pids():
            return
        self._to_ground.send(EndRun(_briefly(cause)))
        until = time.monotonic() + GRACE
        while "ground" in self._supervisor.pids() and time.monotonic() < until:
            self._supervisor.watch(self._from_ground, until=until)
            while self._from_ground.poll():
                if isinstance(news := self._from_ground.recv(), dict):
                    self._folder.keep_summary(news)

    def _hear_ground(self, news: Status | Restart | SwarmtagError | dict[str, Any]) -> None:
        match news:
            case Status():
                self._flying |= news.phase != "preflight" and not news.failure
                self._show(news)
            case Restart(process):
                self._restart(process, *(self._agents if process == "simulator" else ()))
            case SwarmtagError():
                raise news
            case summary:
                self._folder.keep_summary(summary)
                self._finished = summary["finished"]

    def _result(self) -> Result:
        if self._deaths:
            raise RunError("\n".join(self._deaths))
        if not self._folder.result:
            raise RunError("No episode was played to its end, so there is no score.")
        return self._folder.result

    def _bear(self, name: str, how: SwarmtagError) -> None:
        """Raises the error, unless the run can go on."""
        if isinstance(how, InputError) and not self._flying:
            raise how
        goes_on = self._operated or (self._flying and name != "simulator")
        if not goes_on or (name == "ground" and self._ground_restarts == GROUND_RESTARTS):
            raise RunError(str(how))
        warn(str(how))
        self._deaths.append(str(how))
        crash = Crash(name, _briefly(str(how)), self._agents.get(name))
        if name == "simulator":
            self._supervisor.stop(self._agents)
        if name == "ground":
            self._ground_restarts += 1
            self._restart(name)
        self._crashes[name] = crash
        if "ground" in self._sides:
            for each in self._crashes.values() if name == "ground" else [crash]:
                self._to_ground.send(each)

    def _restart(self, *names: str) -> None:
        for name in names:
            self._crashes.pop(name, None)
            if name not in self._supervisor.pids():
                self._supervisor.start_again(name)
        self._folder.write("processes.json", self._supervisor.pids())


def _briefly(cause: str) -> str:
    """Its first line and its last: a process's last output ends in its error."""
    first, *rest = (line.strip()[:LONGEST_LINE] for line in cause.splitlines() or [""])
    return " ".join([first, *rest[-1:]])
