"""One team's side of the PettingZoo environment, in the form that most RL libraries want."""

from collections.abc import Mapping
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from swarmtag_core import columns as col
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import GRAVITY, Physics, Scenario, TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_models.recipe import Recipe
from swarmtag_models.team_env.arenas import TeamArenas
from swarmtag_sim.env.arguments import check_keywords
from swarmtag_sim.env.parallel import SwarmTagEnv, stack_actions


class TeamEnv(ParallelEnv):
    """`team` plays a frozen `opponent`, by default the task's yardstick, with the help that the
    built-in learners get.

    `TeamArenas` describes the observations, actions and rewards. Other options are those of
    `parallel_env`.
    """

    @check_keywords
    def __init__(
        self,
        scenario: Scenario | str | Path = "paper",
        *,
        team: TeamName = "red",
        opponent: str | Path | None = None,
        repeat: int = Recipe().repeat,
        teams: str | None = None,
        physics: Physics = "jsbsim",
        reward: Mapping[str, float] | None = None,
        spread: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.game = game = SwarmTagEnv(
            scenario, teams=teams, physics=physics, spread=spread, render_mode=render_mode
        )
        self.metadata, self.render_mode = game.metadata, game.render_mode
        self._side, scenario = (
            TeamArenas(game.arenas, team, opponent, repeat, reward),
            game.scenario,
        )
        game.weights = self._side.weights  # one array, so that a change to it takes effect

        self.possible_agents = game.possible_agents[scenario.members(team)]
        self.agents: list[str] = []
        self.observation_spaces = {a: self._side.observation_space() for a in self.possible_agents}
        self.action_spaces = {a: self._side.action_space() for a in self.possible_agents}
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
        observations = dict(zip(self.agents, self._side.observe()[0], strict=True))
        return observations, {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, np.ndarray]) -> tuple[dict[str, Any], ...]:
        """A vehicle that ends gets an observation of zeros. Its info has its reward terms."""
        side, acting, acted = self._side, self.agents, self._side.playing
        kept = np.zeros((*acted.shape, side.action_size), np.float32)
        kept[acted] = stack_actions(actions, acting, side.action_size)
        terms = side.step(kept, self.game.renderer.show)[acted]
        self.agents = list(compress(self.possible_agents, side.playing[0]))
        columns = (
            side.observe()[acted],
            (terms @ side.weights).tolist(),
            [agent not in self.agents for agent in acting],
            [False] * len(acting),
            [dict(zip(side.terms, row, strict=True)) for row in terms.tolist()],
        )
        return tuple(dict(zip(acting, column, strict=True)) for column in columns)

    def score(self) -> Score:
        return self.game.score()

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
        return self._side.export(network, path, provenance)
