"""Plays the same matches, and the same rate-step test, all the way from Eq. 1 to firmware."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from swarmtag.api.arguments import (
    Episodes,
    FirmwarePath,
    OpenPorts,
    Opponent,
    Parameters,
    PolicySource,
    RunsFolder,
    ScenarioSource,
    Seed,
    Teams,
)
from swarmtag.api.doctor import Autopilots
from swarmtag.api.entry_points import About, optional_path, public
from swarmtag.api.evaluation import evaluate
from swarmtag.api.matches import match
from swarmtag.api.results import Outcome, Result, Rows, even_rows
from swarmtag_core.game.declaration import Declaration, in_words
from swarmtag_core.game.intervals import Bounds, ratio_interval
from swarmtag_core.game.scenario import Physics, TeamName
from swarmtag_core.storage.files import write_json, write_whole
from swarmtag_core.storage.folders import new_folder
from swarmtag_sim.scenarios import load_scenario

if TYPE_CHECKING:
    from rich.console import RenderableType

FORMAT = 1
SATURATION = 0.95  # of the most that a figure can be
SATURATED = "\nJSBSim's figure is near the most there is, which hides losses. Try a harder pairing."
MODELS: tuple[Physics, ...] = ("equations", "jsbsim")
TITLES = {"equations": "Eq. 1", "jsbsim": "JSBSim", "builtin": "built-in"}
TITLES |= {"ardupilot": "ArduPilot", "px4": "PX4"}


@dataclass(frozen=True)
class Comparison(Outcome):
    """What `compare` found on each platform."""

    _summary: dict[str, Any]

    @property
    def _task(self) -> Declaration:
        return msgspec.convert(self._summary["platforms"]["jsbsim"]["task"], Declaration)

    def table(self) -> Rows:
        """A row for each platform, with the policy's means and the vehicle's response."""
        team = self._summary["team"]
        return even_rows(
            {
                "platform": name,
                **{f: run[team][f] for f in self._task.reported},
                "kept": run["kept"]["share"],
                **run["response"],
            }
            for name, run in self._summary["platforms"].items()
        )

    def _content(self) -> object:
        return self._summary

    def __rich__(self) -> RenderableType:
        from rich.console import Group
        from rich.table import Table

        from swarmtag.step_test.verdicts import milliseconds

        team, platforms = self._summary["team"], self._summary["platforms"]
        reference = platforms["jsbsim"]
        figure, task = self._task.headline, self._task
        mean, style = reference[team][figure], ".0%" if task.is_share(figure) else ".1f"
        rows: dict[str, Callable[[dict[str, Any]], str]] = {
            in_words(figure): lambda run: f"{run[team][figure]:{style}}",
            "  95% interval": lambda run: _interval(run[team]["intervals"][figure], style),
            "  of JSBSim's": lambda run: f"{run['kept']['share']:.0%}" if mean else "",
            "    95% interval": lambda run: _interval(run["kept"]["interval"], ".0%"),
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
        if task.teams == 1:
            del rows["wins"]
        table = Table("", box=None)
        for name in platforms:
            table.add_column(TITLES[name], justify="right")
        for title, cell in rows.items():
            table.add_row(title, *map(cell, platforms.values()))
        other = reference["blue" if team == "red" else "red"]
        against = f" against {other['policy']}" if other["size"] else ""
        return Group(
            f"{reference[team]['policy']} ({team}){against}, "
            f"means of {reference['episodes']} matches\n",
            table,
            *([SATURATED] if mean >= SATURATION * _headline(reference, team)[1].high else []),
            "\nThe scenario's spread covers all of these:\n"
            if self._summary["covered"]
            else "\nTo train for all of these, put this in the scenario:\n",
            self._summary["fragment"].rstrip(),
        )


def _interval(bounds: Sequence[float] | None, style: str) -> str:
    return "-".join(format(end, style) for end in bounds or ())


def _headline(run: dict[str, Any], team: TeamName) -> tuple[str, Bounds]:
    """The task's first figure, and what it can be."""
    task, size = msgspec.convert(run["task"], Declaration), run[team]["size"]
    bounds = task.bounds(size, run["red"]["size"] + run["blue"]["size"] - size)
    return task.headline, bounds[task.headline]


