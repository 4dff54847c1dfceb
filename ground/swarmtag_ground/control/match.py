"""The match's state machine. It has no socket and no clock: news in, direction and orders out."""

import math
from collections import Counter
from collections.abc import Callable, Container
from functools import lru_cache, partial

import numpy as np
from msgspec.structs import replace

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, RunError
from swarmtag_core.firmware.interface import Mode
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.game.start import start_states
from swarmtag_core.live.messages import NO_EPISODE, Direction, MatchPhase, Orders, Report, Snapshot
from swarmtag_core.live.plan import Plan
from swarmtag_ground.control.actions import Control, Receipt, allowed_actions, obey
from swarmtag_ground.control.crashes import Crash, carry_on, process_of
from swarmtag_ground.control.episodes import EpisodeLog
from swarmtag_ground.control.progress import Progress
from swarmtag_ground.control.status import Status, gather
from swarmtag_ground.control.vehicle_checks import NO_AGENT, VehicleChecks
from swarmtag_ground.control.vehicle_monitor import VehicleMonitor

# Simulated seconds that a phase may take before the run counts as broken.
PATIENCE: dict[MatchPhase, float] = {"preflight": 120.0, "staging": 300.0, "landing": 300.0}
SETTLING = 10.0  # simulated s in which agents may connect, arm or change models without an alert
RECALL = 5.0  # simulated s that a new ground process allows for the earlier results to be resent

# A task's start, [vehicles, STATE_SIZE], for a seed and an episode.
type StartRule = Callable[[Scenario, int, int], np.ndarray]


