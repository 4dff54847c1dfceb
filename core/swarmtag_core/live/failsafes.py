"""What a vehicle does when its input is late or missing, in seconds of vehicle time.

The agent applies this to numbers, and the batched environment to arrays of them. The ground
station applies it to a vehicle that has no agent.
"""

import math
from typing import Any, Literal

from swarmtag_core.live.messages import Direction, Role

GRACE = 0.25  # beyond a decision step without a tick or without new state
MODEL_TIMEOUT = 0.25  # for one run of the model
FAILSAFE_TO_LAND = 30.0
GROUND_SILENCE_TO_HOLD = 30.0
GROUND_SILENCE_TO_LAND = 60.0

FLY, HOLD_MODE, LAND = range(3)

Goal = Literal["stage", "play", "hold", "land"]  # the last two are the autopilot's modes


def input_timeout(period: float) -> float:
    """The age beyond which a tick or the autopilot's state sets off a failsafe."""
    return period + GRACE


def is_slow(round_trip: Any, period: float) -> Any:
    """Whether a link that still delivers takes too long, there and back, to be flown on."""
    return round_trip > 2 * input_timeout(period)


class RoundTrip:
    """The quicker of a link's last two, as one slow answer may only mean that a reader stalled."""

    def __init__(self, seconds: float = math.inf) -> None:
        self.seconds = self._last = seconds

    def note(self, seconds: float) -> None:
        self.seconds, self._last = min(seconds, self._last), seconds


def respond(failing: Any = False, failing_for: Any = 0.0, ground_silence: Any = 0.0) -> Any:
    """`FLY`, `HOLD_MODE` or `LAND`. `failing` is whether a failsafe is on."""
    lands = (failing_for > FAILSAFE_TO_LAND) | (ground_silence > GROUND_SILENCE_TO_LAND)
    stops = failing | lands | (ground_silence > GROUND_SILENCE_TO_HOLD)
    return FLY + stops + lands


def choose_goal(vehicle: int, direction: Direction, episode: int, role: Role) -> Goal:
    """What it does while nothing fails. `episode` and `role` are the simulator's last word."""
    begun = episode == direction.episode
    if (
        direction.phase not in ("staging", "play")
        or vehicle in direction.withdrawn
        or (begun and role == "out")
    ):
        return "land"
    if direction.paused:
        return "hold"
    if not begun:
        return "stage"
    # The referee's word starts play, so all begin on one tick whenever their orders come.
    return "play" if role == "in play" else "hold"
