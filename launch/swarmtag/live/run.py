"""What `match`, `sim` and `ground` do: check the options, make a plan and fly it."""

from contextlib import nullcontext
from pathlib import Path

from swarmtag.api.entry_points import optional_path
from swarmtag.api.expectations import OF_A_LIVE_RUN, check_expectations, read_expectations
from swarmtag.api.matches import MatchOptions
from swarmtag.api.results import Result
from swarmtag.live import external_teams, link_keys, planning, ports, swarm
from swarmtag.live.run_folder import RunFolder
from swarmtag.terminal.console import say, warn
from swarmtag.terminal.replay_offer import replay_offer
from swarmtag.terminal.scoreboard import scoreboard
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.live.fleet import Fleet, load_fleet
from swarmtag_core.live.plan import EXTERNAL
from swarmtag_core.storage.folders import new_folder
from swarmtag_models.policies import SHIPPED, choose_policies, load_policy, policy_path
from swarmtag_sim.scenarios import load_scenario
from swarmtag_sim.tasks import declare


def fly(options: MatchOptions, sides: set[swarm.Side], start_boards: bool = False) -> Result:
    scenario = load_scenario(options.scenario, options.teams)
    planning.check_importable(scenario.task)
    expected = read_expectations(options.expect, declare(scenario), OF_A_LIVE_RUN)
    fleet = load_fleet(Path(options.fleet)) if options.fleet else Fleet()
    vehicles = planning.list_vehicles(scenario, fleet)
    chosen = choose_policies(scenario, options.red, options.blue).items()
    sources = {team: source for team, source in chosen if str(source).lower() != EXTERNAL.name}
    planning.check_external(vehicle for vehicle in vehicles if vehicle.team not in sources)
    policies = {team: load_policy(source) for team, source in sources.items()}
    warnings = (line for team in policies for line in policies[team].check_fit(scenario, team))
    for warning in dict.fromkeys(warnings):
        warn(warning)
    planning.check_addresses(options)
    simulates = "simulator" in sides
    firmware = planning.choose_firmware_for(vehicles, scenario, options) if simulates else None
    keys = link_keys.choose_keys(fleet, on_ground="ground" in sides)

    # Two sides that are started apart cannot agree on a free block, so theirs is fixed.
    block = (
        ports.claim_block(len(vehicles), fleet.first_port)
        if len(sides) > 1
        else nullcontext(fleet.first_port or ports.FIRST_PORT)
    )
    with block as first_port, new_folder(optional_path(options.out), "match") as path:
        folder = RunFolder(path)
        kept = {t: folder.keep_model(policies[t].name, policy_path(sources[t])) for t in sources}
        plan = planning.make_plan(
            scenario,
            dict.fromkeys(TEAMS, EXTERNAL) | kept,
            fleet,
            first_port,
            autopilot=options.autopilot,
            seed=options.seed,
            episodes=options.episodes,
            lockstep=options.speed == "max",
            page_port=options.port,
            offered=tuple(folder.keep_model(name, path) for name, path in SHIPPED.items()),
            start_at_once=not options.wait,
            page_host=options.listen,
            forward=options.forward,
            keys=keys,
            firmware=firmware,
        )
        folder.write("plan.json", plan)
        say(f"Keeping this run in {path}")
        if simulates:
            external_teams.announce(plan, folder)
        try:
            with (
                replay_offer(plan, path, page_opened=not options.headless),
                scoreboard(plan.task, open_page=not options.headless) as show,
            ):
                result = swarm.fly(plan, folder, sides, show, fleet.boards * start_boards)
        except BaseException as error:
            vars(error)["result"] = folder.result
            if folder.result and not folder.result.as_dict()["finished"]:
                say(f"The run did not finish. Episodes in its result: {folder.result.episodes}.")
            raise
    external_teams.check_programs(plan, result)
    return check_expectations(expected, result)
