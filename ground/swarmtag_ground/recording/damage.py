"""What a recording lacks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from swarmtag_core.errors import SwarmtagWarning

DAMAGED = "is damaged"
ENDS_EARLY = "ends early"
MISSING = "is missing"


class DamageWarning(SwarmtagWarning):
    """A recording is not whole. All that is whole is still read: see `Recording.damage`."""


@dataclass(frozen=True)
class Damage:
    """A part of a recording that cannot be read.

    Attributes:
        file: The name of the file.
        problem: What is wrong with it.
        start: From when steps may be lost, in the simulator's seconds. None is from the beginning.
        end: Until when. None is to the end of the run.
        steps_lost: False where it is a model or a header that is lost, and no step.
    """

    file: str
    problem: str
    start: float | None = None
    end: float | None = None
    steps_lost: bool = True

    def __str__(self) -> str:
        if not self.steps_lost:
            return f"{self.file} {self.problem}."
        start = "the beginning" if self.start is None else f"{self.start:.1f} s"
        end = "the end" if self.end is None else f"{self.end:.1f} s"
        return f"{self.file} {self.problem}: data may be lost from {start} to {end}."


def merged(found: Iterable[Damage], gap: float) -> list[Damage]:
    """In order of time, and as one where like damage lies within `gap` seconds."""
    result: list[Damage] = []
    for new in sorted(dict.fromkeys(found), key=lambda damage: damage.start or 0.0):
        last = result[-1] if result else None
        if (
            not last
            or (last.file, last.problem) != (new.file, new.problem)
            or (last.end is not None and (new.start or 0.0) > last.end + gap)
        ):
            result.append(new)
        elif last.end is not None and (new.end is None or new.end > last.end):
            result[-1] = replace(last, end=new.end)
    return result
