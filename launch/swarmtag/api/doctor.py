"""Checks that an autopilot flies as policies are trained to expect."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any

import msgspec

from swarmtag.api.arguments import AnyPath, FirmwarePath, OpenPorts, Parameters, ScenarioSource
from swarmtag.api.entry_points import About, optional_path, public
from swarmtag.api.results import Outcome, Rows
from swarmtag_core.errors import RunError, SwarmtagError, printable
from swarmtag_core.findings import Finding
from swarmtag_core.live.plan import AutopilotName
from swarmtag_core.storage.folders import make_folder
from swarmtag_sim.scenarios import load_scenario

type Autopilots = Annotated[
    Sequence[AutopilotName], About("Default: builtin, and each firmware that is found.")
]


@dataclass(frozen=True)
class Diagnosis(Outcome):
    """What `doctor` found on each autopilot, flight controller or board."""

    _autopilots: dict[str, Any]
    _checks: Rows

    def table(self) -> Rows:
        """A row for each autopilot and check."""
        return list(self._checks)

    def _content(self) -> object:
        return self._autopilots

    def __rich__(self) -> str:
        lines = []
        for name in self._autopilots:
            lines.append(f"{name}: {self._autopilots[name]['program']}")
            lines += [
                f"  {'ok' if row['ok'] else 'WRONG':7}{row['check']:12}{printable(row['found'])}"
                for row in self._checks
                if row["autopilot"] == name
            ]
        return "\n".join(lines)


@public
def doctor(
    scenario: ScenarioSource = "paper",
    *,
    autopilot: Autopilots = (),
    firmware: FirmwarePath = None,
    parameter: Parameters = (),
    open_ports: OpenPorts = False,
    fleet: Annotated[
        AnyPath | None, About("Check its flight controllers and boards instead.", "FILE")
    ] = None,
    out: Annotated[AnyPath | None, About("A new folder for the firmware's logs.", "DIR")] = None,
) -> Diagnosis:
    """Find the firmware, fly a rate-step test on it, and say what is wrong.

    Where the teams' airframes differ, it flies each.
    With a fleet file it checks that hardware, and flies only on the autopilots that are named.
    """
    from swarmtag.live.firmware_choices import choose_each
    from swarmtag.live.hardware_checks import examine_fleet
    from swarmtag.step_test.script import conditions
    from swarmtag.step_test.supervised import run_step_test
    from swarmtag.step_test.verdicts import judge
    from swarmtag.terminal.console import say

    rules, program = load_scenario(scenario), optional_path(firmware)
    chosen = {}
    if autopilot or firmware or parameter or not fleet:
        chosen = choose_each(rules, autopilot, program, parameter, open_ports, out is not None)
    if out:
        make_folder(Path(out))
    results, checks, failures = dict[str, Any](), list[dict[str, Any]](), list[SwarmtagError]()

    def note(
        name: str, what: str, outcome: list[Finding] | SwarmtagError, step: str = "link"
    ) -> None:
        results[name] = {"program": what}
        if isinstance(outcome, SwarmtagError):
            failures.append(type(outcome)(f"{name}: {outcome}"))
            findings = [Finding(step, False, "see below", "")]
            results[name]["error"] = str(outcome)
        else:
            findings = outcome
            wrong = (f for f in findings if not f.ok)
            failures.extend(RunError(f"{name}, {f.check}: {f.found}. {f.mend}") for f in wrong)
            results[name]["checks"] = {finding.check: finding.ok for finding in findings}
        results[name]["ok"] = all(finding.ok for finding in findings)
        checks.extend({"autopilot": name, **finding._asdict()} for finding in findings)

    for examined in examine_fleet(Path(fleet), rules) if fleet else ():
        note(*examined)
    teams = rules.sides if rules.airframe_of("red") != rules.airframe_of("blue") else ("red",)
    with tempfile.TemporaryDirectory() as scratch:
        for (autopilot_name, choices), team in product(chosen.items(), teams):
            name = autopilot_name if len(teams) == 1 else f"{autopilot_name}-{team}"
            setting = conditions(rules, team)
            say(f"Flying the test on {name}")
            what = choices.programs.get(autopilot_name, "part of swarmtag")
            try:
                measured = run_step_test(
                    setting, autopilot_name, choices, Path(out or scratch, name)
                )
            except SwarmtagError as error:
                note(name, what, error, "flight")
            else:
                note(name, what, judge(measured, setting))
                results[name] |= msgspec.to_builtins(measured)
    if failures:
        raise type(failures[0])("\n".join(map(str, failures))).after(Diagnosis(results, checks))
    return Diagnosis(results, checks)
