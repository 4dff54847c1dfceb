"""Turns a command line's choices into a plan, and refuses bad ones before anything starts."""

import socket
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from swarmtag.api.entry_points import optional_path
from swarmtag.api.matches import MatchOptions, SimOptions
from swarmtag.api.swarms import SitlOptions
from swarmtag.live import ports
from swarmtag.live.firmware_choices import choose_firmware
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.live.fleet import Fleet, Vehicle
from swarmtag_core.live.plan import (
    EXTERNAL,
    LOOPBACK,
    MAX_VEHICLES,
    AutopilotName,
    Entry,
    FirmwareChoices,
    Instance,
    Plan,
    SitlChoices,
)
from swarmtag_core.mavlink.transports import listening_end, split_address
from swarmtag_core.storage.files import explained
from swarmtag_sim.tasks import declare


def check_importable(task: str) -> None:
    if task.startswith("__main__:"):
        raise InputError(
            f"A match's processes cannot import the task '{task}' from a script or a notebook. "
            "Put the class in a module of its own."
        )


def check_size(scenario: Scenario) -> None:
    if scenario.size > MAX_VEHICLES:
        raise InputError(
            f"A live match has {MAX_VEHICLES} vehicles at most, one for each MAVLink system id, "
            f"but this has {scenario.size}. Use smaller teams, or `swarmtag eval`."
        )


def list_vehicles(scenario: Scenario, fleet: Fleet) -> list[Vehicle]:
    """The fleet's vehicles, with local ones under the lowest free ids to fill each team."""
    check_size(scenario)
    free_ids = _free_ids(fleet)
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


def list_sitl_vehicles(count: int, fleet: Fleet) -> list[Vehicle]:
    """Likewise for a SITL swarm, which has no teams: all its vehicles count as red."""
    if len(fleet.vehicle) > count:
        raise InputError(f"The fleet lists {len(fleet.vehicle)} vehicles. Raise --vehicles.")
    if fleet.ground != LOOPBACK or fleet.simulator not in (None, LOOPBACK):
        raise InputError("A SITL swarm runs on one machine. Take ground and simulator out.")
    check_external(fleet.vehicle)
    local = [Vehicle(number, "red") for number in _free_ids(fleet)][: count - len(fleet.vehicle)]
    listed = [replace(vehicle, team="red") for vehicle in fleet.vehicle]
    return sorted(listed + local, key=lambda vehicle: vehicle.id)


def _free_ids(fleet: Fleet) -> Iterator[int]:
    taken = {vehicle.id for vehicle in fleet.vehicle}
    return (number for number in range(1, MAX_VEHICLES + 1) if number not in taken)


def check_external(vehicles: Iterable[Vehicle]) -> None:
    for vehicle in vehicles:
        if vehicle.host or vehicle.link:
            raise InputError(
                f"Vehicle {vehicle.id} is left to your own program, on this machine. Take its "
                "host and link out of the fleet file."
            )


def check_addresses(options: MatchOptions | SitlOptions) -> None:
    if options.port and not ports.is_free(options.port):
        raise InputError(f"Port {options.port} is in use. End what holds it, or change --port.")
    if options.listen:
        with explained(options.listen, "Change --listen."), socket.socket() as probe:
            probe.bind((options.listen, 0))
    if options.forward:
        try:
            split_address(options.forward)
        except ValueError as error:
            raise InputError(f"--forward: {error}") from None


def choose_firmware_for(
    vehicles: Sequence[Vehicle], scenario: Scenario, options: SimOptions | SitlOptions
) -> FirmwareChoices:
    on_controllers = ["px4" for vehicle in vehicles if vehicle.controller]
    if on_controllers and str(options.speed) not in ("1", "1.0"):
        raise InputError("A flight controller keeps its own time. Use --speed 1.")
    started_apart = on_controllers + [v.autopilot or "" for v in vehicles if v.attach]
    simulated = [
        v.autopilot or options.autopilot for v in vehicles if not (v.controller or v.attach)
    ]
    return choose_firmware(
        scenario, simulated, started_apart, optional_path(options.firmware), options.parameter,
        options.firmware_logs, options.open_ports, has_agents=isinstance(options, SimOptions),
    )  # fmt: skip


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
    vehicles: Sequence[Vehicle] = (),
    sitl: SitlChoices | None = None,
) -> Plan:
    simulator_host = fleet.simulator or fleet.ground
    instances = []
    for index, vehicle in enumerate(vehicles or list_vehicles(scenario, fleet)):
        port = first_port + ports.FIRST_INSTANCE + ports.PORTS_PER_INSTANCE * index
        external = sitl is not None or entries.get(vehicle.team) == EXTERNAL
        own_port = port + ports.EXTERNAL * external
        link = vehicle.link or f"udpout:{simulator_host if vehicle.host else LOOPBACK}:{own_port}"
        flown_by = "px4" if vehicle.controller else vehicle.autopilot or autopilot
        far_end = vehicle.far_end or listening_end(link) or ""
        instances.append(
            Instance(
                vehicle.id, vehicle.team, flown_by, vehicle.host,
                link, far_end, port + 1, vehicle.controller, attach=vehicle.attach,
            )
        )  # fmt: skip
        if external:
            shared = {"program_port": port, "client_port": own_port + 1}
            instances[-1] = replace(instances[-1], external=True, **shared)
    return Plan(
        scenario=scenario,
        task=declare(scenario),
        seed=seed,
        episodes=episodes,
        lockstep=lockstep,
        instances=tuple(instances),
        entries=entries,
        offered=tuple(e for e in dict.fromkeys((*entries.values(), *offered)) if e != EXTERNAL),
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
        sitl=sitl,
    )