def _kept(result: Result, reference: Result, team: TeamName) -> dict[str, Any]:
    """The share of the reference's figure. Episodes are paired, as they have the same starts."""
    figure, bounds = _headline(reference.as_dict(), team)
    values, references = (
        [row[f"{team}_{figure}"] for row in r.table()] for r in (result, reference)
    )
    interval = None if result is reference else ratio_interval(values, references, bounds)
    return {
        "share": sum(values) / sum(references) if sum(references) else None,
        "interval": interval,
    }


@public
def compare(
    policy: PolicySource,
    scenario: ScenarioSource = "paper",
    *,
    against: Opponent = None,
    team: Annotated[TeamName, About("That the first policy flies.")] = "red",
    teams: Teams = None,
    seed: Seed = 0,
    episodes: Episodes = 10,
    autopilot: Autopilots = (),
    firmware: FirmwarePath = None,
    parameter: Parameters = (),
    open_ports: OpenPorts = False,
    out: RunsFolder = None,
) -> Comparison:
    """Play the same seeds on the equations, JSBSim, the built-in autopilot and firmware."""
    from swarmtag.live.firmware_choices import choose_each
    from swarmtag.live.planning import check_size
    from swarmtag.step_test.flight import fly_model
    from swarmtag.step_test.response import Response, cover
    from swarmtag.step_test.script import conditions
    from swarmtag.step_test.supervised import run_step_test
    from swarmtag.terminal.console import say
    from swarmtag_models.policies import choose_policies, load_policy, yardstick

    check_size(rules := load_scenario(scenario, teams))
    if against is None and rules.blue.size:
        against = yardstick(rules)
    red, blue = (policy, against) if team == "red" else (against, policy)
    for side, source in choose_policies(rules, red, blue).items():
        load_policy(source).check_fit(rules, side)  # each match gives the warnings
    chosen = choose_each(rules, autopilot, optional_path(firmware), parameter, open_ports)
    same: dict[str, Any] = {"red": red, "blue": blue, "seed": seed, "episodes": episodes}
    with new_folder(optional_path(out), "compare") as folder:
        say(f"Keeping this comparison in {folder}")
        # The short flights go first, so that bad firmware shows before any long one.
        setting = conditions(rules, team)
        responses: dict[str, Response] = {name: fly_model(setting, name) for name in MODELS}
        for name, choices in chosen.items():
            say(f"{TITLES[name]}: rate steps")
            steps = run_step_test(setting, name, choices, folder / f"{name}-steps")
            responses[name] = steps.response
        results: dict[str, Result] = {}
        for physics in MODELS:
            say(f"{TITLES[physics]}: matches")
            results[physics] = evaluate(rules, physics=physics, **same)
        for name, choices in chosen.items():
            say(f"{TITLES[name]}: matches")
            program = choices.programs.get(name)
            results[name] = match(
                rules, autopilot=name, speed="max", out=folder / name, headless=True, **same,
                firmware=program, parameter=parameter if program else (), open_ports=open_ports,
            )  # fmt: skip

        spread = cover(setting, (responses[name] for name in chosen))
        fragment = msgspec.toml.encode({"spread": spread})
        platforms = {
            name: {
                "response": msgspec.to_builtins(responses[name]),
                "kept": _kept(result, results["jsbsim"], team),
                **result.as_dict(),
            }
            for name, result in results.items()
        }
        summary: dict[str, Any] = {"format": FORMAT, "team": team, "platforms": platforms}
        summary |= {"covered": spread == rules.spread, "fragment": fragment.decode()}
        write_whole(folder / "spread.toml", fragment)
        write_json(folder / "comparison.json", summary)
    return Comparison(summary)
