"""Finds the firmware that a run needs, and checks what the user asks of it."""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import get_args

from swarmtag.api.arguments import Parameters
from swarmtag.terminal.console import say
from swarmtag_core.errors import InputError
from swarmtag_core.firmware import BY_NAME
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.live.plan import AutopilotName, FirmwareChoices

VARIABLES: dict[str, str] = {"ardupilot": "SWARMTAG_ARDUPILOT", "px4": "SWARMTAG_PX4"}
BUILT_AT = {"ardupilot": "build/sitl/bin/arducopter", "px4": "build/px4_sitl_default/bin/px4"}
GUIDES = {
    "ardupilot": "https://ardupilot.org/dev/docs/building-the-code.html",
    "px4": "https://docs.px4.io/main/en/dev_setup/building_px4.html",
}


def choose_firmware(
    scenario: Scenario,
    simulated: Iterable[str],
    on_controllers: Iterable[str] = (),
    path: Path | None = None,
    assignments: Parameters = (),
    keep_logs: bool = False,
    open_ports: bool = False,
) -> FirmwareChoices:
    """`simulated` and `on_controllers` name the autopilots that run as processes and on boards."""
    programs = sorted(VARIABLES.keys() & simulated)
    names = sorted({*programs, *on_controllers})
    if path and len(programs) != 1:
        mend = f"Set {' and '.join(VARIABLES.values())}" if programs else "Add --autopilot"
        raise InputError(f"--firmware needs a run with one kind of firmware. {mend}.")
    if assignments and len(names) != 1:
        raise InputError("--parameter needs a run with one kind of firmware. Check --autopilot.")
    return FirmwareChoices(
        {name: str(find_program(name, path)) for name in programs},
        {name: _read_parameters(name, scenario, assignments) for name in names},
        keep_logs,
        open_ports,
    )


def choose_each(
    scenario: Scenario,
    autopilots: Sequence[AutopilotName],
    firmware: Path | None,
    parameters: Parameters,
    open_ports: bool,
    keep_logs: bool = False,
) -> dict[AutopilotName, FirmwareChoices]:
    """For commands that try autopilots in turn: those that are named, or else all it finds."""
    names = autopilots or [
        name
        for name in get_args(AutopilotName)
        if name == "builtin" or os.environ.get(VARIABLES[name])
    ]
    if firmware and not autopilots:
        raise InputError("Say with --autopilot which firmware --firmware is.")
    choices = choose_firmware(scenario, names, (), firmware, parameters, keep_logs, open_ports)
    for name in () if autopilots else sorted(VARIABLES.keys() - names):
        say(f"Leaving out {name}. {_how_to_get(name)}")
    return dict.fromkeys(names, choices)


def _how_to_get(name: str) -> str:
    return (
        f"swarmtag does not include {BY_NAME[name].title}. Build it for SITL ({GUIDES[name]}), and "
        f"name its {BUILT_AT[name]} with --firmware or {VARIABLES[name]}."
    )


def find_program(name: str, path: Path | None = None) -> Path:
    """`path`, or else the variable's, is the program or the source tree that it was built in."""
    title, variable = BY_NAME[name].title, VARIABLES[name]
    if path is None and not os.environ.get(variable):
        raise InputError(_how_to_get(name))
    source = "--firmware" if path else variable
    path = Path(os.path.expanduser(path or os.environ[variable]))  # noqa: PTH111 (never raises)
    program = path / BUILT_AT[name] if path.is_dir() else path
    if not program.is_file():
        raise InputError(f"There is no {program}. {source} must name {title}'s {BUILT_AT[name]}.")
    if not os.access(program, os.X_OK):
        raise InputError(f"{program} is not executable. {source} must name {title}'s program.")
    return program.resolve()


def _read_parameters(name: str, scenario: Scenario, assignments: Parameters) -> dict[str, float]:
    fixed = {spelling for p in BY_NAME[name].parameters(scenario) for spelling in p.spellings}
    if isinstance(assignments, Mapping):
        assignments = [f"{key}={value}" for key, value in assignments.items()]
    values = {}
    for assignment in assignments:
        parts = re.fullmatch(r"(\w{1,16})=(.+)", assignment.replace(" ", "").upper(), re.ASCII)
        try:
            value = float(parts[2]) if parts else math.nan
        except ValueError:
            value = math.nan
        if not parts or not abs(value) < 2**31:
            raise InputError(f"--parameter is written as NAME=NUMBER, not '{assignment}'.")
        if parts[1] in fixed:
            raise InputError(
                f"{parts[1]} cannot be chosen: what a command means depends on it, so every "
                "agent sets it."
            )
        values[parts[1]] = value
    return values
