"""Checks that an autopilot flies as policies are trained to expect."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec

from swarmtag.api.arguments import AnyPath, FirmwarePath, OpenPorts, Parameters, ScenarioSource
from swarmtag.api.entry_points import About, optional_path, public
from swarmtag.api.results import Outcome, Rows
from swarmtag_core.errors import RunError, SwarmtagError
from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.live.plan import AutopilotName
from swarmtag_core.storage.folders import make_folder

type Autopilots = Annotated[
    Sequence[AutopilotName], About("Default: builtin, and each firmware whose variable is set.")
]


@dataclass(frozen=True)
class Diagnosis(Outcome):
    """What `doctor` found on each autopilot."""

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
                f"  {'ok' if row['ok'] else 'WRONG':7}{row['check']:12}{row['found']}"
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
    out: Annotated[AnyPath | None, About("A new folder for the firmware's logs.", "DIR")] = None,
) -> Diagnosis:
    """Find the firmware, fly a rate-step test on it, and say what is wrong."""
    from swarmtag.live.firmware_choices import choose_each
    from swarmtag.step_test.supervised import run_step_test
    from swarmtag.step_test.verdicts import Finding, judge
    from swarmtag.terminal.console import say

    rules, program = load_scenario(scenario), optional_path(firmware)
    chosen = choose_each(rules, autopilot, program, parameter, open_ports, out is not None)
    if out:
        make_folder(Path(out))
    results, checks, failures = dict[str, Any](), list[dict[str, Any]](), list[SwarmtagError]()
    with tempfile.TemporaryDirectory() as scratch:
        for name, choices in chosen.items():
            say(f"Flying the test on {name}")
            results[name] = {"program": choices.programs.get(name, "part of swarmtag")}
            try:
                measured = run_step_test(rules, name, choices, Path(out or scratch, name))
            except SwarmtagError as error:
                failures.append(type(error)(f"{name}: {error}"))
                findings = [Finding("flight", False, "see below", "")]
                results[name] |= {"error": str(error)}
            else:
                findings = judge(measured, rules)
                failures += [
                    RunError(f"{name}, {f.check}: {f.found}. {f.mend}")
                    for f in findings
                    if not f.ok
                ]
                results[name] |= {"checks": {f.check: f.ok for f in findings}}
                results[name] |= msgspec.to_builtins(measured)
            results[name]["ok"] = all(finding.ok for finding in findings)
            checks += [{"autopilot": name, **finding._asdict()} for finding in findings]
    if failures:
        raise type(failures[0])("\n".join(map(str, failures))).after(Diagnosis(results, checks))
    return Diagnosis(results, checks)
