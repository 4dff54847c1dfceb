"""Turns an action, four numbers within +-1, into body rates and thrust within the limits."""

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_models.view import Mix

ATTITUDE_GAIN = 1.5  # 1/s; low enough for any autopilot's rate loop and a stale state
CLIMB_GAIN = 0.2  # weights per m/s
MAX_CLIMB = 5.0  # m/s


class RateHead(nn.Module):
    """The action is the command itself, as a share of each limit."""

    def __init__(self) -> None:
        super().__init__()
        rates = (col.MAX_ROLL_RATE, col.MAX_PITCH_RATE, col.MAX_YAW_RATE)
        self.least = Mix(col.RULES_SIZE, [*({rate: -1} for rate in rates), {col.MIN_THRUST: 1}])
        self.most = Mix(col.RULES_SIZE, [*({rate: 1} for rate in rates), {col.MAX_THRUST: 1}])

    def forward(self, action: Tensor, own: Tensor, rules: Tensor) -> Tensor:
        least = self.least(rules)
        return least + (self.most(rules) - least) * (action.clamp(-1, 1) + 1) / 2


class TiltHead(RateHead):
    """The action is a roll, a pitch, a yaw rate and a climb rate, which a fixed law follows."""

    climb: Tensor
    hover: Tensor

    def __init__(self) -> None:
        super().__init__()
        tilt = {col.MAX_TILT: ATTITUDE_GAIN}
        self.reach = Mix(col.RULES_SIZE, [tilt, tilt, {col.MAX_YAW_RATE: 1}, {}])
        attitude = [{col.ROLL: -ATTITUDE_GAIN}, {col.PITCH: -ATTITUDE_GAIN}]
        self.feedback = Mix(col.OWN_SIZE, [*attitude, {}, {col.V_DOWN: CLIMB_GAIN}])
        self.roll, self.pitch = (
            Mix(col.OWN_SIZE, [{}, {}, {}, {angle: 1}]) for angle in (col.ROLL, col.PITCH)
        )
        thrust = torch.eye(col.COMMAND_SIZE)[col.THRUST]
        self.register_buffer("climb", thrust * CLIMB_GAIN * MAX_CLIMB, persistent=False)
        self.register_buffer("hover", thrust, persistent=False)

    def forward(self, action: Tensor, own: Tensor, rules: Tensor) -> Tensor:
        wanted = action.clamp(-1, 1) * (self.reach(rules) + self.climb)
        upright = self.roll(own).cos() * self.pitch(own).cos()  # 1 but in the thrust's column
        command = (wanted + self.feedback(own) + self.hover) / upright
        return command.maximum(self.least(rules)).minimum(self.most(rules))


HEADS: dict[str, type[RateHead]] = {"tilt": TiltHead, "rates": RateHead}
