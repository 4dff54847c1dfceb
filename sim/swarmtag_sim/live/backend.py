"""What the simulator needs of any group of vehicles with their autopilots."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from swarmtag_core import columns as col

SLICE = 0.02  # s by which autopilots are kept abreast of the wall clock, and of users' programs


class Backend(Protocol):
    """It is made with its instances, and starts with each vehicle on the ground below its start."""

    states: np.ndarray  # the truth, [vehicles, STATE_SIZE]
    gps_errors: np.ndarray  # [vehicles, 3]: m by which the GPS that each is fed is off

    def keep_pace(self, share: float) -> None:
        """In real time, so much of the decision step has passed. It may fly that far now."""

    def blow(self, wind: np.ndarray) -> None:
        """Set the air's velocity at each vehicle, [vehicles, 2]."""

    def advance(self, last_frames: Mapping[int, int]) -> None:
        """Fly to the step's end. In lockstep, `last_frames` has what each agent's answer said."""

    def armable(self) -> list[bool]:
        """Whether each vehicle passes its arming checks now."""

    def speak(self, place: int) -> int | None:
        """Have one autopilot tell its state. Returns its last MAVLink sequence, if known."""

    def line_up(self, starts: np.ndarray, episode: int) -> None:
        """Play is about to begin from these states, which the vehicles have flown to."""

    def close(self) -> None: ...


def parked(states: np.ndarray) -> np.ndarray:
    """The states of the same vehicles at rest on the ground below, with the same headings."""
    kept = [col.NORTH, col.EAST, col.YAW]
    resting = np.zeros_like(states)
    resting[:, kept] = states[:, kept]
    return resting
