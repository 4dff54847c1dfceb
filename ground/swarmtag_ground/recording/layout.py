"""What a recording holds. Log times are the simulator's."""

import re
import zlib
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from swarmtag_core.game.declaration import TAG, Declaration
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.live.messages import Report, Snapshot
from swarmtag_core.live.plan import Entry
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.status import Status

FORMAT = 2  # messages are Protobuf; in format 1 they are MessagePack
PATTERN = "recording*.mcap"  # the files of a run
EPISODE_PATTERN = "episode-*.mcap"  # those of an evaluation
HEADER = "swarmtag"  # the metadata record whose key `header` is a `Header`, as JSON
CLOSING = "swarmtag.end"  # the header again, and whether the run is `continued` in another file
MODEL_TYPE = "application/onnx"
CHUNK_BYTES = 1_000_000  # at most, before compression: a seek unpacks whole chunks
ENCODING = "protobuf"  # of messages and of schemas, as the MCAP registry names it
LAST_TIME = 10**17  # ns, or three years

# The channels, in the order of their ids.
TOPICS = ("/truth", "/agents", "/status", "/events")
TRUTH, AGENTS, STATUS, EVENTS = range(1, len(TOPICS) + 1)
TYPES: dict[int, Any] = {
    TRUTH: Snapshot,  # for each decision step
    AGENTS: dict[int, Report],  # of one step, by vehicle id; a step may have several such messages
    STATUS: Status,  # on each change of phase, and in each chunk
    EVENTS: Event,
}

MOTION = ("north", "east", "down", "v_north", "v_east", "v_down")
STATE = (*MOTION, "roll", "pitch", "yaw", "roll_rate", "pitch_rate", "yaw_rate")
# The columns of arrays, at most 15, by type and field. Any other array is a flat list of floats.
ARRAYS = {
    "Snapshot_states": STATE,
    "Snapshot_markers": (*MOTION[:3], "radius", "kind", "team", "value", "seen"),
    "Report_own": (*STATE, "held", "time_left"),
    "Inference_contacts": (*MOTION, "heading", "opponent"),
    "Inference_markers": (*MOTION[:3], "radius", "kind", "team", "value", "present"),
    "Inference_pillars": ("north", "east", "radius", "present"),
}


class Header(msgspec.Struct, frozen=True):
    """The models are attachments, each named `<sha256>.onnx`."""

    run: str  # the same in each file of one run
    source: Literal["match", "eval", "sitl"]
    epoch: Annotated[float, msgspec.Meta(ge=0, le=1e10)]  # Unix time at which the run began
    scenario: Scenario
    seed: int
    teams: dict[int, TeamName]  # by vehicle id, in the order of every array of vehicles
    autopilots: list[str]
    offered: tuple[Entry, ...]
    versions: dict[str, str]
    format: int = FORMAT
    task: Declaration = TAG  # of the scenario's

    @property
    def has_game(self) -> bool:
        return self.source != "sitl"

    def __post_init__(self) -> None:
        instances = [team for team in TEAMS for _ in range(self.scenario.team(team).size)]
        if not self.has_game:  # it has no teams, and all count as red
            instances = ["red"] * max(len(self.teams), 1)
        if list(self.teams.values()) != instances or min(self.teams) < 1:
            raise ValueError("the vehicles are not those of the scenario")


def to_nanoseconds(seconds: float) -> int:
    """Whole microseconds, so that two ways of reckoning one step give one log time."""
    return round(seconds * 1e6) * 1000


def checksum(header: str) -> str:
    """MCAP has none for metadata."""
    return f"{zlib.crc32(header.encode()):08x}"


def file_name(number: int) -> str:
    return "recording.mcap" if number == 1 else f"recording-{number:03}.mcap"


def file_number(path: Path) -> int:
    numbered = re.fullmatch(r"recording-(\d{3,5})\.mcap", path.name)
    return int(numbered[1]) if numbered else 1
