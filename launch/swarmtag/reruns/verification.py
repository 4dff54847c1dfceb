"""Feeds each agent's recorded inputs through its model, with the agent's own code."""

from functools import cache
from itertools import zip_longest

import numpy as np

from swarmtag.api.recordings import Verification
from swarmtag_core import columns as col
from swarmtag_core.live.messages import Inference, unpack_array
from swarmtag_core.policy.model import SELF_TEST_TOLERANCE, Policy
from swarmtag_core.storage.versioned import DamagedError
from swarmtag_ground.recording.reader import Recording
from swarmtag_onboard.policy_runner import PolicyRunner

TOLERANCE = SELF_TEST_TOLERANCE  # another processor rounds differently
FARTHEST = 1e30  # the difference from a command that is not finite, which JSON cannot hold


def verify(recording: Recording) -> Verification:
    @cache
    def policy_of(sha256: str) -> Policy | None:
        try:
            return Policy(recording.model(sha256), f"The recorded model {sha256[:12]}")
        except DamagedError:
            if not recording.damage:
                raise
            return None

    header, verdict = recording.header, Verification()
    reruns: dict[tuple[int, int, str], _AgentRerun] = {}
    for time, truth, reports, _ in recording.steps():
        step = round(truth.score.seconds / header.scenario.clock.period) if truth else None
        for vehicle, report in reports.items():
            if not (decision := report.decision):
                continue
            again = None
            if policy := policy_of(report.policy):
                if (key := (vehicle, report.episode, report.policy)) not in reruns:
                    runner = PolicyRunner(policy, header.scenario, header.teams[vehicle])
                    reruns[key] = _AgentRerun(runner)
                own = unpack_array(report.own, col.OWN_SIZE)[0]
                again = reruns[key].decide(own, decision, step)
            if again is None:
                verdict.unchecked += 1
                continue
            difference = _difference(again, decision)
            verdict.decisions += 1
            verdict.largest_difference = max(verdict.largest_difference, difference)
            if difference > TOLERANCE:
                verdict.mismatches += 1
                verdict.first_mismatch = verdict.first_mismatch or (
                    f"vehicle {vehicle} at {time:.2f} s sent {_show(decision)}, "
                    f"but its model gives {_show(again)}"
                )
    verdict.damage = recording.damage
    return verdict


class _AgentRerun:
    """One vehicle's model in one episode, with its memory as far as the reports show it."""

    def __init__(self, runner: PolicyRunner) -> None:
        self._runner = runner
        self._blank = runner.memory
        self._due = 0  # the number of the decision that the memory is ready for

    def decide(self, own: np.ndarray, sent: Inference, step: int | None) -> Inference | None:
        """What the model gives, or None where its memory cannot be known."""
        runner = self._runner
        if size := runner.policy.memory_size:
            if sent.sequence is None:
                return self._decide_unnumbered(own, sent, step)
            if sent.sequence == 0:
                runner.memory = self._blank
            elif sent.sequence != self._due:
                if len(sent.memory) != self._blank.nbytes:
                    return None
                runner.memory = unpack_array(sent.memory, size)
            self._due = sent.sequence + 1
        return runner.decide(own, sent.contacts, **sent.extras)

    def _decide_unnumbered(
        self, own: np.ndarray, sent: Inference, step: int | None
    ) -> Inference | None:
        """After a step with no decision, the memory may be as it was, further on, or blank."""
        runner = self._runner
        if step == self._due:
            self._due += 1
            return runner.decide(own, sent.contacts, **sent.extras)
        self._due = -1
        tries = []
        for memory in (runner.memory, self._blank):
            runner.memory = memory
            tries.append((runner.decide(own, sent.contacts, **sent.extras), runner.memory))
        again, runner.memory = min(tries, key=lambda each: _difference(each[0], sent))
        if _difference(again, sent) <= TOLERANCE:
            return again
        runner.memory = tries[0][1]
        return None


def _outputs(decision: Inference) -> list[float]:
    """The command, and then any radio message."""
    whole = len(decision.sent) // 4
    return [*decision.command, *np.frombuffer(decision.sent, "<f4", whole).tolist()]


def _difference(again: Inference, sent: Inference) -> float:
    gaps = [abs(a - b) for a, b in zip_longest(_outputs(again), _outputs(sent), fillvalue=FARTHEST)]
    return max(gap if gap < FARTHEST else FARTHEST for gap in gaps)


def _show(decision: Inference) -> str:
    return f"({', '.join(f'{value:.4f}' for value in _outputs(decision))})"
