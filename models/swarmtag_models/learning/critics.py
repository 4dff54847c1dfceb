"""The critics, which are all that sets CB-MAPPO, MAPPO and IPPO apart."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_models.actor import linear, perceptron
from swarmtag_models.learning.batch import MARKER_TOKEN_SIZE, TOKEN_SIZE, Batch
from swarmtag_models.recipe import Network


class LocalCritic(nn.Module):
    """IPPO's V_i, from the vehicle's own observation."""

    outputs: ClassVar[int] = 1

    def __init__(self, inputs: int, network: Network) -> None:
        super().__init__()
        self.body = perceptron(inputs, network.critic_layers)
        self.output = linear(network.critic_layers[-1], self.outputs, 0.1)

    def take_markers(self, network: Network) -> None:
        """Called in a game with markers, of which a central critic knows all."""

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """For each row, the value that Eq. 3 works on and the advantage's baseline."""
        value = self.output(self.body(self.inputs(batch)))[:, 0]
        return value, value

    def value(self, batch: Batch) -> Tensor:
        return self(batch)[0]

    def inputs(self, batch: Batch) -> Tensor:
        return batch.features


class CentralCritic(LocalCritic):
    """MAPPO's V_i(s). Each arena is encoded once, as a sum over each team's vehicles in play."""

    token_size: ClassVar[int] = TOKEN_SIZE
    per_vehicle: ClassVar[bool] = True

    def __init__(self, inputs: int, network: Network) -> None:
        own = inputs + TOKEN_SIZE if self.per_vehicle else 0
        super().__init__(own + 2 * network.summary, network)
        self.encoder = perceptron(self.token_size, [network.summary])
        self.marker_encoder: nn.Module | None = None

    def take_markers(self, network: Network) -> None:
        self.marker_encoder = perceptron(MARKER_TOKEN_SIZE, [network.summary])

    def inputs(self, batch: Batch) -> Tensor:
        codes = self.encoder(batch.tokens[..., : self.token_size])
        teams = (batch.shares @ codes).flatten(1).index_select(0, batch.frame)
        mates, opponents = teams.chunk(2, 1)
        if self.marker_encoder and batch.markers is not None:
            present = batch.markers[..., col.PRESENT :]
            pooled = (self.marker_encoder(batch.markers) * present).mean(1)
            opponents = opponents + pooled.index_select(0, batch.frame)
        if not self.per_vehicle:
            return torch.cat([mates, opponents], 1)
        # The vehicle is taken out of its team's sum, and its action with it.
        place = batch.frame * codes.shape[1] + batch.vehicle
        share = batch.shares[batch.frame, 0, batch.vehicle, None]
        own = codes.flatten(0, 1).index_select(0, place) * share
        token = batch.tokens.flatten(0, 1).index_select(0, place)[:, :TOKEN_SIZE]
        return torch.cat([batch.features, token, mates - own, opponents], 1)


class SharedCritic(CentralCritic):
    """The paper's control: one V(s) for the whole team."""

    per_vehicle = False


class CounterfactualCritic(CentralCritic):
    """CB-MAPPO's Q_i(s, a), and the baseline b_i = E over a'_i ~ pi_i of Q_i(s, a'_i, a_-i).

    The network sees every action but the vehicle's own, and gives Q_i as a quadratic in that one.
    So the expectation under the Gaussian policy is exact, and costs no second pass.
    """

    token_size = TOKEN_SIZE + col.COMMAND_SIZE
    outputs = 1 + 2 * col.COMMAND_SIZE
    # One decision moves the return little, so these coefficients start and learn small.
    action_scale = 0.05

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        output = self.output(self.body(self.inputs(batch)))
        level, coefficients = output[:, 0], output[:, 1:] * self.action_scale
        taken = torch.cat([batch.action, batch.action.square()], 1)
        expected = torch.cat([batch.mean, batch.mean.square() + batch.deviation.square()], 1)
        return level + (coefficients * taken).sum(1), level + (coefficients * expected).sum(1)


class SampledCritic(CentralCritic):
    """The paper's form: the network takes the vehicle's own action too, and b_i is a mean of Q_i
    over fresh draws of it.
    """

    token_size = CounterfactualCritic.token_size
    draws = 4

    def __init__(self, inputs: int, network: Network) -> None:
        super().__init__(inputs + col.COMMAND_SIZE, network)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        noise = torch.randn(self.draws, *batch.mean.shape, device=batch.mean.device)
        values = self._q(
            batch, torch.cat([batch.action[None], batch.mean + batch.deviation * noise])
        )
        return values[0], values[1:].mean(0)

    def value(self, batch: Batch) -> Tensor:
        return self._q(batch, batch.action[None])[0]

    def _q(self, batch: Batch, actions: Tensor) -> Tensor:
        """[choices, rows], for `actions` of [choices, rows, COMMAND_SIZE]."""
        rest = self.inputs(batch).expand(len(actions), -1, -1)
        return self.output(self.body(torch.cat([rest, actions.clamp(-1, 1)], 2)))[..., 0]
