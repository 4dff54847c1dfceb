"""What `compare` does: the same matches and the same rate-step test, all the way to firmware."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec
from rich.console import Console
from rich.table import Table

from swarmtag.cli.report import console
from swarmtag.live import planning, run
from swarmtag.live.firmware_choices import choose_each
from swarmtag.live.run_folder import make_run_folder, write_json
from swarmtag.step_test.flight import fly_model
from swarmtag.step_test.response import Response, cover
from swarmtag.step_test.supervised import run_step_test
from swarmtag.step_test.verdicts import milliseconds
from swarmtag_core.errors import RunError
from swarmtag_core.game.scenario import TeamName, load_scenario
from swarmtag_core.live.plan import AutopilotName
from swarmtag_core.storage.files import write_whole
from swarmtag_models.evaluation.episodes import evaluate
from swarmtag_models.policies import load_policy
from swarmtag_sim.physics import Physics

FORMAT = 1
MODELS: tuple[Physics, ...] = ("equations", "jsbsim")
TITLES = {"equations": "Eq. 1", "jsbsim": "JSBSim", "builtin": "built-in"}
TITLES |= {"ardupilot": "ArduPilot", "px4": "PX4"}


def compare(
    policy: str,
    against: str,
    team: TeamName,
    scenario_name: str,
    teams: str | None,
    seed: int,
    episodes: int,
    autopilots: Sequence[AutopilotName],
    firmware: Path | None,
    parameters: tuple[str, ...],
    open_ports: bool,
    out: Path | None,
) -> dict[str, Any]:
    scenario = load_scenario(scenario_name, teams)
    planning.check_size(scenario)
    red, blue = (policy, against) if team == "red" else (against, policy)
    load_policy(red).check_fit(scenario, "red")  # each match gives the warnings
    load_policy(blue).check_fit(scenario, "blue")
    chosen = choose_each(scenario, autopilots, firmware, parameters, open_ports)
    folder = make_run_folder(out, "compare")
    console.print(f"Keeping this comparison in {folder}", soft_wrap=True)

    # The short flights go first, so that bad firmware shows before any long one.
    responses: dict[str, Response] = {name: fly_model(scenario, name) for name in MODELS}
    for name, choices in chosen.items():
        console.print(f"{TITLES[name]}: rate steps")
        responses[name] = run_step_test(scenario, name, choices, folder / f"{name}-steps").response
    summaries: dict[str, Any] = {}
    for physics in MODELS:
        console.print(f"{TITLES[physics]}: matches")
        summaries[physics] = evaluate(scenario, red, blue, episodes, seed, physics).summary
    for name, choices in chosen.items():
        console.print(f"{TITLES[name]}: matches")
        program = choices.programs.get(name)
        live = run.Choices(
            scenario_name, red, blue, teams, seed, name, "max", None, folder / name, episodes,
            firmware=Path(program) if program else None,
            parameters=parameters if program else (),
            open_ports=open_ports,
        )  # fmt: skip
        summaries[name], deaths = run.fly(live, {"simulator", "ground"})
        if deaths:
            raise RunError("\n".join(deaths))

    spread = cover(scenario, (responses[name] for name in chosen))
    fragment = msgspec.toml.encode({"spread": spread})
    write_whole(folder / "spread.toml", fragment)
    comparison = {
        "format": FORMAT,
        "team": team,
        "platforms": {
            name: {"response": msgspec.to_builtins(responses[name]), **summary}
            for name, summary in summaries.items()
        },
        "covered": spread == scenario.spread,
        "fragment": fragment.decode(),
    }
    write_json(folder / "comparison.json", comparison)
    return comparison


def show_comparison(comparison: dict[str, Any], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(comparison))
        return
    team, platforms = comparison["team"], comparison["platforms"]
    reference = platforms["jsbsim"]
    tags = reference[team]["tags"]
    rows: dict[str, Callable[[dict[str, Any]], str]] = {
        "tags": lambda run: f"{run[team]['tags']:.1f}",
        "  95% interval": lambda run: _interval(run[team]["intervals"]["tags"]),
        "  of JSBSim's": lambda run: f"{run[team]['tags'] / tags:.0%}" if tags else "",
        "survivors": lambda run: f"{run[team]['survivors']:.1f}",
        "wins": lambda run: f"{run[team]['wins']:.0%}",
        "failsafes": lambda run: str(run.get("failsafes", "")),
        "roll, pitch lag (ms)": lambda run: milliseconds(run["response"]["rate_lag"][:2]),
        "yaw lag (ms)": lambda run: milliseconds(run["response"]["rate_lag"][2:]),
        "thrust bias": lambda run: f"{run['response']['thrust_bias']:+.1%}",
        "position error (m)": lambda run: f"{run['response']['position_error']:.2f}",
        "velocity error (m/s)": lambda run: f"{run['response']['velocity_error']:.2f}",
        "angle error (rad)": lambda run: f"{run['response']['angle_error']:.3f}",
        "latency (ms)": lambda run: milliseconds([run["response"]["latency"]]),
    }
    table = Table("", box=None)
    for name in platforms:
        table.add_column(TITLES[name], justify="right")
    for title, cell in rows.items():
        table.add_row(title, *map(cell, platforms.values()))
    other = "blue" if team == "red" else "red"
    click.echo(
        f"{reference[team]['policy']} ({team}) against {reference[other]['policy']}, "
        f"means of {reference['episodes']} matches\n"
    )
    Console(highlight=False).print(table)
    click.echo(
        "\nThe scenario's spread covers all of these:\n"
        if comparison["covered"]
        else "\nTo train for all of these, put this in the scenario:\n"
    )
    click.echo(comparison["fragment"], nl=False)


def _interval(bounds: Sequence[float] | None) -> str:
    return f"{max(bounds[0], 0):.1f}-{bounds[1]:.1f}" if bounds else ""
