"""What each process of a local run does. Each imports only what it needs."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from swarmtag_core.errors import SwarmtagError
from swarmtag_core.live.plan import Instance, Plan

# What the supervisor imports once for all agents.
PRELOAD = (__name__, "swarmtag_onboard.agent")


def simulator(plan: Plan, folder: Path, launcher: Connection) -> None:
    """Sends the launcher each line of progress while firmware boots, and any error."""
    from swarmtag_sim.live.simulator import Simulator

    try:
        with Simulator(plan, folder, launcher.send) as running:
            running.run()
    except SwarmtagError as error:
        launcher.send(error)


def agent(instance: Instance, simulator: str, ground: str, models: Path, keys: str | None) -> None:
    if instance.external:
        from swarmtag_onboard.external_agent import ExternalAgent

        ExternalAgent(instance, simulator, ground, keys).run()

    from swarmtag_onboard.agent import Agent
    from swarmtag_onboard.model_source import ModelFolder

    Agent(instance.vehicle, instance.link, simulator, ground, ModelFolder(models), keys).run()


def ground(plan: Plan, folder: Path, to_launcher: Connection, from_launcher: Connection) -> None:
    """Sends the launcher each status, summary and wish for a restart, and any error."""
    from swarmtag_ground.station import run_station
    from swarmtag_sim.tasks import task_starts

    # The pipe fills up while the launcher is suspended, and the match must not wait for that.
    with ThreadPoolExecutor(1) as sender:
        launcher = _LauncherPipes(sender, to_launcher, from_launcher)
        try:
            run_station(plan, folder, launcher, task_starts)
        except SwarmtagError as error:
            launcher.tell(error)


class _LauncherPipes(NamedTuple):
    sender: ThreadPoolExecutor
    writer: Connection
    reader: Connection

    def tell(self, news: object) -> None:
        self.sender.submit(self.writer.send, news)

    def news(self) -> Iterator[Any]:
        with suppress(EOFError):  # the launcher was killed, and this process is about to end
            while self.reader.poll():
                yield self.reader.recv()
