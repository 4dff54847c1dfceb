"""The things of a task that vehicles sense and the page draws, such as flags and goals."""

from typing import Any

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError

MOST = 256  # of a kind


class _Column:
    """A view of some of the array's columns, which can be written to in part or whole."""

    def __init__(self, index: int | slice) -> None:
        self._index = index

    def __get__(self, markers: Markers, _: type) -> np.ndarray:
        return markers.array[..., self._index]

    def __set__(self, markers: Markers, values: Any) -> None:
        markers.array[..., self._index] = values


class Markers:
    """A task's markers of one kind. Each match begins with them as `setup` left them.

    Attributes:
        position: [arenas, count, 3]: north, east and down.
        radius: [arenas, count], in metres, as are those below.
        team: `RED`, `BLUE` or `NOBODY`. A vehicle senses a marker as its team's, or the other's.
        value: Any number that vehicles should know, best within +-1.
        seen: `EVERYWHERE`, `IN_SIGHT` (within the scenario's senses) or `HIDDEN`.
    """

    __slots__ = ("array",)

    position, radius = _Column(col.POSITION), _Column(col.MARKER_RADIUS)
    team, value = _Column(col.MARKER_TEAM), _Column(col.MARKER_VALUE)
    seen = _Column(col.MARKER_PRESENT)

    def __init__(self, arenas: int, count: int, kind: int, radius: float, team: int) -> None:
        if not (isinstance(count, int | np.integer) and 1 <= count <= MOST):
            raise InputError(f"A kind has 1 to {MOST} markers, not {count!r}.")
        self.array = np.zeros((arenas, count, col.MARKER_SIZE))
        self.array[..., col.MARKER_KIND] = kind
        self.radius, self.team, self.seen = radius, team, col.EVERYWHERE

    def distances(self, states: np.ndarray) -> np.ndarray:
        """[arenas, vehicles, count], from each vehicle to each marker's centre."""
        gaps = states[:, :, None, col.POSITION] - self.position[:, None]
        return np.sqrt(np.einsum("avmx,avmx->avm", gaps, gaps))

    def contain(self, states: np.ndarray) -> np.ndarray:
        """[arenas, vehicles, count]: whether each vehicle is within each marker's radius."""
        return self.distances(states) <= self.radius[:, None]
