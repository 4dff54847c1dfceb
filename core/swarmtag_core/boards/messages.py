"""What the ground machine and a board say to each other over SSH: one JSON object a line.

The board speaks first, and then answers each request with its `Record` or a `Refusal`. A blank line
from the ground machine says only that it is still there, and a bare `MARK` from the board that it
is getting on with a long job.
"""

from typing import Annotated

import msgspec

from swarmtag_core.game.scenario import TeamName
from swarmtag_core.live.keys import PeerKey

FORMAT = 1
MARK = b"swarmtag> "  # begins each of the board's lines, as a login script may print others
KEEP_ALIVE = 5.0  # s between blank lines
SILENCE = 60  # s without a line, after which a board gives the ground machine up
MAX_REQUEST_BYTES = 90_000_000  # the largest model, in base 64

Sha256 = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]


class Message(msgspec.Struct, frozen=True, tag=True):
    pass


class Slot(msgspec.Struct, frozen=True):
    """A model that passed every check on this board."""

    sha256: Sha256
    name: str
    since: float  # s since 1970 by the ground machine's clock, as a board may have none
    latency: float = 0.0  # s for one decision: the median

    def __str__(self) -> str:
        return f"{self.name} ({self.sha256[:12]})"


class Identity(msgspec.Struct, frozen=True):
    vehicle: int
    team: TeamName
    signers: str  # whose models it takes, as OpenSSH's allowed_signers
    hub_public: bytes  # tells which fleet's link key it holds


class Record(Message, frozen=True):
    """All that a board knows of itself. It is one file, so it changes all at once."""

    format: int = FORMAT
    identity: Identity | None = None
    current: Slot | None = None
    previous: Slot | None = None
    tries: int = 0  # starts of the current model that were begun and never finished
    fell_back: str = ""  # why, until the next switch


class Refusal(Message, frozen=True):
    reason: str


class Stage(Message, frozen=True):
    """Check and keep a model, and do all that a switch to it needs but the last step."""

    slot: Slot
    model: bytes
    signature: bytes
    identity: Identity
    key: PeerKey
    reset: bool = False  # whether to replace the signers that the board was first given


class Restage(Message, frozen=True):
    """The same, for a model that the board holds already."""

    sha256: Sha256
    since: float


class Switch(Message, frozen=True):
    link: str | None  # to an autopilot of the board's own, which must not be armed


class Undo(Message, frozen=True):
    """Put back what was there before this conversation."""


class Examine(Message, frozen=True):
    """Check and time the current model, and change nothing."""


class Assignment(Message, frozen=True):
    """Run the agent until `Stop`."""

    vehicle: int
    link: str
    simulator: str
    ground: str


class Stop(Message, frozen=True):
    pass


Request = Stage | Restage | Switch | Undo | Examine | Assignment | Stop
