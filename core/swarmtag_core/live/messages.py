"""Every message between the simulator, the ground station and the agents.

| Message   | From      | To        | When                                   |
|-----------|-----------|-----------|----------------------------------------|
| Tick      | simulator | agent     | each decision step                     |
| Answer    | agent     | simulator | for each tick                          |
| Report    | agent     | ground    | for each tick, and while there is none |
| Snapshot  | simulator | ground    | each decision step                     |
| SitlStep  | simulator | ground    | in place of both, in a SITL swarm      |
| Direction | ground    | simulator | for each snapshot, and on any change   |
| Orders    | ground    | agent     | each second, and on any change         |

A team's radio messages go from agent to agent: see `radio`.

Each carries whole state and no events, so a lost or repeated one changes nothing. Times are the
simulator's, in seconds. Arrays travel as the bytes of little-endian float32.
"""

from typing import Literal

import msgspec
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import Fix
from swarmtag_core.game.limits import Command
from swarmtag_core.game.observation import EXTRAS
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import Scenario, TeamName

MatchPhase = Literal["preflight", "staging", "play", "landing", "done"]
AgentPhase = Literal[
    "connecting",
    "checking",
    "ready",  # on the ground, before a flight or after one
    "arming",
    "taking off",
    "going to start",
    "at start",
    "playing",
    "holding",
    "landing",
    "failed",
    "armed",  # a vehicle of a SITL swarm, which has no agent
]
Role = Literal["waiting", "in play", "out"]  # `waiting` is before, after or in a pause of play

NO_EPISODE = -1


def pack_array(array: np.ndarray) -> bytes:
    return array.astype("<f4", copy=False).tobytes()


def unpack_array(data: bytes, columns: int) -> np.ndarray:
    return np.frombuffer(data, "<f4").reshape(-1, columns)


class Wire(msgspec.Struct, frozen=True, tag=True):
    pass


class Listener(msgspec.Struct, frozen=True):
    """Where an agent's radio listens, and a key for it."""

    host: str
    port: int
    key: bytes


class RadioLinks(msgspec.Struct, frozen=True):
    listeners: list[Listener]  # whom this step's message reaches
    senders: list[int]  # ids of those whose message arrives now, nearest first
    sent_in: int  # the step


class Tick(Wire, frozen=True):
    """The clock, and what one vehicle senses."""

    time: float
    lockstep: bool
    episode: int  # the last to have begun
    role: Role
    origin: Fix  # of the arena; it differs a little from run to run
    gps: Fix  # what the simulator is feeding this vehicle's autopilot
    held: float = 0.0
    time_left: float = 0.0
    contacts: bytes = b""  # [count, CONTACT_SIZE]
    last_frame: int | None = None  # in lockstep, the built-in autopilot's last MAVLink sequence
    step: int | None = None  # of play, while play runs
    extras: dict[str, bytes] = {}  # a model's optional inputs, each [slots, columns]
    radio: RadioLinks | None = None
    round_trip: float = 0.0  # s by which this agent's answers trail the ticks

    def __post_init__(self) -> None:
        if len(self.contacts) % (4 * col.CONTACT_SIZE):
            raise ValueError("contacts are not whole")


class Answer(Wire, frozen=True):
    time: float  # of the tick
    decided: bool  # whether a rate command went out
    last_frame: int | None  # the agent's last MAVLink sequence, if it sent any for this tick
    failsafes: int = 0  # since the agent started
    dropped: bool = False  # whether the user's program that is to fly the vehicle is missing
    listener: Listener | None = None
    spoke: bool = False  # whether a radio message went out


class Inference(msgspec.Struct, frozen=True):
    """What went into the model, with `Report.own`, and what left the agent."""

    contacts: bytes
    command: Command
    seconds: float  # of inference, by the wall clock
    sequence: int | None = None  # decisions that its memory had seen before; 0 for a blank one
    memory: bytes = b""  # as it went in, so that a lost report leaves the next one checkable
    markers: bytes = b""  # this and the next two are the optional inputs that the model took
    pillars: bytes = b""
    messages: bytes = b""
    sent: bytes = b""  # its own message, for the team radio

    @property
    def extras(self) -> dict[str, bytes]:
        return {name: data for name in EXTRAS if (data := getattr(self, name))}


class Report(Wire, frozen=True):
    time: float | None  # of the last tick
    episode: int  # of the orders that it is following
    phase: AgentPhase
    problem: str  # what keeps it from going on, in the autopilot's words where there are any
    mode: str  # the autopilot's
    armed: bool
    policy: str  # SHA-256 of the loaded model
    state_age: float | None  # s since the autopilot last gave its state
    link_loss: float | None  # share of the autopilot's frames; an evaluation has no link
    failsafes: int
    own: bytes = b""  # [OWN_SIZE], the autopilot's estimate
    decision: Inference | None = None


class Snapshot(Wire, frozen=True, rename={"play_statuses": "fates"}):
    """The truth and the referee's calls. Lists are in the order of the plan's instances."""

    time: float
    plan: str  # its digest
    episode: int
    over: bool
    states: bytes  # [vehicles, STATE_SIZE]
    play_statuses: list[int]
    held: list[float]  # s
    holding: list[int]  # index of the opponent in each one's cone
    score: Score  # of this episode so far
    results: dict[int, Score]  # of episodes played to their end, from `Direction.scored` on
    play_wall_seconds: float  # of all episodes played to their end
    missed: list[int]  # decisions, since the run began
    dropped: list[int]  # ids of the agents that stopped answering at any time
    failsafes: list[int] = []  # since the run began, over all of each vehicle's agents
    markers: bytes = b""  # the task's, [count, MARKER_SIZE]


class SitlStep(Wire, frozen=True):
    truth: Snapshot
    reports: dict[int, Report]  # by vehicle id


class Direction(Wire, frozen=True):
    """What the ground station wants of the whole match."""

    phase: MatchPhase
    episode: int
    paused: bool = False
    withdrawn: frozenset[int] = frozenset()  # ids of the vehicles that the operator took out
    hurry: bool = False  # whether lockstep may outrun the wall clock
    seen: float = 0.0  # time of the last snapshot that the ground station has dealt with
    scored: int = 0  # the ground station has the result of every episode below this


class Orders(Wire, frozen=True):
    """What one agent is told. It never holds a flight command for play."""

    direction: Direction
    scenario: Scenario
    team: TeamName
    policy: str  # SHA-256
    start: tuple[float, float, float, float]  # north, east, down, yaw
    seed: int = 0  # with the next, what the scenario's faults are drawn from
    index: int = 0  # of the vehicle's instance
