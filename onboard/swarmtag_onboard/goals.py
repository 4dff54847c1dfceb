"""What an agent should be doing, given what it was last told."""

from typing import Literal

from swarmtag_core.live.failsafes import GROUND_SILENCE_TO_HOLD, GROUND_SILENCE_TO_LAND
from swarmtag_core.live.messages import Orders, Tick

Goal = Literal["stage", "play", "hold", "land"]


def choose_goal(vehicle: int, tick: Tick, orders: Orders, ground_silence: float) -> Goal:
    direction = orders.direction
    begun = tick.episode == direction.episode
    if (
        direction.phase not in ("staging", "play")
        or vehicle in direction.withdrawn
        or (begun and tick.role == "out")
        or ground_silence > GROUND_SILENCE_TO_LAND
    ):
        return "land"
    if direction.paused or ground_silence > GROUND_SILENCE_TO_HOLD:
        return "hold"
    if not begun:
        return "stage"
    # The referee's word starts play, so all begin on one tick whenever their orders come.
    return "play" if tick.role == "in play" else "hold"
