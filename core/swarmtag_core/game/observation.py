"""All that a policy is told, for a batch of vehicles."""

from typing import NamedTuple

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import Scenario, TeamName


class Observation(NamedTuple):
    """Raw float32 arrays, named as the model file's inputs. See `columns`."""

    own: np.ndarray  # [batch, OWN_SIZE]
    contacts: np.ndarray  # [batch, slots, CONTACT_SIZE], any number of slots, in any order
    mask: np.ndarray  # [batch, slots], 1 where the slot holds a contact and else 0
    rules: np.ndarray  # [batch, RULES_SIZE]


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
