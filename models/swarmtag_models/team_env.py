"""One team's side of the PettingZoo environment, in the form that most RL libraries want."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, SwarmtagWarning, suggest
from swarmtag_core.game.scenario import GRAVITY, TEAMS, Physics, Scenario, TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_models.actor.features import Features
from swarmtag_models.actor.heads import TiltHead
from swarmtag_models.adapters import FlatPolicy
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.export import export_policy
from swarmtag_models.policies import load_policy
from swarmtag_models.recipe import Recipe
from swarmtag_sim.arguments import check_count, check_keywords, reward_weights
from swarmtag_sim.parallel import SwarmTagEnv, stack_actions
from swarmtag_sim.referee import TERMS


class TeamEnv(ParallelEnv):
    """`team` plays a frozen `opponent`, with the help that the built-in learners get.

    An observation is the built-in actor's features and an action is the input of its tilt head,
    both flat and within +-1. An action is kept for `repeat` decision steps. The reward weights are
    the default recipe's. Other options are those of `parallel_env`.
    """

    @check_keywords
    def __init__(
        self,
        scenario: Scenario | str | Path = "paper",
        *,
        team: TeamName = "red",
        opponent: str | Path = "chaser",
        repeat: int = Recipe().repeat,
        teams: str | None = None,
        physics: Physics = "jsbsim",
        reward: Mapping[str, float] | None = None,
        spread: bool = False,
        render_mode: str | None = None,
    ) -> None:
        if team not in TEAMS:
            raise InputError(f"There is no team '{team}'. {suggest(str(team), TEAMS)}")
        if not isinstance(opponent, str | os.PathLike):
            raise InputError(f"opponent is a shipped policy or an .onnx file, not {opponent!r}.")
        repeat = check_count("repeat", repeat)
        self.game = game = SwarmTagEnv(
            scenario, teams=teams, physics=physics, spread=spread, render_mode=render_mode
        )
        defaults = {term: getattr(Recipe().reward, term) for term in TERMS}
        game.weights = reward_weights(reward, defaults, TERMS)
        self.metadata, self.render_mode = game.metadata, game.render_mode
        self._team, self._repeat, scenario = team, repeat, game.scenario
        (self._other,) = set(TEAMS) - {team}
        policy = load_policy(opponent)
        for warning in policy.check_fit(scenario, self._other):
            warnings.warn(warning, SwarmtagWarning, stacklevel=3)
        self._opponent = TeamPolicy([policy], game.arenas, self._other)
        senses = scenario.team(team).senses
        self._features, self._head = Features(senses.opponents, senses.mates), TiltHead()

        self.possible_agents = game.possible_agents[scenario.members(team)]
        self.agents: list[str] = []
        sizes = (self._features.size, col.COMMAND_SIZE)
        self.observation_spaces, self.action_spaces = (
            {agent: spaces.Box(-1, 1, (size,)) for agent in self.possible_agents} for size in sizes
        )
        self._scale = np.ones(col.OWN_SIZE + 1, np.float32)
        self._scale[col.POSITION], self._scale[col.VELOCITY] = scenario.arena.radius, GRAVITY
        self._scale[col.YAW], self._scale[col.TIME_LEFT] = np.pi, scenario.clock.duration
        self.state_space = spaces.Box(-np.inf, np.inf, (scenario.size * len(self._scale),))

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        self.game.reset(seed, options)
        self.agents = list(self.possible_agents)
        return self._observe(), {agent: {} for agent in self.agents}

    @torch.inference_mode()
    def step(self, actions: Mapping[str, np.ndarray]) -> tuple[dict[str, Any], ...]:
        """A vehicle that ends gets an observation of zeros."""
        game, acting = self.game, self.agents
        places = [self.possible_agents.index(agent) for agent in acting]
        kept = np.zeros((len(self.possible_agents), col.COMMAND_SIZE), np.float32)
        kept[places], rewards = stack_actions(actions, acting), np.zeros(len(kept))
        for _ in range(self._repeat):
            if not (playing := game.arenas.playing(self._team)[0]).any():
                break
            own, _, _, rules = game.arenas.observe(self._team)
            commands = self._head(*map(torch.from_numpy, (kept[playing], own, rules))).numpy()
            terms = game.arenas.step({self._team: commands, self._other: self._opponent.commands()})
            rewards += terms[0, game.scenario.members(self._team)] @ game.weights
            game.renderer.show(game.arenas)

        playing = game.arenas.playing(self._team)[0]
        self.agents = [a for a, plays in zip(self.possible_agents, playing, strict=True) if plays]
        ended = {agent: np.zeros(self._features.size, np.float32) for agent in acting}
        return (
            ended | self._observe(),
            dict(zip(acting, rewards[places].tolist(), strict=True)),
            {agent: agent not in self.agents for agent in acting},
            dict.fromkeys(acting, False),
            {agent: {} for agent in acting},
        )

    def state(self) -> np.ndarray:
        """The game's state, flat and at a scale near one, with zeros for a vehicle that is out."""
        state = self.game.state()
        return (state * state[:, -1:] / self._scale).ravel()

    def render(self) -> np.ndarray | None:
        return self.game.render()

    def close(self) -> None:
        self.game.close()

    def export(self, network: Any, path: str | Path, **provenance: Any) -> Policy:
        """Write a model file for `network`, which maps a batch of observations to actions.

        It is a torch module, or a Stable-Baselines3 algorithm or policy. A module with a
        `memory_size` maps observations and memories to actions and the next memories.
        """
        policy = FlatPolicy(self._features, network, self._head, self._repeat)
        return export_policy(policy, path, self.game.scenario, self._team, provenance)

    @torch.inference_mode()
    def _observe(self) -> dict[str, np.ndarray]:
        sensed = map(torch.from_numpy, self.game.arenas.observe(self._team))
        return dict(zip(self.agents, self._features(*sensed).numpy(), strict=True))