class Match:
    def __init__(
        self, plan: Plan, progress: Progress | None = None, starts: StartRule = start_states
    ) -> None:
        self.plan = plan
        self._starts = lru_cache(1)(partial(starts, plan.scenario, plan.seed))
        self.progress = progress or Progress.first(plan)
        if self.progress.phase == "done":  # the last process was lost before it gave the result
            self.progress = replace(self.progress, phase="landing")
        self.monitor = VehicleMonitor(plan)
        self.snapshot: Snapshot | None = None
        self.log = EpisodeLog(self.progress.called_off)
        self.crashes: dict[str, Crash] = {}  # by process
        self.receipt: Receipt | None = None
        self._changed_at = 0.0  # when the progress last did
        self._picked_at = -math.inf  # when the operator last picked a policy
        self._scored = 0
        self._earliest_end = 0.0
        self._begun: int | None = None  # the last episode that this process began
        self._awaits_operator = False
        self._overdue: dict[int, str] = {}

    @property
    def time(self) -> float:
        return self.monitor.time

    @property
    def lacks_simulator(self) -> bool:
        return process_of(None) in self.crashes

    def on_run_clock[M: (Snapshot, Report)](self, message: M) -> M:
        """A restarted simulator counts from nothing, but the run's time and totals go on."""
        if not (carried := self.progress.carried) or message.time is None:
            return message
        if isinstance(message, Snapshot):
            return carry_on(carried, message, self._offset())
        return replace(message, time=message.time + self._offset())

    def hear_crash(self, crash: Crash) -> None:
        """Raises `RunError` if no restart could mend it."""
        self.crashes[crash.process] = crash
        if crash.process == process_of(None):
            if self.snapshot is None:
                raise RunError(crash.cause)
            self.log.call_off(self.snapshot)
            now, following = self.progress, self.snapshot.episode + 1
            now = replace(now, episode=max(now.episode, following), to_play=0, paused=False)
            self._change(replace(now, phase="preflight", called_off=self.log.having("called off")))

    def hear_simulator(self, snapshot: Snapshot) -> None:
        if self.snapshot is None:
            self._meet(snapshot)
        self.snapshot, self.monitor.time = snapshot, snapshot.time
        known = self.log.episodes
        self.log.hear(snapshot, self.progress.entries_of)
        if self.log.episodes is not known:
            self.progress = replace(self.progress, called_off=self.log.having("called off"))
        # Only now is it certain that the simulator leaves out no result which this process lacks.
        if snapshot.episode == self._begun:
            self._scored = snapshot.episode + snapshot.over

    def control(self, control: Control) -> Receipt:
        """Raises `InputError` for a control that makes no sense now."""
        self._change(obey(control, self.progress, self.plan, self._restartable()))
        if control.action == "policy":
            self._picked_at = self.time
        if control.action == "restart":
            concerned = self._expect_restart(control.vehicle)
        elif control.action in ("withdraw", "restore"):
            concerned = [v for v in self.monitor.instances if v == control.vehicle]
        elif control.action == "policy":
            concerned = [
                instance.vehicle
                for instance in self.plan.instances
                if instance.team == control.team
            ]
        else:
            concerned = (
                list(self.monitor.instances) if control.action == "end" else self._checks().flyers()
            )
        number = self.receipt.number + 1 if self.receipt else 1
        self.receipt = Receipt(number, control, [], dict.fromkeys(concerned, "no answer yet"))
        return self.receipt

    def step(self) -> None:
        """Move on if the phase is complete. Raises `RunError` if it never will be."""
        if self.receipt and self.receipt.waiting:
            self._collect(self.receipt)
        progress, snapshot = self.progress, self.snapshot
        self._awaits_operator, self._overdue = False, {}
        if snapshot is None or progress.phase == "done":
            return
        unstarted = progress.phase == "preflight" and not progress.to_play
        if self.lacks_simulator:
            if progress.ended:
                self._change(replace(progress, phase="done"))
        elif progress.phase == "play":
            if snapshot.episode == progress.episode and snapshot.over:
                self._move_on()
        elif progress.paused or unstarted or self._needs_remedy():
            self._awaits_operator = True
        elif delays := self._checks().delays():
            self._bear(delays)
        else:
            self._move_on()

    def direction(self) -> Direction:
        progress, monitor = self.progress, self.monitor
        # The clock must not race while a person, a starting agent or the operator link is awaited.
        starting = any(
            v not in monitor.reports and (progress.phase == "preflight" or not monitor.is_silent(v))
            for v in self._checks().flyers()
        )
        steering = any(
            mode and (beat := monitor.heartbeats.get(v)) and beat.armed and beat.mode != mode
            for v, mode in self.wanted_modes().items()
        )
        hurry = not (self._awaits_operator or progress.paused or starting or steering)
        seen = self.time - self._offset()
        return replace(progress.direction, hurry=hurry, seen=seen, scored=self._scored)

    def orders(self, vehicles: Container[int]) -> dict[int, Orders]:
        plan, direction, entries = self.plan, self.direction(), self.progress.entries
        states = self._starts(direction.episode)
        starts = states[:, [col.NORTH, col.EAST, col.DOWN, col.YAW]].tolist()
        return {
            instance.vehicle: Orders(
                direction,
                plan.scenario,
                instance.team,
                entries[instance.team].sha256,
                tuple(starts[index]),
                seed=plan.seed,
                index=index,
            )
            for index, instance in enumerate(plan.instances)
            if instance.vehicle in vehicles
        }

    def wanted_modes(self) -> dict[int, Mode | None]:
        """The vehicles that the operator link must listen to, with the mode to put each in."""
        checks, receipt = self._checks(), self.receipt
        checked = receipt.waiting if receipt and receipt.control.action == "check" else {}
        return dict.fromkeys(checked) | {v: checks.wanted_mode(v) for v in checks.without_agent()}

    def status(self) -> Status:
        progress, snapshot, monitor = self.progress, self.snapshot, self.monitor
        checks, settled = self._checks(), self.time - self._changed_at > SETTLING
        causes = {v: cause for v in monitor.instances if (cause := checks.trouble(v, settled))}
        without_agent = {}
        for vehicle in checks.without_agent():
            beat = monitor.heartbeats.get(vehicle)
            without_agent[vehicle], causes[vehicle] = str(beat or ""), NO_AGENT
        phases = Counter(
            "silent" if v in without_agent or v not in monitor.reports else monitor.reports[v].phase
            for v in monitor.instances
        )
        return Status(
            progress.phase,
            progress.episode,
            progress.episode + max(progress.to_play, 1),
            progress.entries,
            snapshot.score if snapshot and snapshot.episode == progress.episode else None,
            dict(phases),
            progress.paused,
            progress.withdrawn,
            without_agent,
            gather(self._overdue | causes),
            allowed_actions(progress, self._restartable()),
            self.receipt,
            crashes=list(self.crashes.values()),
        )

    def _restartable(self) -> list[str]:
        return [name for name, crash in self.crashes.items() if name == process_of(crash.vehicle)]

    def _needs_remedy(self) -> bool:
        """Under an operator, no episode begins until each dead agent is restarted or taken out."""
        progress, dead = self.progress, {crash.vehicle for crash in self.crashes.values()}
        begins = progress.phase in ("preflight", "staging") and not progress.ending
        return begins and not dead.isdisjoint(self._checks().flyers())

    def _expect_restart(self, vehicle: int | None) -> list[int]:
        """Returns the vehicles that get new agents. With a new simulator, all do."""
        vehicles = list(self.monitor.instances) if vehicle is None else [vehicle]
        if vehicle is None and self.snapshot:
            results = {e.number: e.score for e in self.log.having("finished") if e.score}
            self._change(replace(self.progress, carried=replace(self.snapshot, results=results)))
        for each in (vehicle, *vehicles):
            self.crashes.pop(process_of(each), None)
        for each in vehicles:
            self.monitor.expect(each)
        return vehicles

    def _offset(self) -> float:
        """The run's time at which the present simulator started."""
        carried = self.progress.carried
        return carried.time + self.plan.scenario.clock.period if carried else 0.0

    def _meet(self, snapshot: Snapshot) -> None:
        if snapshot.plan != self.plan.digest():
            raise InputError(
                "The simulator was started for another match. Give it and the ground station "
                "the same scenario, --teams, --seed, --speed, --autopilot and --fleet."
            )
        self.monitor.begin(snapshot.time)
        self._changed_at, progress = snapshot.time, self.progress
        if snapshot.episode != NO_EPISODE:
            self._earliest_end = snapshot.time + RECALL
        # A ground process was lost, and it had got further than it could write down.
        if (ahead := snapshot.episode - progress.episode) > 0 or (
            ahead == 0 and progress.phase in ("preflight", "staging")
        ):
            to_play = max(progress.to_play - ahead, 1)
            self._change(replace(progress, phase="play", episode=snapshot.episode, to_play=to_play))

    def _change(self, progress: Progress) -> None:
        if progress != self.progress:
            self.progress, self._changed_at = progress, self.time

    def _move_on(self) -> None:
        now = self.progress
        match now.phase:
            case "preflight":
                self._change(replace(now, phase="staging"))
            case "staging":
                self._begun = now.episode
                self._change(replace(now, phase="play"))
            case "play" if now.to_play > 1:
                following, to_play = now.episode + 1, now.to_play - 1
                self._change(replace(now, phase="staging", episode=following, to_play=to_play))
            case "play":
                self._change(replace(now, phase="landing", to_play=0, paused=False))
            case "landing" if now.ending:
                if self.time >= self._earliest_end:
                    self._change(replace(now, phase="done"))
            case "landing":
                self._change(replace(now, phase="preflight", episode=now.episode + 1))

    def _bear(self, delays: dict[int, str]) -> None:
        """A run that is to end by itself breaks. Any other waits for the operator's remedy."""
        phase, checks = self.progress.phase, self._checks()
        final = phase != "landing" and self.time - self._picked_at > SETTLING
        if final and (failed := {v: why for v, why in delays.items() if checks.failure(v)}):
            what, delays = "The pre-flight check failed", failed
        elif self.time - self._changed_at > PATIENCE[phase]:
            what = f"The {phase} phase is not over after {PATIENCE[phase]:g} simulated s"
        else:
            return
        if self.progress.ending:
            raise RunError("\n  ".join([f"{what}.", *map(str, gather(delays))]))
        self._awaits_operator, self._overdue = True, delays

    def _collect(self, receipt: Receipt) -> None:
        checks, late, action = self._checks(), set(self.monitor.late()), receipt.control.action
        reasons = {v: checks.unconfirmed(action, v, v in late) for v in receipt.waiting}
        waiting = {vehicle: why for vehicle, why in reasons.items() if why}
        confirmed = sorted([*receipt.confirmed, *(reasons.keys() - waiting.keys())])
        self.receipt = replace(receipt, confirmed=confirmed, waiting=waiting)

    def _checks(self) -> VehicleChecks:
        return VehicleChecks(self.progress, self.monitor, self.snapshot)
