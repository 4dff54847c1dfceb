"""One team against a frozen opponent, in every arena, as outside libraries want to see it."""

import os
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, SwarmtagWarning, suggest
from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_models.actor.features import Features
from swarmtag_models.actor.heads import TiltHead
from swarmtag_models.actor.speaker import MessageHead
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.export import export_policy
from swarmtag_models.policies import load_policy, yardstick
from swarmtag_models.team_env.adapters import FlatPolicy
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.env.arguments import check_count, reward_weights


class TeamArenas:
    """Arrays are [arenas, team size, ...], with zeros for a vehicle that is out.

    An observation is the built-in actor's features and an action is the input of its tilt head,
    both flat and within +-1. With a radio, an action ends with the input of `MessageHead`.
    An action is kept for `repeat` decision steps. The reward weights are
    the task's, under `reward`.
    """

    def __init__(
        self,
        arenas: Arenas,
        team: TeamName,
        opponent: str | Path | None,
        repeat: int,
        reward: Mapping[str, float] | None,
    ) -> None:
        if team not in (sides := arenas.scenario.sides):
            raise InputError(f"There is no team '{team}'. {suggest(str(team), sides)}")
        opponent = yardstick(arenas.scenario) if opponent is None else opponent
        if not isinstance(opponent, str | os.PathLike):
            raise InputError(f"opponent is a shipped policy or an .onnx file, not {opponent!r}.")
        self._arenas, self._team, self._repeat = arenas, team, check_count("repeat", repeat)
        self.terms = arenas.referee.terms
        self.weights = reward_weights(reward, arenas.referee.weights, self.terms)
        (self._other,) = set(TEAMS) - {team}
        policy = load_policy(opponent)
        for warning in policy.check_fit(arenas.scenario, self._other, batched=True):
            warnings.warn(warning, SwarmtagWarning, stacklevel=4)
        self._opponent = TeamPolicy([policy], arenas, self._other)
        senses = arenas.scenario.team(team).senses
        self._features, self._head = Features.of(senses), TiltHead()
        self._message_size, self.action_size = (
            senses.message_size,
            col.COMMAND_SIZE + senses.message_size,
        )
        self._message_head = MessageHead(senses.message_size) if senses.radio else None

    @property
    def playing(self) -> np.ndarray:
        return self._arenas.playing(self._team)

    def observation_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (self._features.size,))

    def action_space(self) -> spaces.Box:
        return spaces.Box(-1, 1, (self.action_size,))

    @torch.inference_mode()
    def observe(self) -> np.ndarray:
        playing = self.playing
        observations = np.zeros((*playing.shape, self._features.size), np.float32)
        if playing.any():
            inputs = self._arenas.observe(self._team).inputs()
            sensed = {name: torch.from_numpy(array) for name, array in inputs.items()}
            observations[playing] = self._features(**sensed).numpy()
        return observations

    @torch.inference_mode()
    def step(self, actions: np.ndarray, show: Callable[[Arenas], None]) -> np.ndarray:
        """The reward terms of the vehicles that acted. `show` is called at each decision step."""
        arenas, acted = self._arenas, self.playing
        members = arenas.scenario.members(self._team)
        terms = np.zeros((*acted.shape, len(self.terms)))
        for _ in range(self._repeat):
            if not (playing := self.playing).any():
                break
            own, _, _, rules = map(torch.from_numpy, arenas.observe(self._team))
            kept = torch.from_numpy(actions[playing])
            ours = self._head(kept[:, : col.COMMAND_SIZE], own, rules).numpy()
            if head := self._message_head:
                arenas.send(self._team, head(kept[:, col.COMMAND_SIZE :], own, rules).numpy())
            commands = {self._team: ours, self._other: self._opponent.commands()}
            terms += arenas.step(commands)[:, members]
            show(arenas)
        return terms * acted[..., None]

    def export(self, network: Any, path: str | Path, provenance: dict[str, Any]) -> Policy:
        policy = FlatPolicy(self._features, network, self._head, self._repeat, self._message_size)
        return export_policy(policy, path, self._arenas.scenario, self._team, provenance)
