"""What the actor says on the team radio: a place, how loudly, and any more numbers.

Vehicles share no heading, so a place travels in the arena's frame. `HeardFeatures` reads it.
"""

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_models.view import Mix

SPAN = 2.0  # arena radii from the centre that a message's +-1 stands for
REACH = 0.5  # arena radii from itself, ahead and to the side, at which a vehicle can point


class MessageHead(nn.Module):
    """Turns numbers within +-1, whose first two point ahead and right, into a message."""

    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        rest: list[dict[int, float]] = [{}] * (size - 2)
        self.place = Mix(col.OWN_SIZE, [{col.NORTH: 1 / SPAN}, {col.EAST: 1 / SPAN}, *rest])
        self.turn = Mix(col.OWN_SIZE, [{col.YAW: 1}, {col.YAW: 1}, *rest])
        self.quarter_turn = Mix(size, [{1: -1}, {0: 1}, *rest])
        scale = torch.tensor([REACH / SPAN] * 2 + [1.0] * len(rest))
        self.register_buffer("scale", scale, persistent=False)

    def forward(self, said: Tensor, own: Tensor, rules: Tensor) -> Tensor:
        said, angle = said.clamp(-1, 1) * self.scale, self.turn(own)
        turned = said * angle.cos() + self.quarter_turn(said) * angle.sin()
        return turned + self.place(own) / rules[:, col.RADIUS : col.RADIUS + 1]
