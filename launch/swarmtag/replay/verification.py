"""Feeds each agent's recorded inputs through its model, with the agent's own code."""

from swarmtag.api.recordings import Verification
from swarmtag_core import columns as col
from swarmtag_core.live.messages import unpack_array
from swarmtag_core.policy.model import SELF_TEST_TOLERANCE, Policy
from swarmtag_ground.recording.reader import Recording
from swarmtag_onboard.policy_runner import PolicyRunner

TOLERANCE = SELF_TEST_TOLERANCE  # another processor rounds differently


def verify(recording: Recording) -> Verification:
    header, verdict = recording.header, Verification()
    policies: dict[str, Policy] = {}
    runners: dict[int, tuple[tuple[int, str], PolicyRunner]] = {}
    for step in recording.steps():
        for vehicle, report in step.reports.items():
            if not (decision := report.decision):
                continue
            if report.policy not in policies:
                name = f"The recorded model {report.policy[:12]}"
                policies[report.policy] = Policy(recording.model(report.policy), name)
            runner_key = (report.episode, report.policy)  # each starts with a blank memory
            if vehicle not in runners or runners[vehicle][0] != runner_key:
                runner = PolicyRunner(
                    policies[report.policy], header.scenario, header.teams[vehicle]
                )
                runners[vehicle] = runner_key, runner
            own = unpack_array(report.own, col.OWN_SIZE)[0]
            command = runners[vehicle][1].decide(own, decision.contacts).command
            gaps = [abs(a - b) for a, b in zip(command, decision.command, strict=True)]
            verdict.decisions += 1
            verdict.largest_difference = max(verdict.largest_difference, *gaps)
            if not all(gap <= TOLERANCE for gap in gaps):
                verdict.mismatches += 1
                verdict.first_mismatch = verdict.first_mismatch or (
                    f"vehicle {vehicle} at {step.time:.2f} s sent {_show(decision.command)}, "
                    f"but its model gives {_show(command)}"
                )
    return verdict


def _show(command: tuple[float, ...]) -> str:
    return f"({', '.join(f'{value:.4f}' for value in command)})"
