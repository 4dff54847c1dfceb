"""The commands of the test, and the record of what came of them."""

import math
from dataclasses import dataclass, field

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace

from swarmtag_core import columns as col
from swarmtag_core.game.faults import Faults
from swarmtag_core.game.limits import Command
from swarmtag_core.game.scenario import Clock, Scenario, TeamName, Wind
from swarmtag_core.live.messages import Inference

PERIOD = 0.2  # s
PATIENCE = 120.0  # simulated s for each part of the flight
ABANDONED = 15.0  # s without an agent at the end, by when the vehicle must have stopped
RATE = 0.2  # rad/s
CLIMB_DAMPING = 0.1  # weights per m/s, so that a thrust error does not end on the ground

# Each is an axis, the sign of its rate, and a count of decision steps.
STEPS = [
    (axis, sign, count)
    for axis in (col.COMMAND_ROLL, col.COMMAND_PITCH, col.COMMAND_YAW)
    for sign, count in ((0, 3), (1, 4), (-1, 8), (1, 4), (0, 5))
]
# A dash shows the estimator at work, and leaves the vehicle fast for when its agent dies.
DASH = [(col.COMMAND_PITCH, -1, 12), (col.COMMAND_PITCH, 0, 40)]
RATES = np.array(
    [np.eye(3)[axis] * sign * RATE for axis, sign, n in STEPS + DASH for _ in range(n)]
)
STEPPING = slice(sum(count for *_, count in STEPS))


def conditions(scenario: Scenario, team: TeamName) -> Scenario:
    """One of the team's vehicles as red, with no gust or fault that would hide its response."""
    alone = replace(scenario.team(team), size=1, airframe=None)
    return replace(
        scenario,
        clock=Clock(1 / PERIOD, PATIENCE),
        red=alone,
        blue=alone,
        airframe=scenario.airframe_of(team),
        wind=Wind(scenario.wind.north, scenario.wind.east),
        faults=Faults(),
        named_task=UNSET,
        options=UNSET,
    )


@dataclass
class Script:
    """It stands in for a model. Whoever flies it adds the truth before each command and after
    the last."""

    commands: list[Command] = field(default_factory=list)
    estimates: list[np.ndarray] = field(default_factory=list)
    truth: list[np.ndarray] = field(default_factory=list)

    @property
    def over(self) -> bool:
        return len(self.commands) == len(RATES)

    def decide(self, own: np.ndarray, contacts: bytes, **extras: bytes) -> Inference:
        roll, pitch, yaw = RATES[len(self.commands)].tolist()
        upright = max(math.cos(own[col.ROLL]) * math.cos(own[col.PITCH]), 0.5)
        thrust = (1 + CLIMB_DAMPING * float(own[col.V_DOWN])) / upright
        self.commands.append((roll, pitch, yaw, min(max(thrust, 0.5), 1.5)))
        self.estimates.append(own[: col.STATE_SIZE].copy())
        return Inference(contacts, self.commands[-1], 0.0)
