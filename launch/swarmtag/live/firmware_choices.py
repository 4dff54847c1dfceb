"""Finds the firmware that a run needs, and checks what the user asks of it."""

import math
import os
import re
import shutil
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
PREFIXES = ("/opt/px4", "/opt/px4-gazebo")  # of PX4's packages
GUIDES = {
    "ardupilot": "Download SITL_x86_64_linux_gnu/arducopter from "
    "https://firmware.ardupilot.org/Copter/stable/, or build it for SITL",
    "px4": "Install PX4's SITL package, or build px4_sitl_default "
    "(https://docs.px4.io/main/en/dev_setup/building_px4.html)",
}


def choose_firmware(
    scenario: Scenario,
    simulated: Iterable[str],
    started_apart: Iterable[str] = (),
    path: Path | None = None,
    assignments: Parameters = (),
    keep_logs: bool = False,
    open_ports: bool = False,
    has_agents: bool = True,
) -> FirmwareChoices:
    """`simulated` and `started_apart` name the autopilots that we start, and the rest."""
    programs = sorted(VARIABLES.keys() & simulated)
    names = sorted({*programs, *started_apart})
    if path and len(programs) != 1:
        mend = f"Set {' and '.join(VARIABLES.values())}" if programs else "Add --autopilot"
        raise InputError(f"--firmware needs a run with one kind of firmware. {mend}.")
    if assignments and len(names) != 1:
        raise InputError("--parameter needs a run with one kind of firmware. Check --autopilot.")
    return FirmwareChoices(
        {name: str(find_program(name, path)) for name in programs},
        {name: _read_parameters(name, scenario, assignments, has_agents) for name in names},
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
        if name == "builtin" or os.environ.get(VARIABLES[name]) or _find_installed(name)
    ]
    if firmware and not autopilots:
        raise InputError("Say with --autopilot which firmware --firmware is.")
    choices = choose_firmware(scenario, names, (), firmware, parameters, keep_logs, open_ports)
    for name in () if autopilots else sorted(VARIABLES.keys() - names):
        say(f"Leaving out {name}. {_how_to_get(name)}")
    return dict.fromkeys(names, choices)


def _how_to_get(name: str) -> str:
    return (
        f"swarmtag does not include {BY_NAME[name].title}. {GUIDES[name]}. Put "
        f"{Path(BUILT_AT[name]).name} on the PATH, or name it with --firmware or {VARIABLES[name]}."
    )


def _find_installed(name: str) -> str | None:
    folders = [*os.get_exec_path(), *(f"{prefix}/bin" for prefix in PREFIXES)]
    return shutil.which(Path(BUILT_AT[name]).name, path=os.pathsep.join(folders))


def find_program(name: str, path: Path | None = None) -> Path:
    """`path`, or else the variable's, is the program, or where it was built or installed."""
    title, variable, built = BY_NAME[name].title, VARIABLES[name], Path(BUILT_AT[name])
    if not (given := path or os.environ.get(variable) or _find_installed(name)):
        raise InputError(_how_to_get(name))
    source = "--firmware" if path else variable
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (never raises)
    places = [path / built, path / "bin" / built.name, path / built.name, path]
    if not (program := next(filter(os.path.isfile, places), None)):
        missing = places[0] if os.path.isdir(path) else path  # noqa: PTH112 (never raises)
        raise InputError(f"There is no {missing}. {source} must name {title}'s {built.name}.")
    if not os.access(program, os.X_OK):
        raise InputError(f"{program} is not executable. If it is {title}, run chmod +x on it.")
    return program.resolve()


def _read_parameters(
    name: str, scenario: Scenario, assignments: Parameters, has_agents: bool
) -> dict[str, float]:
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
        if has_agents and parts[1] in fixed:
            raise InputError(
                f"{parts[1]} cannot be chosen: what a command means depends on it, so every "
                "agent sets it."
            )
        values[parts[1]] = value
    return values
