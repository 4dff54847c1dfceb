"""Teaches an actor what to send: each listener's loss flows back into those who spoke to it."""

import numpy as np
import torch
from torch import Tensor

from swarmtag_core import columns as col
from swarmtag_models.actor import Actor
from swarmtag_models.learning.batch import Batch, Batches
from swarmtag_models.learning.learner import Experience


class MessagePaths:
    """Where each message that was heard in a rollout came from."""

    def __init__(self, actor: Actor, experience: Experience, batches: Batches) -> None:
        self._actor = actor
        observation, notes = experience.observation, experience.notes
        heard = observation.extras["messages"]
        sources = find_sources(notes["message"], heard)
        arrays = (notes["features"], observation.own, observation.rules, heard, sources)
        self._features, self._own, self._rules, self._heard, self._sources = map(
            batches.tensor, arrays
        )

    def features(self, batch: Batch) -> Tensor:
        """The batch's, had each sender said what the actor would say now.

        What a sender had itself heard stays as it was, so a gradient crosses the radio once.
        """
        sources, heard = self._sources[batch.row], self._heard[batch.row]
        rows, places = sources.clamp(min=0).unique(return_inverse=True)
        said = self._actor.speak(self._features[rows], self._own[rows], self._rules[rows])
        fresh = said.index_select(0, places.flatten()).unflatten(0, places.shape)
        fresh = torch.cat([fresh, heard[..., col.PRESENT :]], 2)
        heard = torch.where(sources[..., None] >= 0, fresh, heard)
        own, rules = self._own[batch.row], self._rules[batch.row]
        return self._actor.features.with_messages(batch.features, own, rules, heard)


def find_sources(sent: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """[rows, slots]: the row that sent each, or -1 for an empty slot or an earlier rollout's.

    A message begins with a place, whose bits name it, whatever delays and faults it went through.
    """
    names, wanted = (each[..., :2].copy().view(np.int64)[..., 0] for each in (sent, heard))
    order = np.argsort(names)
    rows = order[np.searchsorted(names[order], wanted).clip(max=len(names) - 1)]
    return np.where((names[rows] == wanted) & (heard[..., col.PRESENT] > 0), rows, -1)
