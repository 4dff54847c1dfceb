"""All that a policy is told, for a batch of vehicles."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import Scenario, Senses, TeamName

EXTRAS = ("markers", "pillars", "messages")  # the optional inputs of a model file
FIXED_COLUMNS = {"markers": col.MARKER_SIZE, "pillars": col.PILLAR_SIZE}

Kind = TypeVar("Kind", bound="Observation")


class _Inputs(NamedTuple):
    own: np.ndarray  # [batch, OWN_SIZE]
    contacts: np.ndarray  # [batch, slots, CONTACT_SIZE], any number of slots, in any order
    mask: np.ndarray  # [batch, slots], 1 where the slot holds a contact and else 0
    rules: np.ndarray  # [batch, RULES_SIZE]


class Observation(_Inputs):
    """Raw float32 arrays, named as the model file's inputs. See `columns`.

    It unpacks into `own`, `contacts`, `mask` and `rules`, which every model takes.

    Attributes:
        extras: The optional inputs that the scenario gives, by name, each [batch, slots, columns].
    """

    extras: Mapping[str, np.ndarray] = {}

    @classmethod
    def from_inputs(cls: type[Kind], inputs: Mapping[str, np.ndarray]) -> Kind:
        observation = cls(*[inputs[name] for name in cls._fields])
        observation.extras = {name: inputs[name] for name in EXTRAS if name in inputs}
        return observation

    @classmethod
    def join(cls: type[Kind], parts: Iterable["Observation"]) -> Kind:
        each = [part.inputs() for part in parts]
        return cls.from_inputs({n: np.concatenate([part[n] for part in each]) for n in each[0]})

    def inputs(self) -> dict[str, np.ndarray]:
        """Every array by name, the optional ones too."""
        return {**self._asdict(), **self.extras}

    def take(self, rows: slice | Sequence[int] | np.ndarray) -> "Observation":
        return Observation.from_inputs({n: array[rows] for n, array in self.inputs().items()})


def extra_shapes(senses: Senses) -> dict[str, tuple[int, int]]:
    """The slots and columns of each optional input that a team with these senses gets."""
    shapes = {name: (getattr(senses, name), width) for name, width in FIXED_COLUMNS.items()}
    if radio := senses.radio:
        shapes["messages"] = (radio.mates, radio.size + 1)
    return {name: shape for name, shape in shapes.items() if shape[0]}


def input_shapes(senses: Senses) -> dict[str, tuple[int, ...]]:
    """Of one row of each input."""
    slots = senses.opponents + senses.mates
    return {
        "own": (col.OWN_SIZE,),
        "contacts": (slots, col.CONTACT_SIZE),
        "mask": (slots,),
        "rules": (col.RULES_SIZE,),
        **extra_shapes(senses),
    }


def blank_observation(shapes: Mapping[str, tuple[int, ...]], rows: int) -> Observation:
    return Observation.from_inputs({n: np.zeros((rows, *s), np.float32) for n, s in shapes.items()})


def rules_row(scenario: Scenario, name: TeamName) -> np.ndarray:
    """[RULES_SIZE]: the same for every vehicle of a team."""
    arena, team = scenario.arena, scenario.team(name)
    row = np.empty(col.RULES_SIZE, np.float32)
    row[[col.RADIUS, col.FLOOR, col.CEILING]] = arena.radius, arena.floor, arena.ceiling
    row[col.MAX_ROLL_RATE] = team.limits.roll_rate
    row[col.MAX_PITCH_RATE] = team.limits.pitch_rate
    row[col.MAX_YAW_RATE] = team.limits.yaw_rate
    row[[col.MIN_THRUST, col.MAX_THRUST]] = team.limits.min_thrust, team.limits.max_thrust
    row[col.MAX_TILT] = team.limits.tilt
    row[col.SENSE_RANGE] = team.senses.range
    row[[col.TAG_RANGE, col.TAG_HALF_ANGLE]] = team.tag.range, team.tag.half_angle
    row[col.TAG_HOLD] = team.tag.hold
    return row
