"""Turns a command line's choices into a plan, and refuses bad ones before anything starts."""

import itertools

from swarmtag.live import ports
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.live.fleet import Fleet, Vehicle
from swarmtag_core.live.plan import (
    LOOPBACK,
    MAX_VEHICLES,
    AutopilotName,
    Entry,
    FirmwareChoices,
    Instance,
    Plan,
)
from swarmtag_core.mavlink.transports import listening_end


def check_size(scenario: Scenario) -> None:
    if scenario.size > MAX_VEHICLES:
        raise InputError(
            f"A live match has {MAX_VEHICLES} vehicles at most, one for each MAVLink system id, "
            f"but this has {scenario.size}. Use smaller teams, or `swarmtag eval`."
        )


def list_vehicles(scenario: Scenario, fleet: Fleet) -> list[Vehicle]:
    """The fleet's vehicles, with local ones under the lowest free ids to fill each team."""
    check_size(scenario)
    taken = {vehicle.id for vehicle in fleet.vehicle}
    free_ids = (number for number in itertools.count(1) if number not in taken)
    vehicles: list[Vehicle] = []
    for team in TEAMS:
        listed = [vehicle for vehicle in fleet.vehicle if vehicle.team == team]
        size = scenario.team(team).size
        if len(listed) > size:
            raise InputError(
                f"The fleet lists {len(listed)} {team} vehicles, but the team has {size}. "
                "Raise it with --teams."
            )
        local = [Vehicle(next(free_ids), team) for _ in range(size - len(listed))]
        vehicles += sorted(listed + local, key=lambda vehicle: vehicle.id)
    return vehicles


def make_plan(
    scenario: Scenario,
    entries: dict[TeamName, Entry],
    fleet: Fleet,
    first_port: int,
    *,
    autopilot: AutopilotName = "builtin",
    seed: int = 0,
    episodes: int = 1,
    lockstep: bool = False,
    page_port: int | None = None,
    offered: tuple[Entry, ...] = (),
    start_at_once: bool = True,
    page_host: str | None = None,
    forward: str | None = None,
    keys: str | None = None,
    firmware: FirmwareChoices | None = None,
) -> Plan:
    simulator_host = fleet.simulator or fleet.ground
    instances = []
    for index, vehicle in enumerate(list_vehicles(scenario, fleet)):
        port = first_port + ports.FIRST_INSTANCE + ports.PORTS_PER_INSTANCE * index
        link = vehicle.link or f"udpout:{simulator_host if vehicle.host else LOOPBACK}:{port}"
        flown_by = "px4" if vehicle.controller else vehicle.autopilot or autopilot
        far_end = vehicle.far_end or listening_end(link) or ""
        instances.append(
            Instance(
                vehicle.id, vehicle.team, flown_by, vehicle.host,
                link, far_end, port + 1, vehicle.controller, attach=vehicle.attach,
            )
        )  # fmt: skip
    return Plan(
        scenario=scenario,
        seed=seed,
        episodes=episodes,
        lockstep=lockstep,
        instances=tuple(instances),
        entries=entries,
        offered=tuple(dict.fromkeys((*entries.values(), *offered))),
        simulator_host=simulator_host,
        simulator_port=first_port + ports.SIMULATOR,
        ground_host=fleet.ground,
        ground_port=first_port + ports.GROUND,
        page_port=page_port or first_port + ports.PAGE,
        start_at_once=start_at_once,
        keys=keys,
        firmware=firmware or FirmwareChoices(),
        page_host=page_host or LOOPBACK,
        forward=forward,
    )
