"""What each process of a local run does. Each imports only what it needs."""

from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from pathlib import Path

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


def ground(plan: Plan, folder: Path, launcher: Connection) -> None:
    """Sends the launcher each status and summary, and any error."""
    from swarmtag_ground.station import run_station
    from swarmtag_sim.tasks import task_starts

    # The pipe fills up while the launcher is suspended, and the match must not wait for that.
    with ThreadPoolExecutor(1) as sender:

        def tell(news: object) -> None:
            sender.submit(launcher.send, news)

        try:
            tell(run_station(plan, folder, tell, task_starts))
        except SwarmtagError as error:
            tell(error)
