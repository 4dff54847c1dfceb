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
from swarmtag_models.actor.speaker import MessageHead
from swarmtag_models.recipe import Network

SPEAKER_WIDTH = 32


def linear(inputs: int, outputs: int, gain: float) -> nn.Linear:
    layer = nn.Linear(inputs, outputs)
    nn.init.orthogonal_(layer.weight, gain)
    nn.init.zeros_(layer.bias)
    return layer


def perceptron(inputs: int, layers: Sequence[int]) -> nn.Sequential:
    sizes = pairwise((inputs, *layers))
    return nn.Sequential(*(m for a, b in sizes for m in (linear(a, b, 2**0.5), nn.ReLU(True))))


def model_outputs(command: Tensor, *optional: Tensor | None) -> Tensor | tuple[Tensor, ...]:
    given = [output for output in optional if output is not None]
    return (command, *given) if given else command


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
        self.message_size = size = senses.message_size
        if size:  # a small network of its own, as training runs it again for each listener
            hidden = perceptron(self.features.size, [SPEAKER_WIDTH])
            self.speaker = nn.Sequential(hidden, linear(SPEAKER_WIDTH, size, 0.3), nn.Tanh())
            self.message_head = MessageHead(size)

    def speak(self, features: Tensor, own: Tensor, rules: Tensor) -> Tensor:
        """The message for the team radio, [batch, message_size]."""
        if not self.message_size:
            return features[:, :0]
        return self.message_head(self.speaker(features), own, rules)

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
    ) -> Tensor | tuple[Tensor, ...]:
        features = self.features(own, contacts, mask, rules, **extras)
        action, memory = self.think(features, memory)
        command = self.head(action, own, rules)
        message = self.speak(features, own, rules) if self.message_size else None
        return model_outputs(command, memory, message)
