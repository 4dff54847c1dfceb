"""What the page and the exports take for granted of a message, beyond its type."""

from swarmtag_core import columns as col
from swarmtag_core.game.declaration import Declaration
from swarmtag_core.game.observation import FIXED_COLUMNS
from swarmtag_core.game.results import Score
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
            return _is_whole_truth(message, len(vehicles), header.task)
        case Status():
            return len(message.entries) == len(TEAMS) and _is_whole_score(
                message.score, header.task
            )
        case Event():
            return vehicles >= set(message.vehicles)
    return vehicles >= message.keys() and all(map(is_whole, message.values()))


def is_whole(report: Report) -> bool:
    if not report.decision:
        return len(report.own) in (0, col.OWN_SIZE * FLOAT)
    widths = {"contacts": col.CONTACT_SIZE, "messages": 1, "sent": 1, **FIXED_COLUMNS}
    ragged = any(len(getattr(report.decision, n)) % (width * FLOAT) for n, width in widths.items())
    return len(report.own) == col.OWN_SIZE * FLOAT and not ragged


def _is_whole_score(score: Score | None, task: Declaration) -> bool:
    return not score or score.red.figures.keys() == score.blue.figures.keys() == task.figures.keys()


def _is_whole_truth(truth: Snapshot, size: int, task: Declaration) -> bool:
    return (
        len(truth.states) == size * col.STATE_SIZE * FLOAT
        and len(truth.play_statuses)
        == len(truth.held)
        == len(truth.holding)
        == len(truth.missed)
        == size
        and task.statuses.keys() >= set(truth.play_statuses)
        and len(truth.markers) % (col.MARKER_SIZE * FLOAT) == 0
        and all(_is_whole_score(score, task) for score in (truth.score, *truth.results.values()))
        and col.NOBODY <= min(truth.holding) <= max(truth.holding) < size
    )
