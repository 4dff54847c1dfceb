"""A vehicle's surroundings in its level heading frame: ahead, right and down.

These modules go into model files, where each operation is a node that every agent pays for at
every decision. So columns are picked and combined by one constant matrix, not one by one.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col

FAR = 1e5  # m, beyond any sensor's range


class Mix(nn.Module):
    """A fixed linear map. Each output is given as {input column: weight}."""

    matrix: Tensor

    def __init__(self, inputs: int, outputs: Sequence[Mapping[int, float]]) -> None:
        super().__init__()
        matrix = torch.tensor([[float(out.get(i, 0)) for out in outputs] for i in range(inputs)])
        self.register_buffer("matrix", matrix, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        return x @ self.matrix


class Scene(NamedTuple):
    """`pose` and `others` have a contact's columns, turned to the heading frame."""

    pose: Tensor  # [batch, CONTACT_SIZE]: the vehicle, from the arena's centre
    others: Tensor  # [batch, kept, CONTACT_SIZE]: each contact less the vehicle, or zeros
    distance: Tensor  # [batch, kept, 1], `FAR` for an empty slot
    present: Tensor  # [batch, kept, 1], 1 or 0


class View(nn.Module):
    """Keeps the nearest `opponents` and then the nearest `mates`, from any number of contacts."""

    sides: Tensor
    kept: Tensor

    def __init__(self, opponents: int, mates: int) -> None:
        super().__init__()
        self.depth = max(opponents, mates, 1)  # to which each side is ranked
        kept = torch.cat([torch.arange(opponents), self.depth + torch.arange(mates)])
        self.register_buffer("kept", kept, persistent=False)
        pose = [{column: 1} for column in (*range(col.HEADING), col.YAW)]
        self.as_contact = Mix(col.OWN_SIZE, [*pose, {}])
        level = (col.NORTH, col.EAST, col.V_NORTH, col.V_EAST)
        columns = range(col.CONTACT_SIZE)
        self.turn = Mix(col.OWN_SIZE, [{col.YAW: 1} if c in level else {} for c in columns])
        quarter = {
            col.NORTH: {col.EAST: 1},
            col.EAST: {col.NORTH: -1},
            col.V_NORTH: {col.V_EAST: 1},
            col.V_EAST: {col.V_NORTH: -1},
        }
        self.quarter_turn = Mix(col.CONTACT_SIZE, [quarter.get(c, {}) for c in columns])
        self.register_buffer("sides", torch.tensor([[1.0], [0.0]]), persistent=False)

    def forward(self, own: Tensor, contacts: Tensor, mask: Tensor) -> Scene:
        pose, depth = self.as_contact(own), self.depth
        contacts = nn.functional.pad(contacts, (0, 0, 0, depth))
        sensed = nn.functional.pad(mask, (0, depth)) > 0
        others = contacts - pose[:, None]
        distance = torch.linalg.vector_norm(others[..., col.POSITION], dim=-1)
        on_side = sensed[:, None] & (contacts[:, None, :, col.OPPONENT] == self.sides)
        distance, slots = torch.where(on_side, distance[:, None], FAR).topk(depth, largest=False)
        distance = distance.reshape(-1, 2 * depth, 1).index_select(1, self.kept)
        slots = slots.reshape(-1, 2 * depth, 1).index_select(1, self.kept)
        others = others.gather(1, slots.expand(-1, -1, col.CONTACT_SIZE))

        angle = self.turn(own)
        cos, sin = angle.cos(), angle.sin()
        pose = pose * cos + self.quarter_turn(pose) * sin
        others = others * cos[:, None] + self.quarter_turn(others) * sin[:, None]
        present = (distance < FAR).float()
        return Scene(pose, others * present, distance, present)


class Places(nn.Module):
    """Keeps the first `count` slots of an optional input, from any number of them.

    Its first `axes` columns are a position, which is taken from the vehicle and turned to its
    heading frame. Gives [batch, count, columns], with zeros in an empty slot, and the distances.
    """

    kept: Tensor

    def __init__(self, count: int, columns: int = col.MARKER_SIZE, axes: int = 3) -> None:
        super().__init__()
        self.count, self.axes = count, axes
        self.register_buffer("kept", torch.arange(count), persistent=False)
        self.origin = Mix(col.OWN_SIZE, [{c: 1} if c < axes else {} for c in range(columns)])
        self.turn = Mix(col.OWN_SIZE, [{col.YAW: 1} if c < 2 else {} for c in range(columns)])
        self.quarter_turn = Mix(columns, [{col.EAST: 1}, {col.NORTH: -1}, *[{}] * (columns - 2)])

    def forward(self, own: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        places = nn.functional.pad(places, (0, 0, 0, self.count)).index_select(1, self.kept)
        places = (places - self.origin(own)[:, None]) * places[..., col.PRESENT :]
        angle = self.turn(own)[:, None]
        places = places * angle.cos() + self.quarter_turn(places) * angle.sin()
        return places, torch.linalg.vector_norm(places[..., : self.axes], dim=-1, keepdim=True)
