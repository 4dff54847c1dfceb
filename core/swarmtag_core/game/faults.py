"""The `[[faults.*]]` tables of a scenario."""

from typing import Annotated, Literal

from msgspec import Meta

from swarmtag_core.storage.settings import Settings

FOREVER = 3600.0  # s: no episode is longer

Moment = Annotated[float, Meta(ge=0, le=FOREVER)]  # s of play
Chance = Annotated[float, Meta(ge=0, le=1)]
Delay = Annotated[float, Meta(ge=0, le=5)]  # s
WindSpeed = Annotated[float, Meta(ge=-30, le=30)]  # m/s
AtMost100 = Meta(max_length=100)


class Fault(Settings, frozen=True):
    """When a fault acts, and on whom."""

    start: Moment = 0.0
    end: Moment = FOREVER
    team: Literal["red", "blue", "both"] = "both"
    vehicles: tuple[Annotated[int, Meta(ge=1)], ...] = ()  # counted from 1, red first; () is all
    share: Chance = 1.0  # that each of those is hit in an episode

    def __post_init__(self) -> None:
        if self.start >= self.end:
            raise ValueError(f"start ({self.start:g}) must be before end ({self.end:g}).")


class LinkFault(Fault, frozen=True):
    """On an agent's link to its autopilot, the simulator or the ground station."""

    link: Literal["autopilot", "simulator", "ground", "all"] = "all"
    loss: Chance = 0.0  # 1 is a cut
    delay: Delay = 0.0
    jitter: Delay = 0.0  # up to so much more


class SensorFault(Fault, frozen=True):
    dropout: Chance = 1.0  # that a vehicle senses nobody in a step


class WindFault(Fault, frozen=True):
    """Added to the scenario's wind."""

    north: WindSpeed = 0.0
    east: WindSpeed = 0.0


class Faults(Settings, frozen=True, omit_defaults=True):
    link: Annotated[tuple[LinkFault, ...], AtMost100] = ()
    sensor: Annotated[tuple[SensorFault, ...], AtMost100] = ()
    wind: Annotated[tuple[WindFault, ...], AtMost100] = ()
    kill: Annotated[tuple[Fault, ...], AtMost100] = ()  # the agent starts afresh at the end

    def __bool__(self) -> bool:
        return bool(self.link or self.sensor or self.wind or self.kill)
