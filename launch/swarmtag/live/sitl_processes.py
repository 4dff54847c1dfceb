"""The two processes of a SITL swarm. Each sends the launcher its news, and any error."""

from contextlib import ExitStack
from enum import Enum, auto
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

from swarmtag_core.errors import SwarmtagError, SwarmtagWarning
from swarmtag_core.live.plan import Plan


class Milestone(Enum):
    READY = auto()  # every vehicle can arm
    OVER = auto()  # its seconds have passed


class Page(NamedTuple):
    url: str


def simulator(plan: Plan, folder: Path, launcher: Connection) -> None:
    from swarmtag_sim.live.sitl_simulator import SitlSimulator

    try:
        with SitlSimulator(plan, folder, launcher.send) as running:
            running.prepare()
            launcher.send(Milestone.READY)
            running.run()
        launcher.send(Milestone.OVER)
    except SwarmtagError as error:
        launcher.send(error)


def ground(plan: Plan, folder: Path, launcher: Connection) -> None:
    from swarmtag_ground.sitl_station import SitlStation

    try:
        with ExitStack() as stack:
            station = SitlStation(plan, folder, stack)
            launcher.send(Page(station.url))
            station.run(lambda problem: launcher.send(SwarmtagWarning(problem)))
    except SwarmtagError as error:
        launcher.send(error)
