"""One team's side of many matches, as a Gymnasium vector environment."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from swarmtag_core.errors import InputError
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_models.team_env.arenas import TeamArenas
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.env.parallel import NOT_FINITE
from swarmtag_sim.env.render import RENDER_MODES, Renderer
from swarmtag_sim.env.starts import Starts


class TeamVectorEnv(VectorEnv):
    """A row for each of the team's vehicles, arena by arena. See `TeamArenas` for what they hold.

    An arena starts its next match in the step that ends the last. Until then, the row of a vehicle
    that is out is all zeros and terminates at every step, so no return or memory runs through it.
    `infos["acted"]` is false for those rows: leave them out of a learner's batch.
    """

    def __init__(
        self,
        arenas: Arenas,
        team: TeamName,
        opponent: str | Path | None,
        repeat: int,
        reward: Mapping[str, float] | None,
        render_mode: str | None,
    ) -> None:
        self.arenas, self._starts = arenas, Starts(arenas)
        self._side = side = TeamArenas(arenas, team, opponent, repeat, reward)
        self._renderer, self.render_mode = Renderer(render_mode, arenas.scenario), render_mode
        self.metadata = {
            "autoreset_mode": AutoresetMode.SAME_STEP,
            "render_modes": list(RENDER_MODES),
            "render_fps": arenas.scenario.clock.decision_rate,
        }
        self.num_envs = side.playing.size
        self.single_observation_space = side.observation_space()
        self.single_action_space = side.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """After a seed, matches take the starts that `--seed` gives, as they begin."""
        if options:
            raise InputError("reset takes no options: each arena starts its next match by itself.")
        self._starts.begin(range(len(self._side.playing)), seed)
        self._renderer.show(self.arenas)
        return self._observe(), {}

    def step(
        self, actions: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        side, acted = self._side, self._side.playing
        terms = side.step(self._checked(actions, acted), self._renderer.show)
        terms, terminated = terms.reshape(self.num_envs, -1), ~side.playing.ravel()

        scores, scored = np.full(acted.shape, None), np.zeros(acted.shape, bool)
        scored[:, 0] = self.arenas.referee.over
        if ended := np.flatnonzero(scored[:, 0]).tolist():
            scores[ended, 0] = [self.score(arena) for arena in ended]
            self._starts.begin(ended)
        observations = self._observe()
        infos = {
            **_info("acted", acted.ravel(), np.ones(self.num_envs, bool)),
            **_info("score", scores.ravel(), scored.ravel()),
            **_info("final_obs", np.zeros(observations.shape, np.float32), terminated.copy()),
        }
        for term, values in zip(side.terms, terms.T, strict=True):
            infos |= _info(term, values, acted.ravel())
        return observations, terms @ side.weights, terminated, np.zeros_like(terminated), infos

    def score(self, arena: int) -> Score:
        """Of the match that is being played there."""
        return self.arenas.referee.score(arena)

    def render(self) -> tuple[np.ndarray] | None:
        """The first arena."""
        image = self._renderer.render(self.arenas)
        return None if image is None else (image,)

    def close_extras(self, **_: Any) -> None:
        self._renderer.close()

    def export(self, network: Any, path: str | Path, **provenance: Any) -> Policy:
        """Write a model file for `network`, as `TeamEnv.export` does."""
        return self._side.export(network, path, provenance)

    def _observe(self) -> np.ndarray:
        return self._side.observe().reshape(self.num_envs, -1)

    def _checked(self, actions: Any, acted: np.ndarray) -> np.ndarray:
        if not acted.any():
            raise InputError("No match has begun. Call `reset` before `step`.")
        try:
            actions = np.asarray(actions, np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"The actions must be an array of numbers: {error}") from None
        if actions.shape != (shape := self.action_space.shape):
            raise InputError(f"The actions have the shape {actions.shape}, not {shape}.")
        if not np.isfinite(actions[acted.ravel()]).all():
            raise InputError(f"An action {NOT_FINITE}")
        return actions.reshape(*acted.shape, -1)


def _info(name: str, values: np.ndarray, valid: np.ndarray) -> dict[str, np.ndarray]:
    """Gymnasium pairs each entry with a mask of the rows that have it."""
    return {name: values, f"_{name}": valid}
