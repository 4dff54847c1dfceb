"""The ground process: a socket and a clock around the match.

The page, the operator link and the disk each have a thread, and the match waits for none of them.
"""

import math
import os
import time
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, Protocol

from msgspec.structs import replace

from swarmtag_core.errors import InputError, RunError, SwarmtagError
from swarmtag_core.game.results import versions
from swarmtag_core.live.messages import Report, Snapshot
from swarmtag_core.live.plan import Plan
from swarmtag_core.live.sockets import SIMULATOR, Hub
from swarmtag_ground.control.crashes import Crash, EndRun, Restart, process_of
from swarmtag_ground.control.events import Event, EventLog
from swarmtag_ground.control.match import Match, StartRule
from swarmtag_ground.control.progress import Progress
from swarmtag_ground.control.status import Alert, Status
from swarmtag_ground.control.summary import LIBRARIES, summarise_match
from swarmtag_ground.operator.link import OperatorLink
from swarmtag_ground.page.live import KEPT, LiveFeed, LiveState
from swarmtag_ground.page.server import PageServer
from swarmtag_ground.recording.checks import is_whole
from swarmtag_ground.recording.layout import Header
from swarmtag_ground.recording.reader import Step
from swarmtag_ground.recording.recorder import BATCH_SECONDS, Recorder
from swarmtag_ground.station_file import StationFile, load_station_file

# Seconds of wall time.
NAP = 0.004  # between looks at the socket, so that one waking serves many reports
VIEW_GAP = (0.09, 0.11)  # a new step goes to the page at once, but not sooner or later than this
TERMINAL_GAP = 0.25
SIMULATOR_SILENCE = 3.0  # before an alert
SIMULATOR_TIMEOUT = 60.0  # before the run counts as broken

ORDERS_REPEAT = 1.0  # s, simulated or of the wall clock, whichever passes first
ORDERS_BATCH = 0.15  # the least share of a round that is worth sending


type Summary = dict[str, Any]


class Launcher(Protocol):
    def tell(self, news: Status | Summary | Restart) -> None:
        """A summary comes after each episode. It must not wait."""

    def news(self) -> Iterable[Crash | EndRun]:
        """What has come since the last call."""


def run_station(plan: Plan, folder: Path, launcher: Launcher, starts: StartRule) -> None:
    """Run the match to its end. `folder` may hold a run to pick up."""
    # The intervals of several episodes need it, and between them it would stall the loop.
    if plan.episodes != 1 or not plan.start_at_once:
        import scipy.stats  # noqa: F401
    with ExitStack() as stack:
        station = Station(plan, folder, launcher, starts, stack)
        try:
            station.run()
        except SwarmtagError as error:
            station.give_up(str(error))
            launcher.tell(station.summary())
            raise
    launcher.tell(station.summary())


