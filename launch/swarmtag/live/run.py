"""What `match`, `sim` and `ground` do: check the choices, make a plan, fly it, show the result."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from swarmtag.cli import report
from swarmtag.cli.expectations import OF_A_LIVE_RUN, check_expectations, read_expectations
from swarmtag.cli.scoreboard import scoreboard
from swarmtag.live import link_keys, planning, ports, swarm
from swarmtag.live.firmware_choices import choose_firmware
from swarmtag.live.run_folder import RunFolder
from swarmtag_core.errors import InputError, RunError
from swarmtag_core.game.scenario import TEAMS, Scenario, load_scenario
from swarmtag_core.live.fleet import Fleet, Vehicle, load_fleet
from swarmtag_core.live.plan import AutopilotName, FirmwareChoices
from swarmtag_models.policies import SHIPPED, load_policy, policy_path


@dataclass(frozen=True)
class Choices:
    """The command line's, by the names of its options."""

    scenario_name: str
    red: str
    blue: str
    teams: str | None
    seed: int
    autopilot: AutopilotName
    speed: str
    fleet_file: Path | None
    out: Path | None
    episodes: int = 1
    port: int | None = None
    listen: str | None = None
    forward: str | None = None
    headless: bool = True
    wait: bool = False
    as_json: bool = False
    expect: tuple[str, ...] = ()
    firmware: Path | None = None
    parameters: tuple[str, ...] = ()
    firmware_logs: bool = False
    open_ports: bool = False
    start_boards: bool = False


def run(choices: Choices, sides: set[swarm.Side]) -> None:
    expected = read_expectations(choices.expect, OF_A_LIVE_RUN)
    summary, deaths = fly(choices, sides)
    report.show_summary(summary, choices.as_json)
    if deaths:
        raise RunError("\n".join(deaths))
    check_expectations(expected, summary)


def fly(choices: Choices, sides: set[swarm.Side]) -> swarm.SwarmResult:
    scenario = load_scenario(choices.scenario_name, choices.teams)
    fleet = load_fleet(choices.fleet_file) if choices.fleet_file else Fleet()
    vehicles = planning.list_vehicles(scenario, fleet)
    sources = dict(zip(TEAMS, (choices.red, choices.blue), strict=True))
    policies = {team: load_policy(source) for team, source in sources.items()}
    warnings = (line for team in TEAMS for line in policies[team].check_fit(scenario, team))
    for warning in dict.fromkeys(warnings):
        report.warn(warning)
    if choices.port and not ports.is_free(choices.port):
        raise InputError(f"Port {choices.port} is in use. End what holds it, or change --port.")
    firmware = _choose_firmware(choices, scenario, vehicles) if "simulator" in sides else None
    keys = link_keys.choose_keys(fleet, on_ground="ground" in sides)
    boards = fleet.boards if len(sides) > 1 or choices.start_boards else []

    # Two sides that are started apart cannot agree on a free block, so theirs is fixed.
    block = (
        ports.claim_block(len(vehicles), fleet.first_port)
        if len(sides) > 1
        else nullcontext(fleet.first_port or ports.FIRST_PORT)
    )
    with block as first_port:
        folder = RunFolder(choices.out)
        plan = planning.make_plan(
            scenario,
            {t: folder.keep_model(policies[t].name, policy_path(sources[t])) for t in TEAMS},
            fleet,
            first_port,
            autopilot=choices.autopilot,
            seed=choices.seed,
            episodes=choices.episodes,
            lockstep=choices.speed == "max",
            page_port=choices.port,
            offered=tuple(folder.keep_model(name, path) for name, path in SHIPPED.items()),
            start_at_once=not choices.wait,
            page_host=choices.listen,
            forward=choices.forward,
            keys=keys,
            firmware=firmware,
        )
        folder.write("plan.json", plan)
        report.console.print(f"Keeping this run in {folder.path}", soft_wrap=True)
        with scoreboard(open_page=not choices.headless) as show:
            outcome = swarm.fly(plan, folder, sides, show, boards)
    try:
        folder.write("result.json", outcome.summary)
    except InputError as error:  # a full disk must not cost the result
        report.warn(str(error))
    return outcome


def _choose_firmware(
    choices: Choices, scenario: Scenario, vehicles: list[Vehicle]
) -> FirmwareChoices:
    on_controllers = ["px4" for vehicle in vehicles if vehicle.controller]
    if on_controllers and choices.speed == "max":
        raise InputError("A flight controller keeps its own time. Use --speed 1.")
    simulated = [
        vehicle.autopilot or choices.autopilot for vehicle in vehicles if not vehicle.controller
    ]
    return choose_firmware(
        scenario, simulated, on_controllers, choices.firmware, choices.parameters,
        choices.firmware_logs, choices.open_ports,
    )  # fmt: skip
