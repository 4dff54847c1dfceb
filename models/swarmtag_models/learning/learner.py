"""The interface between the training loop and an algorithm, built in or the user's own."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch

from swarmtag_core.game.observation import Observation
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_models.learning.peers import Peers
from swarmtag_models.recipe import Recipe
from swarmtag_sim.tasks.declaring import default_weights


class Setup(NamedTuple):
    scenario: Scenario
    team: TeamName
    recipe: Recipe
    device: torch.device
    peers: Peers

    @property
    def terms(self) -> tuple[str, ...]:
        """The names of the task's reward terms."""
        return tuple(default_weights(self.scenario))


class TeamObservation(Observation):
    """It unpacks into a model's four inputs alone: a flying vehicle is not told the two below."""

    arena: np.ndarray  # [rows]
    vehicle: np.ndarray  # [rows], from 0 within the team

    @classmethod
    def of(cls, sensed: Observation, playing: np.ndarray) -> TeamObservation:
        observation = cls.from_inputs(sensed.inputs())
        *_, observation.arena, observation.vehicle = np.nonzero(playing)
        return observation


class Decision(NamedTuple):
    """Each array has a row for each of the team's vehicles in play."""

    commands: np.ndarray  # [rows, COMMAND_SIZE]: body rates and thrust
    actions: np.ndarray  # [rows, COMMAND_SIZE]: what was sampled, before any rate law
    memory: np.ndarray  # [rows, memory_size], for each vehicle's next decision
    notes: dict[str, np.ndarray]  # whatever the learner wants back in `Experience`
    messages: np.ndarray | None = None  # [rows, radio.size], where the team has a radio


class Rollout(NamedTuple):
    """What happened in all of a worker's arenas. An arena starts anew when its match ends.

    There is one frame more than there are steps. Its decisions were not flown: they serve to
    bootstrap from.
    """

    states: np.ndarray  # [frames, arenas, vehicles, OWN_SIZE]: the global state
    in_play: np.ndarray  # [frames, arenas, vehicles]
    actions: np.ndarray  # [frames, arenas, vehicles, COMMAND_SIZE]
    terms: np.ndarray  # [steps, arenas, vehicles, terms], in the order of `Setup.terms`
    ended: np.ndarray  # [steps, arenas]: the match ended with this step
    repeat: int  # decision steps of the game in each step here, over which `terms` are summed
    present: np.ndarray  # [frames, arenas, vehicles]: part of this match, in play or out
    commanded: tuple[TeamName, ...]  # the teams whose `actions` are their commands
    markers: np.ndarray = np.empty(0)  # [frames, arenas, markers, MARKER_SIZE]: the task's own

    @property
    def continues(self) -> np.ndarray:
        """[steps, arenas, vehicles]: the vehicle plays on in the same match after this step."""
        return self.in_play[1:] & ~self.ended[..., None]


class Experience(NamedTuple):
    """One team's part in a rollout. Rows are in the order of `np.nonzero(playing)`."""

    playing: np.ndarray  # [frames, arenas, team size]
    rewards: np.ndarray  # [steps, arenas, team size]
    observation: TeamObservation  # [rows, ...]
    memory: np.ndarray  # [rows, memory_size], as it was before the decision
    notes: dict[str, np.ndarray]  # [rows, ...]


class Learner(ABC):
    """Each worker has a copy. The loop seeds torch alike for all before it makes them, and apart
    before each rollout, so a learner that draws from torch repeats for a seed.
    """

    memory_size = 0
    # Whether `learn` keeps the copies equal through `setup.peers`. If not, there is one worker.
    shares_updates: ClassVar[bool] = False

    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    @abstractmethod
    def act(self, observation: TeamObservation, memory: np.ndarray) -> Decision:
        """Decide, with exploration. A vehicle's memory is zero when its match starts."""

    def follow(self, actions: np.ndarray, observation: TeamObservation) -> np.ndarray:
        """Commands for actions that are kept for another decision step, as in the warm-up."""
        return actions

    @abstractmethod
    def learn(self, rollout: Rollout, experience: Experience, progress: float) -> dict[str, float]:
        """Update, and return metrics. `progress` runs from 0 to 1 over the run."""

    @abstractmethod
    def policy(self) -> torch.nn.Module:
        """The module that `export_policy` makes the model file from."""

    @abstractmethod
    def state_dict(self) -> dict[str, Any]:
        """All that a checkpoint must keep: tensors, numbers and text, in lists and dicts."""

    @abstractmethod
    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Resume."""

    def start_from(self, state: dict[str, Any]) -> None:
        """Begin a new run from another run's state."""
        self.load_state_dict(state)
