"""Runs an agent's model, one decision at a time."""

import itertools
import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NoReturn

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import RunError
from swarmtag_core.game.limits import limit_command
from swarmtag_core.game.observation import Observation, rules_row
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_core.live.failsafes import MODEL_TIMEOUT
from swarmtag_core.live.messages import Inference, pack_array, unpack_array
from swarmtag_core.live.radio import limit_message
from swarmtag_core.policy.model import ModelError, Policy

LOCKSTEP_TIMEOUT = 5.0  # s of wall time for one run of the model
HANG_TIMEOUT = 8  # s for a run that cannot be stopped; the simulator waits 10 for an agent
REPORTED_MEMORY = 256  # floats a decision, on average: a wider memory is reported less often


class PolicyRunner:
    """One vehicle's model in one episode."""

    def __init__(self, policy: Policy, scenario: Scenario, team: TeamName) -> None:
        self.policy = policy
        self._rules = rules_row(scenario, team)[None]
        self._limits = self._rules[0].tolist()
        self._masks: dict[int, np.ndarray] = {}  # by the number of contacts
        self._period = scenario.clock.period
        self.memory = policy.blank_memory(1)
        self._sequence = itertools.count()
        self._timed_out = False
        self.running_since: float | None = None

    def keep_pace(self, lockstep: bool) -> None:
        """In lockstep no vehicle time passes while the model runs, however busy the machine. But
        one that hangs at every step must not cost the match that long each time."""
        patient = lockstep and not self._timed_out
        self.policy.patience = LOCKSTEP_TIMEOUT if patient else MODEL_TIMEOUT

    def decide(self, own: np.ndarray, contacts: bytes, **extras: bytes) -> Inference:
        # At 5 Hz the caches are cold, and then each NumPy function costs ten times a list's.
        seen = unpack_array(contacts, col.CONTACT_SIZE)
        if len(seen) not in self._masks:
            self._masks[len(seen)] = np.ones((1, len(seen)), np.float32)
        observation = Observation(own[None], seen[None], self._masks[len(seen)], self._rules)
        if extras:
            extras = {name: extras[name] for name in self.policy.extras if name in extras}
            observation.extras = {name: self._unpack(name, data) for name, data in extras.items()}
        start = self.running_since = time.perf_counter()
        try:
            commands, memory, messages = self.policy.decide(observation, self.memory)
        except ModelError:
            self._timed_out |= time.perf_counter() - start >= self.policy.patience
            raise
        finally:
            self.running_since = None
        seconds = time.perf_counter() - start
        (raw,), state = commands.tolist(), own.tolist()
        if not math.isfinite(sum(raw)):
            raise ModelError("the model gave a command that is not finite")
        sequence, reported = next(self._sequence), b""
        if memory.size and sequence % math.ceil(memory.size / REPORTED_MEMORY) == 0:
            reported = pack_array(self.memory)
        self.memory = memory
        roll, pitch, yaw_rate = state[col.ROLL], state[col.PITCH], state[col.YAW_RATE]
        command = limit_command(raw, roll, pitch, self._limits, self._period, yaw_rate)
        sent = limit_message(messages[0].tolist()) if messages.size else b""
        return Inference(contacts, command, seconds, sequence, reported, sent=sent, **extras)

    def _unpack(self, name: str, data: bytes) -> np.ndarray:
        try:
            return unpack_array(data, self.policy.extras[name])[None]
        except ValueError:
            raise ModelError(f"the {name} do not have the model's columns") from None


def exit_on_hang(current: Callable[[], PolicyRunner | None]) -> NoReturn:
    """For a thread. ONNX Runtime stops a model only between operations, so one that hangs inside
    an operation takes its process with it. Looks are counted, as the process may be suspended."""
    last, looks = None, 0
    while True:
        time.sleep(1)
        since = runner.running_since if (runner := current()) else None
        last, looks = since, looks + 1 if since == last else 1
        if runner and since is not None and looks >= HANG_TIMEOUT:
            with suppress(OSError):
                cause = f"The model {runner.policy.name} hangs, and cannot be stopped."
                print(cause, file=sys.stderr, flush=True)
            os._exit(RunError.exit_status)
