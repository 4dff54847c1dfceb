"""What the page asks for, and what it is sent. Arrays travel as base64 of float32."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated

import msgspec

from swarmtag_core import columns as col
from swarmtag_core.live.messages import Report, Snapshot, pack_array, unpack_array
from swarmtag_ground.control.episodes import EpisodeSummary
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.status import Status
from swarmtag_ground.recording.layout import Header
from swarmtag_ground.recording.reader import Step

TRAIL = 12.0  # s
NO_GAME = Status("play", 0, 0, {})  # of a SITL swarm

Time = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Intro(msgspec.Struct):
    """Sent once, as the page connects."""

    header: Header
    command: str  # that replays this run
    span: tuple[float, float] | None = None  # of a recording
    statuses: dict[int, str] = {}  # the task's word for each play status

    def __post_init__(self) -> None:
        self.statuses = self.header.task.statuses


class Ask(msgspec.Struct):
    """A page gets one scene for each of these, so nothing piles up for one that has stalled."""

    vehicle: int | None = None  # that is chosen
    since: Time | None = None  # the page has the trails up to here
    time: Time = 0.0  # to show, of a recording
    hidden: bool = False  # a page that nobody sees wants only the changes of phase


class Row(msgspec.Struct, array_like=True):
    """The part of a report that the table shows. An evaluation has no autopilot and no link."""

    phase: str
    mode: str
    link_age: float | None  # s since the autopilot gave the newest state that has reached here
    link_loss: float | None
    policy: str
    inference: float | None  # s


class Rates(msgspec.Struct, array_like=True):
    """One vehicle's body rates at one step, in rad/s."""

    time: float
    flown: list[float]  # the simulator's truth
    commanded: list[float] | None  # from this step to the next


class PageScene(msgspec.Struct):
    """The last three are None, or empty, unless they differ from what the page has."""

    truth: Snapshot | None
    status: Status | None
    rows: dict[int, Row]
    trails: list[tuple[float, bytes]]  # the time, and the positions as [vehicles, 3]
    chosen: Report | None
    heard: float = 0.0  # Unix time at which a live station had the truth
    busy: bool = False  # whether the match needs the processor more than the page does
    rates: list[Rates] | None = None  # of the chosen vehicle
    episodes: Sequence[EpisodeSummary] | None = None
    events: Sequence[Event] = ()


def make_scene(
    header: Header,
    steps: Sequence[Step],
    reports: Mapping[int, Report],
    status: Status | None,
    ask: Ask,
) -> PageScene:
    """`steps` ends with the one to show, and `reports` has each agent's newest."""
    truths = [step.snapshot for step in steps if step.snapshot]
    now = truths[-1].time if truths else 0.0
    since = max(now - TRAIL, -1.0 if ask.since is None else ask.since)
    trails = [
        (truth.time, pack_array(unpack_array(truth.states, col.STATE_SIZE)[:, col.POSITION]))
        for truth in truths
        if truth.time > since
    ]
    due = now - header.scenario.clock.period
    rows = {vehicle: _row(report, due) for vehicle, report in reports.items()}
    chosen = reports.get(ask.vehicle or 0)
    status = status or (None if header.has_game else NO_GAME)
    return PageScene(truths[-1] if truths else None, status, rows, trails, chosen)


def list_rates(header: Header, steps: Iterable[Step], vehicle: int | None) -> list[Rates]:
    """A command goes with the step that it answers, whichever step it was heard in."""
    if vehicle not in header.teams:
        return []
    index, flown, commanded = list(header.teams).index(vehicle), {}, {}
    for _, truth, reports, _ in steps:
        if truth:
            rates = unpack_array(truth.states, col.STATE_SIZE)[index, col.RATES]
            flown[truth.time] = _rounded(rates.tolist())
        if (report := reports.get(vehicle)) and report.decision:
            commanded[report.time] = _rounded(report.decision.command[: col.THRUST])
    return [Rates(time, rates, commanded.get(time)) for time, rates in flown.items()]


def _rounded(rates: Iterable[float]) -> list[float]:
    return [round(rate, 4) for rate in rates]


def _row(report: Report, due: float) -> Row:
    inference = round(report.decision.seconds, 6) if report.decision else None
    age = report.state_age
    if age is not None and report.time is not None:
        age = round(age + max(due - report.time, 0), 3)
    mode = report.mode if report.armed else "disarmed"
    loss = report.link_loss and round(report.link_loss, 3)
    return Row(report.phase, mode, age, loss, report.policy[:12], inference)