class Station:
    def __init__(
        self, plan: Plan, folder: Path, launcher: Launcher, starts: StartRule, stack: ExitStack
    ) -> None:
        station_file = load_station_file(folder) or StationFile(Progress.first(plan))
        header = Header(
            station_file.run,
            "match",
            station_file.epoch,
            plan.scenario,
            plan.seed,
            {instance.vehicle: instance.team for instance in plan.instances},
            sorted({instance.autopilot for instance in plan.instances}),
            plan.offered,
            versions(*LIBRARIES),
            task=plan.task,
        )
        self._folder, self._launcher = folder, launcher
        self._match = Match(plan, station_file.progress, starts)
        self._event_log = EventLog(header.teams, plan.task)
        self._steps: deque[Step] = deque(maxlen=plan.scenario.clock.steps_in(KEPT))
        self._events: list[Event] = []
        self._failure = ""
        self._heard = 0.0  # Unix time of the last snapshot
        self._booting = True  # whether the simulator has yet to take its first step
        self._new_problem = False  # whether an agent has reported one since the last view
        self._silence = 0.0  # s for which this process has listened since
        self._at = dict.fromkeys(("orders", "view", "step", "terminal", "batch"), -math.inf)
        self._ordered: tuple[object, ...] = ()
        self._ordered_at = -math.inf  # simulated
        self._turns = deque(header.teams)  # in which the vehicles get their orders again
        self._feed = LiveFeed(header, folder, self._events, self._view(self._match.status()))

        def own(part: Any) -> Any:
            return stack.enter_context(closing(part))

        self._hub: Hub = own(Hub(plan.ground_address, Report | Snapshot, plan.keys))
        self._link: OperatorLink = own(OperatorLink(plan))
        page: PageServer = own(
            PageServer(self._feed, plan.page_host, plan.page_port, station_file.token)
        )
        self._recorder: Recorder = own(Recorder(folder, header))
        self._station_file = replace(station_file, url=page.url, pid=os.getpid())
        self._recorder.also(partial(self._station_file.save, folder))

    def summary(self) -> Summary:
        return summarise_match(self._match)

    def give_up(self, cause: str) -> None:
        """Tell the page, the recording and the launcher that the run is over, and why."""
        self._failure = cause
        self._match.log.call_off(self._match.snapshot)
        self._publish(time.monotonic(), changed=True)

    def run(self) -> None:
        match, at = self._match, self._at
        summarised = match.log.episodes
        while match.progress.phase != "done":
            time.sleep(NAP)
            self._hub.wait(max(at["view"] + VIEW_GAP[1] - time.monotonic(), 0))
            stepped, wall = self._listen(), time.monotonic()
            due = wall - at["view"] >= VIEW_GAP[1] - NAP
            if not (stepped or due):
                continue
            # A gap of its own, as when the machine sleeps, says nothing of the simulator.
            if not (self._booting or stepped):
                self._silence += min(wall - at["view"], VIEW_GAP[1])
            if self._silence > SIMULATOR_TIMEOUT:
                crash = match.crashes.get(process_of(None))
                silence = f"No word from the simulator for {SIMULATOR_TIMEOUT:g} s."
                raise RunError(crash.cause if crash else silence)
            before = match.progress
            self._hear_launcher()
            if self._failure:
                break
            if match.log.episodes is not summarised:
                summarised = match.log.episodes
                if summarised[-1].state != "playing":
                    self._launcher.tell(self.summary())
            self._direct(wall)
            if fresh := stepped and wall - at["step"] >= VIEW_GAP[0]:
                at["step"] = wall
            if due or fresh or self._new_problem or match.progress is not before:
                self._publish(wall, match.progress is not before)

    def _hear_launcher(self) -> None:
        for news in self._launcher.news():
            if isinstance(news, EndRun):
                self.give_up(news.cause)
            else:
                self._match.hear_crash(news)

    def _listen(self) -> bool:
        """Returns whether the simulator has taken a step."""
        match, monitor, batch = self._match, self._match.monitor, self._recorder.batch
        last = match.snapshot
        for peer, message in self._hub.receive():
            if match.lacks_simulator:
                continue
            message = match.on_run_clock(message)
            if isinstance(message, Report):
                if peer in monitor.instances and is_whole(message):
                    had = peer in monitor.reports and monitor.reports[peer].problem
                    self._new_problem |= bool(message.problem and not had)
                    monitor.hear(peer, message)
                    if match.snapshot:
                        batch.reports.append((monitor.time, peer, message))
            elif peer == SIMULATOR and (not match.snapshot or message.time > match.time):
                match.hear_simulator(message)
                batch.snapshots.append(message)
                self._steps.append(Step(message.time, message, monitor.reports.copy(), None))
                self._tell(self._event_log.on_snapshot(message))
                self._heard, self._silence, self._booting = time.time(), 0.0, False
                if self._new_problem:
                    break  # to tell of it: in lockstep it could come and go between two views
            elif peer == SIMULATOR and message.time == match.time:  # it waits for an agent
                self._silence = 0.0
        return match.snapshot is not last

    def _direct(self, wall: float) -> None:
        match = self._match
        for control, answer in self._feed.requests():
            try:
                answer.set_result(match.control(control))
            except InputError as error:
                answer.set_exception(error)
                continue
            if control.action == "restart":
                self._launcher.tell(Restart(process_of(control.vehicle)))
                if control.vehicle is None:
                    self._booting, self._silence = True, 0.0
        match.monitor.heartbeats = self._link.heartbeats
        match.step()
        if match.snapshot is None:
            return  # what it would say might call off an episode that a lost process began
        self._link.wanted_modes = match.wanted_modes()
        self._send_orders(wall)
        # Last, so that after a pause the agents are ready by the time that play goes on.
        self._hub.send(SIMULATOR, match.direction())

    def _send_orders(self, wall: float) -> None:
        """News goes to all at once. Repeats go round, or a large swarm would miss that step."""
        match, turns = self._match, self._turns
        news = (match.progress, len(match.monitor.reports))
        age = max(match.time - self._ordered_at, wall - self._at["orders"])
        share = min(age / ORDERS_REPEAT, 1.0) if news == self._ordered else 1.0
        if share >= ORDERS_BATCH:
            count = math.ceil(share * len(turns))
            self._ordered, self._ordered_at, self._at["orders"] = news, match.time, wall
            for vehicle, orders in match.orders(set(list(turns)[:count])).items():
                self._hub.send(vehicle, orders)
            turns.rotate(-count)

    def _publish(self, wall: float, changed: bool) -> None:
        match, recorder, at = self._match, self._recorder, self._at
        status, self._new_problem = match.status(), False
        if self._failure:
            status = replace(status, phase="done", actions=[], failure=self._failure)
        problems = (
            recorder.problem,
            self._link.problem,
            "No word from the simulator"
            * (self._silence > SIMULATOR_SILENCE and not match.lacks_simulator),
        )
        status.alerts[:0] = [Alert(problem) for problem in problems if problem]
        if match.snapshot:  # before it, there is no clock to record by
            self._tell(events := self._event_log.on_status(status, match.time))
            if changed or events or not recorder.batch.statuses:
                recorder.batch.statuses.append((match.time, status))
        at["view"] = wall
        self._feed.publish(self._view(status))
        if changed:
            recorder.also(
                partial(replace(self._station_file, progress=match.progress).save, self._folder)
            )
        if wall - at["batch"] >= BATCH_SECONDS:
            at["batch"] = wall
            recorder.hand_over()
        if changed or wall - at["terminal"] >= TERMINAL_GAP:
            at["terminal"] = wall
            page = f"{self._station_file.url}#token={self._station_file.token}"
            self._launcher.tell(replace(status, page=page))

    def _view(self, status: Status) -> LiveState:
        match = self._match
        steps, reports = tuple(self._steps), match.monitor.reports.copy()
        return LiveState(steps, reports, status, match.log.episodes, len(self._events), self._heard)

    def _tell(self, events: list[Event]) -> None:
        self._events += events
        self._recorder.batch.events += events
