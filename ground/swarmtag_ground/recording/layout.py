"""What a recording holds. Messages are MessagePack, and log times are the simulator's."""

from typing import Annotated, Literal

import msgspec

from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.live.plan import Entry

FORMAT = 1
HEADER = "swarmtag"  # the metadata record whose key `header` is a `Header`, as JSON
ENCODING = "msgpack"
LAST_TIME = 10**17  # ns, or three years

# The channels, in the order of their ids.
TOPICS = (
    "/truth",  # a `Snapshot` for each decision step
    "/agents",  # `Report`s of one step by vehicle id; a step may have several such messages
    "/status",  # a `Status`, on each change of phase and in each chunk
    "/events",  # an `Event`
)
TRUTH, AGENTS, STATUS, EVENTS = range(1, len(TOPICS) + 1)


class Header(msgspec.Struct, frozen=True):
    """The models are attachments, each named `<sha256>.onnx`."""

    run: str  # the same in each file of one run
    source: Literal["match", "eval"]
    epoch: Annotated[float, msgspec.Meta(ge=0, le=1e10)]  # Unix time at which the run began
    scenario: Scenario
    seed: int
    teams: dict[int, TeamName]  # by vehicle id, in the order of every array of vehicles
    autopilots: list[str]
    offered: tuple[Entry, ...]
    versions: dict[str, str]
    format: int = FORMAT

    def __post_init__(self) -> None:
        instances = [team for team in TEAMS for _ in range(self.scenario.team(team).size)]
        if list(self.teams.values()) != instances or min(self.teams) < 1:
            raise ValueError("the vehicles are not those of the scenario")


def to_nanoseconds(seconds: float) -> int:
    """Whole microseconds, so that two ways of reckoning one step give one log time."""
    return round(seconds * 1e6) * 1000
