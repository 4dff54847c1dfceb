"""Runs the test in a process of its own, so that no firmware outlives the command."""

from multiprocessing.connection import Connection
from pathlib import Path

from swarmtag.live.supervisor import Supervisor
from swarmtag.step_test.response import Measurements
from swarmtag_core.errors import RunError, SwarmtagError
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.live.plan import AutopilotName, FirmwareChoices


def run_step_test(
    scenario: Scenario, autopilot: AutopilotName, firmware: FirmwareChoices, folder: Path
) -> Measurements:
    with Supervisor(folder / "logs") as supervisor:
        ours, theirs = supervisor.pipe()
        supervisor.start("step test", _fly, scenario, autopilot, firmware, folder, theirs)
        ended = supervisor.watch(ours)
        if not ours.poll():
            raise RunError("\n".join(map(str, ended.values())))
        if isinstance(outcome := ours.recv(), SwarmtagError):
            raise outcome
        return outcome


def _fly(
    scenario: Scenario,
    autopilot: AutopilotName,
    firmware: FirmwareChoices,
    folder: Path,
    launcher: Connection,
) -> None:
    from swarmtag.step_test.flight import fly_autopilot

    try:
        launcher.send(fly_autopilot(scenario, autopilot, firmware, folder))
    except SwarmtagError as error:
        launcher.send(error)
