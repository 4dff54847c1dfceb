"""The game as a PettingZoo parallel environment, for other people's algorithms."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.observation import input_shapes
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.env.arguments import check_flag, check_scenario, reward_weights
from swarmtag_sim.env.render import RENDER_MODES, Renderer
from swarmtag_sim.env.starts import Starts
from swarmtag_sim.physics import Physics

# The default weights in a game of tag: the bare score, with no shaping. Other tasks have their own.
TAG_REWARD = {"tag": 1.0, "tagged": -1.0, "left_arena": -1.0}
NOT_FINITE = "has NaN or infinity. Check whether its network has diverged."


class SwarmTagEnv(ParallelEnv):
    """Agents are `red_0`, ..., `blue_0`, ...

    An observation is a dict of one vehicle's inputs to a model file, and an action is its output:
    the command, and then the message if the team has a radio.
    The end of time is part of the game and is observed, so it terminates and never truncates.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "swarmtag_v0", "render_modes": list(RENDER_MODES)}

    def __init__(
        self,
        scenario: Scenario | str | Path = "paper",
        *,
        teams: str | None = None,
        physics: Physics = "jsbsim",
        reward: Mapping[str, float] | None = None,
        spread: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.scenario = scenario = check_scenario(scenario, teams)
        self.renderer, self.render_mode = Renderer(render_mode, scenario), render_mode
        self.metadata = self.metadata | {"render_fps": scenario.clock.decision_rate}  # type: ignore[misc]
        self.arenas = Arenas(scenario, 1, physics, 0, check_flag("spread", spread))
        referee = self.arenas.referee
        defaults = TAG_REWARD if scenario.task == "tag" else referee.weights
        self.weights = reward_weights(reward, defaults, referee.terms)
        self._starts = Starts(self.arenas)

        self._teams = {t: [f"{t}_{i}" for i in range(scenario.team(t).size)] for t in TEAMS}
        self.possible_agents = [*self._teams["red"], *self._teams["blue"]]
        self.agents: list[str] = []
        self._indices = {agent: index for index, agent in enumerate(self.possible_agents)}
        members = [(agent, team) for team in TEAMS for agent in self._teams[team]]
        self.observation_spaces = {agent: self._observation_space(t) for agent, t in members}
        self.action_spaces = {agent: self._action_space(team) for agent, team in members}
        self.state_space = _unbounded(scenario.size, col.OWN_SIZE + 1)
        self._last: dict[str, dict[str, np.ndarray]] = {}

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Box:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """A seed gives the starts that `--seed` gives, one after another at each reset."""
        self._starts.begin([0], seed)
        self.renderer.show(self.arenas)
        self._last = self._observe()
        self.agents = list(self._last)
        return dict(self._last), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, np.ndarray]) -> tuple[dict[str, Any], ...]:
        """A vehicle that ends gets its last observation again. Its info has its reward terms."""
        acting, commands, reds = self.agents, {}, int(self.arenas.playing("red").sum())
        for team, agents in zip(TEAMS, (acting[:reds], acting[reds:]), strict=True):
            rows = stack_actions(
                actions, agents, col.COMMAND_SIZE + self.scenario.team(team).senses.message_size
            )
            commands[team] = np.ascontiguousarray(rows[:, : col.COMMAND_SIZE])
            self.arenas.send(team, rows[:, col.COMMAND_SIZE :])
        terms = self.arenas.step(commands)[0]
        terms = terms[[self._indices[agent] for agent in acting]]
        self.renderer.show(self.arenas)

        observations = self._observe()
        self.agents = list(observations)
        self._last = {agent: observations.get(agent, self._last[agent]) for agent in acting}
        return (
            dict(self._last),
            dict(zip(acting, (terms @ self.weights).tolist(), strict=True)),
            {agent: agent not in observations for agent in acting},
            dict.fromkeys(acting, False),
            {
                agent: dict(zip(self.arenas.referee.terms, row, strict=True))
                for agent, row in zip(acting, terms.tolist(), strict=True)
            },
        )

    def state(self) -> np.ndarray:
        """[vehicles, OWN_SIZE + 1]: each vehicle's true own state, then 1 if it is in play."""
        in_play = self.arenas.referee.play_status[0, :, None] == col.IN_PLAY
        return np.concatenate([self.arenas.global_state()[0], in_play], axis=1)

    def score(self) -> Score:
        return self.arenas.referee.score(0)

    def render(self) -> np.ndarray | None:
        return self.renderer.render(self.arenas)

    def close(self) -> None:
        self.renderer.close()

    def _observe(self) -> dict[str, dict[str, np.ndarray]]:
        observations = {}
        for team in TEAMS:
            playing = np.flatnonzero(self.arenas.playing(team)[0]).tolist()
            inputs = self.arenas.observe(team).inputs()
            for member, *row in zip(playing, *inputs.values(), strict=True):
                observations[self._teams[team][member]] = dict(zip(inputs, row, strict=True))
        return observations

    def _observation_space(self, team: TeamName) -> spaces.Dict:
        shapes = input_shapes(self.scenario.team(team).senses)
        boxes = {name: _unbounded(*shape) for name, shape in shapes.items()}
        return spaces.Dict(list((boxes | {"mask": spaces.Box(0, 1, shapes["mask"])}).items()))

    def _action_space(self, team: TeamName) -> spaces.Box:
        limits = self.scenario.team(team).limits
        rates = np.array([limits.roll_rate, limits.pitch_rate, limits.yaw_rate], np.float32)
        message = np.ones(self.scenario.team(team).senses.message_size)
        low, high = [*-rates, limits.min_thrust, *-message], [*rates, limits.max_thrust, *message]
        return spaces.Box(np.array(low, np.float32), np.array(high, np.float32))


def stack_actions(actions: Mapping[str, np.ndarray], agents: list[str], size: int) -> np.ndarray:
    """[agents, size]"""
    if not isinstance(actions, Mapping):
        raise InputError("Give the actions as a dict, with one for each of `env.agents`.")
    if missing := [agent for agent in agents if agent not in actions]:
        raise InputError(f"There is no action for {', '.join(missing)}.")
    try:
        rows = np.array([actions[agent] for agent in agents], np.float32)
        rows = rows.reshape(len(agents), size)
    except TypeError, ValueError:
        raise InputError(f"Each action must be {size} numbers.") from None
    if not (finite := np.isfinite(rows).all(axis=1)).all():
        raise InputError(f"The action of {agents[finite.argmin()]} {NOT_FINITE}")
    return rows


def _unbounded(*shape: int) -> spaces.Box:
    return spaces.Box(-np.inf, np.inf, shape)
