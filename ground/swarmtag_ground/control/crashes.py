"""Processes that have died, and how a run goes on with new ones."""

import msgspec
from msgspec.structs import replace

from swarmtag_core.live.messages import NO_EPISODE, Snapshot


class Crash(msgspec.Struct, frozen=True):
    """The launcher's word that a process ended unasked."""

    process: str  # `simulator`, `ground`, or as `process_of` names an agent
    cause: str
    vehicle: int | None = None  # whose agent it was


class Restart(msgspec.Struct, frozen=True):
    """The operator's wish, for the launcher."""

    process: str


class EndRun(msgspec.Struct, frozen=True):
    """The launcher's word that it ends the run early."""

    cause: str


def process_of(vehicle: int | None) -> str:
    """The name of a vehicle's agent, or with no vehicle the simulator's."""
    return "simulator" if vehicle is None else f"agent {vehicle}"


def carry_on(last: Snapshot, new: Snapshot, offset: float) -> Snapshot:
    """A restarted simulator's snapshot, as if the one whose `last` this was had flown on."""
    if new.episode == NO_EPISODE:
        return replace(last, time=new.time + offset, states=new.states, over=True)
    return replace(
        new,
        time=new.time + offset,
        results=last.results | new.results,
        play_wall_seconds=last.play_wall_seconds + new.play_wall_seconds,
        missed=list(map(sum, zip(last.missed, new.missed, strict=True))),
        dropped=sorted({*last.dropped, *new.dropped}),
        failsafes=list(map(sum, zip(last.failsafes, new.failsafes, strict=True))),
    )
