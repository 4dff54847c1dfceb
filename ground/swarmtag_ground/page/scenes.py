"""What the page asks for, and what it is sent. Arrays travel as base64 of float32."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import msgspec

from swarmtag_core import columns as col
from swarmtag_core.live.messages import Report, Snapshot, pack_array, unpack_array
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.progress import Entries
from swarmtag_ground.control.status import Status
from swarmtag_ground.recording.layout import Header
from swarmtag_ground.recording.reader import Step

PAST = 12.0  # s of trails and of the chart

Time = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Intro(msgspec.Struct):
    """Sent once, as the page connects."""

    header: Header
    span: tuple[float, float] | None = None  # of a recording
    events: Sequence[Event] = ()  # all of a recording's


class Ask(msgspec.Struct):
    """A page gets one scene for each of these, so nothing piles up for one that has stalled."""

    vehicle: int | None = None  # that is chosen
    since: Time | None = None  # the page has the past up to here
    events: int = 0  # of a live match, that the page has had
    time: Time = 0.0  # to show, of a recording


class Row(msgspec.Struct, array_like=True):
    """The part of a report that the table shows."""

    phase: str
    mode: str
    link_age: float | None  # s since the autopilot gave the newest state that has reached here
    link_loss: float | None
    policy: str
    inference: float | None  # s


class Past(msgspec.Struct, array_like=True):
    time: float
    positions: bytes  # [vehicles, 3]
    rates: list[float] | None  # of the chosen vehicle: time, command, measured body rates


class PageScene(msgspec.Struct):
    truth: Snapshot | None
    status: Status | None
    rows: dict[int, Row]
    past: list[Past]
    chosen: Report | None
    played: Entries | None = None  # the policies of the last episode to have begun
    events: Sequence[Event] = ()
    event_count: int = 0
    heard: float = 0.0  # Unix time at which a live station had the truth


def make_scene(
    steps: Sequence[Step],
    reports: Mapping[int, Report],
    status: Status | None,
    ask: Ask,
    period: float,
) -> PageScene:
    """`steps` ends with the one to show, and `reports` has each agent's newest."""
    truths = [(step.snapshot, step.reports) for step in steps if step.snapshot]
    truth = truths[-1][0] if truths else None
    now = truth.time if truth else 0.0
    past = [
        Past(
            snapshot.time,
            pack_array(unpack_array(snapshot.states, col.STATE_SIZE)[:, col.POSITION]),
            _rates(then.get(ask.vehicle or 0)),
        )
        for snapshot, then in truths
        if ask.since is None or snapshot.time > ask.since
    ]
    rows = {vehicle: _row(report, now - period) for vehicle, report in reports.items()}
    return PageScene(truth, status, rows, past, reports.get(ask.vehicle or 0))


def _row(report: Report, due: float) -> Row:
    age = report.state_age
    if age is not None and report.time is not None:
        age = round(age + max(due - report.time, 0), 3)
    return Row(
        report.phase,
        report.mode if report.armed else "disarmed",
        age,
        report.link_loss and round(report.link_loss, 3),
        report.policy[:12],
        round(report.decision.seconds, 6) if report.decision else None,
    )


def _rates(report: Report | None) -> list[float] | None:
    if not (report and report.decision and report.time is not None):
        return None
    measured = unpack_array(report.own, col.OWN_SIZE)[0, col.RATES].tolist()
    return [report.time, *report.decision.command, *measured]
