"""A team's experience as tensors, and its minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import GRAVITY, TEAMS, Scenario
from swarmtag_models.learning.learner import Experience, Rollout, Setup

TOKEN_SIZE = 13
MARKER_TOKEN_SIZE = 9


class Batch(NamedTuple):
    """Some frames, each one arena at one step, and a row for each decision of the team in them."""

    tokens: Tensor  # [frames, vehicles, TOKEN_SIZE + COMMAND_SIZE]: global state and joint action
    shares: Tensor  # [frames, 2, vehicles]: 1 / team size if in play; own team, then opponents
    row: Tensor  # [rows]: its place in `Experience`
    frame: Tensor  # [rows]: its place in `tokens`
    vehicle: Tensor  # [rows]
    features: Tensor  # [rows, features]
    action: Tensor  # [rows, COMMAND_SIZE]
    mean: Tensor  # [rows, COMMAND_SIZE], of the Gaussian that the action was drawn from
    deviation: Tensor  # [rows, COMMAND_SIZE]
    markers: Tensor | None = None  # [frames, markers, MARKER_TOKEN_SIZE], sensed or not


class Batches:
    """Minibatches hold whole frames, so that the critic encodes each arena once."""

    def __init__(self, rollout: Rollout, experience: Experience, setup: Setup) -> None:
        self._device = setup.device
        members = setup.scenario.members(setup.team)
        self._first = members.start
        self._frames, self._arenas, size = experience.playing.shape
        self._rows = np.full((self._frames * self._arenas, size), -1)
        self._rows[experience.playing.reshape(-1, size)] = np.arange(experience.playing.sum())

        sides = np.zeros((2, setup.scenario.size), np.float32)
        sides[0, members] = 1
        sides[1] = 1 - sides[0]
        sizes = (rollout.present[:, :, None] * sides).sum(3, keepdims=True)
        shares = rollout.in_play[:, :, None] * (sides / np.maximum(sizes, 1))
        self._shares = self.tensor(shares).flatten(0, 1)
        states, actions = (
            self.tensor(rollout.states),
            self.tensor(_scaled_actions(rollout, setup.scenario)),
        )
        self._tokens = _tokens(states, actions, setup.scenario).flatten(0, 1)
        self._markers = None
        if rollout.markers.size:
            self._markers = self.tensor(_marker_tokens(rollout.markers, setup)).flatten(0, 1)
        notes = ("features", "action", "mean", "deviation")
        self._notes = [self.tensor(experience.notes[name]) for name in notes]

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self._device)

    def in_order(self, count: int) -> Iterator[Batch]:
        """Every row, the last frame's too, in `count` parts."""
        return map(self._select, np.array_split(np.arange(len(self._rows)), count))

    def shuffled(self, count: int, sequence: int) -> Iterator[tuple[Batch, np.ndarray]]:
        """The rows that were flown, in `count` parts made of runs of `sequence` steps.

        With each comes [sequence, runs * team size]: whether each vehicle of each run has a row at
        each step. Rows are in that order.
        """
        steps = self._frames - 1
        starts, arenas = np.divmod(
            torch.randperm(-(-steps // sequence) * self._arenas).numpy(), self._arenas
        )
        for runs in np.array_split(np.arange(len(starts)), count):
            step = starts[runs] * sequence + np.arange(sequence)[:, None]
            frames, flown = np.minimum(step, steps) * self._arenas + arenas[runs], step < steps
            present = (self._rows[frames] >= 0) & flown[..., None]
            yield self._select(frames[flown]), present.reshape(sequence, -1)

    def _select(self, frames: np.ndarray) -> Batch:
        table = self._rows[frames]
        frame, member = np.nonzero(table >= 0)
        chosen, row = self.tensor(frames), self.tensor(table[frame, member])
        features, action, mean, deviation = (note.index_select(0, row) for note in self._notes)
        return Batch(
            self._tokens.index_select(0, chosen),
            self._shares.index_select(0, chosen),
            row,
            self.tensor(frame),
            self.tensor(member + self._first),
            features,
            action,
            mean,
            deviation,
            None if self._markers is None else self._markers.index_select(0, chosen),
        )


def _scaled_actions(rollout: Rollout, scenario: Scenario) -> np.ndarray:
    """A command becomes the action that the `rates` head would turn into it, within +-1."""
    actions = rollout.actions.copy()
    for team in rollout.commanded:
        limits, commands = scenario.team(team).limits, actions[:, :, scenario.members(team)]
        half = (limits.max_thrust - limits.min_thrust) / 2
        commands[..., col.THRUST] -= limits.min_thrust + half
        commands /= np.maximum([limits.roll_rate, limits.pitch_rate, limits.yaw_rate, half], 1e-6)
    return np.nan_to_num(actions)  # no model file is trusted


def _marker_tokens(markers: np.ndarray, setup: Setup) -> np.ndarray:
    """At the scales of `_tokens`, and zeros for one that is hidden."""
    arena, team = setup.scenario.arena, TEAMS.index(setup.team)
    owner = markers[..., col.MARKER_TEAM, None]
    columns = [
        markers[..., col.POSITION] / (arena.radius / 2, arena.radius / 2, arena.ceiling),
        markers[..., col.MARKER_RADIUS, None] / (arena.radius / 2),
        markers[..., [col.MARKER_KIND, col.MARKER_VALUE]],
        owner == (team, 1 - team),
        np.ones_like(owner),
    ]
    present = markers[..., col.MARKER_PRESENT, None] != col.HIDDEN
    return np.where(present, np.concatenate(columns, -1), 0).astype(np.float32)


def _tokens(states: Tensor, actions: Tensor, scenario: Scenario) -> Tensor:
    """Each vehicle's state at a scale near one, in TOKEN_SIZE numbers, and then its action."""
    arena = scenario.arena
    scales = {
        col.NORTH: arena.radius / 2,
        col.EAST: arena.radius / 2,
        col.DOWN: arena.ceiling,
        **dict.fromkeys((col.V_NORTH, col.V_EAST, col.V_DOWN), GRAVITY),
        **dict.fromkeys((col.ROLL, col.PITCH, col.YAW_RATE), 0.5),
        col.HELD: 1.0,
        col.TIME_LEFT: scenario.clock.duration,
    }
    scaled = states @ (
        torch.eye(col.OWN_SIZE)[:, list(scales)] / torch.tensor([*scales.values()])
    ).to(states)
    yaw = states[..., col.YAW, None].contiguous()
    return torch.cat([scaled, yaw.cos(), yaw.sin(), actions.clamp(-1, 1)], -1)
