"""Flies one team, in every arena, from model files."""

from collections.abc import Sequence

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_sim.arenas import Arenas


class TeamPolicy:
    """Keeps each vehicle's memory between decisions.

    `choice` says which of `policies` flies in each arena, and may change when a match starts.
    """

    def __init__(self, policies: Sequence[Policy], arenas: Arenas, team: TeamName) -> None:
        self._policies, self._arenas, self._team = policies, arenas, team
        shape = arenas.playing(team).shape
        self.choice = np.zeros(shape[0], int)
        self._memories = [np.zeros((*shape, policy.memory_size), np.float32) for policy in policies]
        self._last = np.zeros((*shape, col.COMMAND_SIZE), np.float32)

    def commands(self, remember: bool = True) -> np.ndarray:
        """A row for each vehicle in play. Their messages go on the team radio."""
        observation = self._arenas.observe(self._team)
        arena, vehicle = np.nonzero(self._arenas.playing(self._team))
        commands = np.empty((len(arena), col.COMMAND_SIZE), np.float32)
        for index in np.unique(self.choice[arena]):
            rows = self.choice[arena] == index if len(self._policies) > 1 else slice(None)
            memory, places = self._memories[index], (arena[rows], vehicle[rows])
            memory[self._arenas.referee.steps == 0] = 0
            share = observation.take(rows)
            commands[rows], next_memory, sent = self._policies[index].decide(share, memory[places])
            self._arenas.send(self._team, sent, rows)
            if remember and memory.size:  # an agent keeps its memory through a failed decision
                sound = np.isfinite(commands[rows]).all(1, keepdims=True)
                memory[places] = np.where(sound, next_memory, memory[places])
        self._last[arena, vehicle] = commands
        return commands

    def kept_commands(self) -> np.ndarray:
        """The last ones again, unless a model counts on deciding at every step."""
        if any(policy.memory_size or policy.message_size for policy in self._policies):
            return self.commands()
        return self._last[self._arenas.playing(self._team)]
