"""Examines the flight controllers and boards of a fleet file, and changes nothing on them."""

import asyncio
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from swarmtag_core.errors import InputError, SwarmtagError
from swarmtag_core.findings import Finding
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.live.fleet import load_fleet
from swarmtag_core.mavlink.transports import open_transport
from swarmtag_ground.flashing.board import Board
from swarmtag_ground.flashing.fitness import examine_boards

type Outcome = list[Finding] | SwarmtagError


def examine_fleet(path: Path, scenario: Scenario) -> Iterator[tuple[str, str, Outcome]]:
    """For each: its name, where it is, and what was found."""
    fleet = load_fleet(path)
    controllers = {v.id: v.controller for v in fleet.vehicle if v.controller}
    if not (controllers or fleet.boards):
        raise InputError(f"{path}: no vehicle has a `controller` or a `host`. Leave out --fleet.")
    for vehicle, address in controllers.items():
        yield f"controller {vehicle}", address, _examine_controller(address, vehicle, scenario)
    boards = [Board(vehicle) for vehicle in fleet.boards]
    found = asyncio.run(examine_boards(boards))
    for board in boards:
        yield f"board {board.vehicle.id}", board.host, board.error or found[board]


def _examine_controller(address: str, vehicle: int, scenario: Scenario) -> Outcome:
    from swarmtag_sim.bridges import hitl_checks

    try:
        with closing(open_transport(address)) as line:
            sync = hitl_checks.greet(line, address, vehicle)
            return hitl_checks.examine(sync, address, sync.firmware.tuning(scenario))
    except SwarmtagError as error:
        return error
