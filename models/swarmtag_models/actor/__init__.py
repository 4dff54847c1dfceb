"""The policy that the built-in learners train, which is exported as it stands."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_core.game.observation import extra_shapes
from swarmtag_core.game.scenario import Senses
from swarmtag_models.actor.features import Features
from swarmtag_models.actor.heads import HEADS
from swarmtag_models.recipe import Network


def linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def perceptron(inputs: int, layers: Sequence[int]) -> nn.Sequential:
    sizes = pairwise((inputs, *layers))
    return nn.Sequential(*(m for a, b in sizes for m in (linear(a, b, 2**0.5), nn.ReLU(True))))


class Actor(nn.Module):
    """A subclass may replace any part. `features` has a `size`, and must have no parameters:
    training computes it once for each sample.
    """

    def __init__(self, senses: Senses, network: Network) -> None:
        super().__init__()
        self.memory_size = network.memory
        self.features = Features.of(senses)
        self.extras = tuple(extra_shapes(senses))  # the optional inputs that it takes
        self.body: nn.Module = perceptron(self.features.size, network.layers)
        width = network.layers[-1]
        self.cell = nn.GRUCell(width, network.memory) if network.memory else None
        self.output = linear(width + network.memory, col.COMMAND_SIZE, 0.01)
        self.head = HEADS[network.head]()

    def think(self, features: Tensor, memory: Tensor | None) -> tuple[Tensor, Tensor | None]:
        """The mean action and the next memory."""
        hidden = self.body(features)
        if self.cell is not None:
            memory = self.cell(hidden, memory)
            hidden = torch.cat([hidden, memory], 1)
        return self.output(hidden), memory

    def forward(
        self,
        own: Tensor,
        contacts: Tensor,
        mask: Tensor,
        rules: Tensor,
        memory: Tensor | None = None,
        **extras: Tensor,
    ) -> Tensor | tuple[Tensor, Tensor]:
        action, memory = self.think(self.features(own, contacts, mask, rules, **extras), memory)
        command = self.head(action, own, rules)
        return command if memory is None else (command, memory)
