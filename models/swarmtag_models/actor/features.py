"""What the actor's network sees: a fixed function of the observation, within +-1."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import Radio, Senses
from swarmtag_models.actor.speaker import SPAN
from swarmtag_models.view import Mix, Places, View

Polynomial = dict[tuple[str, str], float]

_POSE = ("ahead", "right", "down", "v_ahead", "v_right", "v_down", "heading", "opponent")
_LINE = ("line_ahead", "line_right", "line_down")  # the unit vector to a contact
_CONTACT = (*_POSE, *_LINE, "cos", "sin", "nearness", "1")
_RANGE = tuple(zip(_POSE[col.POSITION], _LINE, strict=True))  # these products add up to the range
_RANGE_RATE = tuple(zip(_POSE[col.VELOCITY], _LINE, strict=True))

# Each feature is the tanh of one of these, so its weights are 1 / the scale on which it varies.
CONTACT_FEATURES: list[Polynomial] = [
    {("nearness", "1"): 2.0},
    {("1", "1"): 40 / 15, **dict.fromkeys(_RANGE, -1 / 15)},  # about the cone's length
    {("1", "1"): 10 / 6, **dict.fromkeys(_RANGE, -1 / 6)},  # about a close pass
    {("line_ahead", "1"): 1.0},
    {("line_right", "1"): 1.5},
    {("line_down", "1"): 2.0},
    {("ahead", "1"): 1 / 50},
    {("right", "1"): 1 / 40},
    {("down", "1"): 1 / 20},
    {("v_ahead", "1"): 1 / 12},
    {("v_right", "1"): 1 / 8},
    {("v_down", "1"): 1 / 5},
    dict.fromkeys(_RANGE_RATE, 1 / 12),
    {("cos", "1"): 1.0},
    {("sin", "1"): 1.0},
    {("cos", "line_ahead"): -1.0, ("sin", "line_right"): -1.0},  # how squarely it faces us
    {("sin", "line_ahead"): 1.5, ("cos", "line_right"): -1.5},  # and from which side
]

# Of a marker or the like. The velocity is the vehicle's own.
_CLOSING = (("v_ahead", "line_ahead"), ("v_right", "line_right"))
PLACE_FEATURES: list[Polynomial] = [
    {("nearness", "1"): 2.0},
    {("line_ahead", "1"): 1.0},
    {("line_right", "1"): 1.5},
    {("ahead", "1"): 1 / 80},
    {("right", "1"): 1 / 80},
    {("ahead", "1"): 1 / 20},
    {("right", "1"): 1 / 20},
    dict.fromkeys(_CLOSING, 1 / 8),
    {("v_ahead", "line_right"): 1 / 5, ("v_right", "line_ahead"): -1 / 5},  # passing it by
]
_MARKER = ("ahead", "right", "down", "radius", "kind", "team", "value", "1")
MARKER_FEATURES: list[Polynomial] = [
    *PLACE_FEATURES,
    {("down", "1"): 1 / 15},
    {("radius", "1"): 1 / 10, ("distance", "1"): -1 / 10},  # above zero inside it
    {("kind", "1"): 0.5},
    {("team", "1"): 1.0},
    {("value", "1"): 1.0},
]
_PILLAR = ("ahead", "right", "radius", "1")
PILLAR_FEATURES: list[Polynomial] = [
    *PLACE_FEATURES,
    {("1", "1"): 1.0, ("radius", "1"): 1 / 40, ("distance", "1"): -1 / 40},  # the room to its side
    {("1", "1"): 1.0, ("radius", "1"): 1 / 12, ("distance", "1"): -1 / 12},
    {
        ("v_ahead", "right"): 1 / 150,
        ("v_right", "ahead"): -1 / 150,
    },  # by how much the course misses
    {("radius", "1"): 1 / 30},
]
LOUDNESS = 3.0  # a message weighs exp(this x its third number), and silence 1

# Columns of the vehicle's own inputs: `own`, its turned pose, the rules and its radius.
_TURNED, _RULES = col.OWN_SIZE, col.OWN_SIZE + col.CONTACT_SIZE
_RADIUS = _RULES + col.RULES_SIZE
# Body rates are left out: they are where real autopilots differ most from the simulated one.
OWN_FEATURES = [
    {_TURNED + col.NORTH: 1 / 150},
    {_TURNED + col.EAST: 1 / 150},
    {_TURNED + col.V_NORTH: 1 / 8},
    {_TURNED + col.V_EAST: 1 / 8},
    {col.V_DOWN: 1 / 4},
    {col.ROLL: 3.0},
    {col.PITCH: 3.0},
    {col.HELD: 2.0},
    {col.TIME_LEFT: 1 / 50},
    {_RULES + col.RADIUS: 1 / 100, _RADIUS: -1 / 100},
    {_RULES + col.RADIUS: 1 / 30, _RADIUS: -1 / 30},
    {col.DOWN: -1 / 20, _RULES + col.FLOOR: -1 / 20},
    {col.DOWN: 1 / 20, _RULES + col.CEILING: 1 / 20},
]


class Quadratic(nn.Module):
    """Sums of products of two named columns, in four operations however many there are."""

    def __init__(self, names: Sequence[str], polynomials: Sequence[Polynomial]) -> None:
        super().__init__()
        pairs = sorted({pair for polynomial in polynomials for pair in polynomial})
        self.left = Mix(len(names), [{names.index(left): 1} for left, _ in pairs])
        self.right = Mix(len(names), [{names.index(right): 1} for _, right in pairs])
        sums = [{pairs.index(pair): weight for pair, weight in p.items()} for p in polynomials]
        self.sum = Mix(len(pairs), sums)

    def forward(self, x: Tensor) -> Tensor:
        return self.sum(self.left(x) * self.right(x))


class PlaceFeatures(nn.Module):
    """For each of `count` slots of an optional input, whose columns are `names`."""

    def __init__(self, count: int, names: Sequence[str], features: Sequence[Polynomial]) -> None:
        super().__init__()
        self.size = count * len(features)
        self.places = Places(count, len(names), axes=3 if "down" in names else 2)
        derived = ("line_ahead", "line_right", "v_ahead", "v_right", "distance", "nearness")
        self.features = Quadratic((*names, *derived), features)

    def forward(self, own: Tensor, pose: Tensor, rules: Tensor, slots: Tensor) -> Tensor:
        return self.of_each(own, pose, slots).flatten(1)

    def of_each(self, own: Tensor, pose: Tensor, slots: Tensor) -> Tensor:
        places, distance = self.places(own, slots)
        line = places[..., : col.DOWN] / (distance + 1e-3)
        velocity = pose[:, None, col.V_NORTH : col.V_DOWN] * places[..., col.PRESENT :]
        columns = [places, line, velocity, distance, (distance / 40 + 1).reciprocal()]
        return self.features(torch.cat(columns, 2))


class HeardFeatures(PlaceFeatures):
    """The mean over the messages heard, in which a louder one counts for more."""

    unscaled: Tensor

    def __init__(self, radio: Radio) -> None:
        numbers = [*(f"number_{n}" for n in range(2, radio.size)), "1"]
        features = [*({(number, "1"): 1.0} for number in numbers), *PLACE_FEATURES]
        super().__init__(radio.mates, ("ahead", "right", *numbers), features)
        self.size, self.present = len(features), len(numbers) - 1
        self.scale = Mix(col.RULES_SIZE, [{col.RADIUS: SPAN}] * 2 + [{}] * len(numbers))
        self.register_buffer("unscaled", (torch.arange(radio.size + 1) > 1) * 1.0, persistent=False)

    def forward(self, own: Tensor, pose: Tensor, rules: Tensor, slots: Tensor) -> Tensor:
        each = self.of_each(own, pose, slots * (self.scale(rules) + self.unscaled)[:, None])
        weights = (LOUDNESS * each[..., :1]).exp() * each[..., self.present : self.present + 1]
        return 2 * (weights * each.tanh()).sum(1) / (1 + weights.sum(1))


class Features(nn.Module):
    """[batch, size]: `OWN_FEATURES`, then `CONTACT_FEATURES` for each contact that `View` keeps,
    and then those of each optional input in `extras`.
    """

    def __init__(self, opponents: int, mates: int) -> None:
        super().__init__()
        self.size = len(OWN_FEATURES) + (opponents + mates) * len(CONTACT_FEATURES)
        self.view = View(opponents, mates)
        self.own = Mix(_RADIUS + 1, OWN_FEATURES)
        self.contact = Quadratic(_CONTACT, CONTACT_FEATURES)
        self.extras = nn.ModuleDict()
        self.starts: dict[str, int] = {}  # the first feature of each

    @classmethod
    def of(cls, senses: Senses) -> Features:
        """For all that a team senses."""
        features = cls(senses.opponents, senses.mates)
        if senses.markers:
            features.add("markers", PlaceFeatures(senses.markers, _MARKER, MARKER_FEATURES))
        if senses.pillars:
            features.add("pillars", PlaceFeatures(senses.pillars, _PILLAR, PILLAR_FEATURES))
        if senses.radio:
            features.add("messages", HeardFeatures(senses.radio))
        return features

    def add(self, name: str, part: PlaceFeatures) -> None:
        self.extras[name], self.starts[name] = part, self.size
        self.size += part.size

    def with_messages(self, features: Tensor, own: Tensor, rules: Tensor, heard: Tensor) -> Tensor:
        """`features` as they would have been with other messages, whose part comes last."""
        nobody = own.new_zeros(len(own), 0, col.CONTACT_SIZE)
        pose = self.view(own, nobody, nobody[..., 0]).pose
        part = self.extras["messages"](own, pose, rules, heard).tanh()
        return torch.cat([features[:, : -part.shape[1]], part], 1)

    def forward(
        self, own: Tensor, contacts: Tensor, mask: Tensor, rules: Tensor, **extras: Tensor
    ) -> Tensor:
        if missing := [name for name in self.extras if name not in extras]:
            raise InputError(
                f"In this scenario the features take {' and '.join(missing)} too. Give them all of "
                "`observation.inputs()`, by name."
            )
        pose, others, distance, present = self.view(own, contacts, mask)
        radius = torch.linalg.vector_norm(own[:, : col.DOWN], dim=1, keepdim=True)
        itself = self.own(torch.cat([own, pose, rules, radius], 1))

        line = others[..., col.POSITION] / (distance + 1e-3)
        heading = others[..., col.HEADING : col.HEADING + 1]
        nearness = (distance / 40 + 1).reciprocal()
        # "1" is 0 for an empty slot, as are the pose and the line, and so every feature.
        columns = [others, line, heading.cos(), heading.sin(), nearness, present]
        parts = [part(own, pose, rules, extras[name]) for name, part in self.extras.items()]
        return torch.cat([itself, self.contact(torch.cat(columns, 2)).flatten(1), *parts], 1).tanh()
