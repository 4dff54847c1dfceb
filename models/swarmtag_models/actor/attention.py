"""An actor for tasks with many markers alike, of which a vehicle must pick one."""

import torch
from torch import Tensor, nn

from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import Senses
from swarmtag_models.actor import Actor, linear, perceptron
from swarmtag_models.actor.features import MARKER_FEATURES
from swarmtag_models.recipe import Network

HEADS, WIDTH = 2, 16


class MarkerAttention(nn.Module):
    """Replaces the markers' features with a few weighted means of them. One small network scores
    every marker, so what is learned in one slot holds in all.
    """

    def __init__(self, first: int, count: int) -> None:
        super().__init__()
        self.count, self.size = count, len(MARKER_FEATURES)
        self.first, self.stop = first, first + count * self.size
        self.score = nn.Sequential(perceptron(self.size, [WIDTH]), linear(WIDTH, HEADS, 2.0))

    def forward(self, features: Tensor) -> Tensor:
        markers = features[:, self.first : self.stop].reshape(-1, self.count, self.size)
        chosen = self.score(markers).mT.softmax(2) @ markers
        return torch.cat(
            [features[:, : self.first], chosen.flatten(1), features[:, self.stop :]], 1
        )


class AttentiveActor(Actor):
    def __init__(self, senses: Senses, network: Network) -> None:
        super().__init__(senses, network)
        if not senses.markers:
            raise InputError("This actor attends to markers, but senses.markers is 0.")
        attention = MarkerAttention(self.features.starts["markers"], senses.markers)
        size = self.features.size + (HEADS - senses.markers) * attention.size
        self.body = nn.Sequential(attention, perceptron(size, network.layers))
