"""A network of your own: an actor whose hidden layers are residual. In this folder:

swarmtag train --out residual --blue chaser --set network.actor=own_network:ResidualActor
"""

from swarmtag.scenario import Senses
from torch import Tensor, nn

from swarmtag_models.actor import Actor, perceptron
from swarmtag_models.recipe import Network


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.inner = perceptron(width, [width])

    def forward(self, x: Tensor) -> Tensor:
        return x + self.inner(x)


class ResidualActor(Actor):
    def __init__(self, senses: Senses, network: Network) -> None:
        super().__init__(senses, network)
        width = network.layers[-1]
        first = perceptron(self.features.size, [width])
        self.body = nn.Sequential(first, Residual(width), Residual(width))
