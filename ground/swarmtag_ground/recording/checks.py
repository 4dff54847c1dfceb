"""What the page and the exports take for granted of a message, beyond its type."""

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.live.messages import Report, Snapshot
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.status import Status
from swarmtag_ground.recording.layout import Header

FLOAT = 4  # bytes


def fits(message: Snapshot | dict[int, Report] | Status | Event, header: Header) -> bool:
    vehicles = header.teams.keys()
    match message:
        case Snapshot():
            return _is_whole_truth(message, len(vehicles))
        case Status():
            return len(message.entries) == len(TEAMS)
        case Event():
            return vehicles >= set(message.vehicles)
    return vehicles >= message.keys() and all(map(is_whole, message.values()))


def is_whole(report: Report) -> bool:
    if not report.decision:
        return len(report.own) in (0, col.OWN_SIZE * FLOAT)
    ragged = len(report.decision.contacts) % (col.CONTACT_SIZE * FLOAT)
    return len(report.own) == col.OWN_SIZE * FLOAT and not ragged


def _is_whole_truth(truth: Snapshot, size: int) -> bool:
    return (
        len(truth.states) == size * col.STATE_SIZE * FLOAT
        and len(truth.play_statuses)
        == len(truth.held)
        == len(truth.holding)
        == len(truth.missed)
        == size
        and col.IN_PLAY <= min(truth.play_statuses) <= max(truth.play_statuses) <= col.WITHDRAWN
        and col.NOBODY <= min(truth.holding) <= max(truth.holding) < size
    )
