"""Runs an agent's model, one decision at a time."""

import itertools
import math
import time

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.limits import limit_command
from swarmtag_core.game.observation import Observation, rules_row
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_core.live.messages import Inference, unpack_array
from swarmtag_core.policy.model import ModelError, Policy


class PolicyRunner:
    """One vehicle's model in one episode."""

    def __init__(self, policy: Policy, scenario: Scenario, team: TeamName) -> None:
        self.policy = policy
        self._rules = rules_row(scenario, team)[None]
        self._limits = self._rules[0].tolist()
        self._masks: dict[int, np.ndarray] = {}  # by the number of contacts
        self._period = scenario.clock.period
        self._memory = policy.blank_memory(1)
        self._sequence = itertools.count()

    def decide(self, own: np.ndarray, contacts: bytes) -> Inference:
        # At 5 Hz the caches are cold, and then each NumPy function costs ten times a list's.
        seen = unpack_array(contacts, col.CONTACT_SIZE)
        if len(seen) not in self._masks:
            self._masks[len(seen)] = np.ones((1, len(seen)), np.float32)
        observation = Observation(own[None], seen[None], self._masks[len(seen)], self._rules)
        start = time.perf_counter()
        commands, memory = self.policy.act(observation, self._memory)
        seconds = time.perf_counter() - start
        (raw,), state = commands.tolist(), own.tolist()
        if not math.isfinite(sum(raw)):
            raise ModelError("the model gave a command that is not finite")
        self._memory = memory
        roll, pitch, yaw_rate = state[col.ROLL], state[col.PITCH], state[col.YAW_RATE]
        command = limit_command(raw, roll, pitch, self._limits, self._period, yaw_rate)
        return Inference(contacts, command, seconds, next(self._sequence))
