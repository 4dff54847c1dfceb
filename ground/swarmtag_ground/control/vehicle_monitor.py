"""What the ground station has heard of each vehicle, and how long ago."""

from collections.abc import Mapping
from typing import NamedTuple

from swarmtag_core.firmware.interface import Mode
from swarmtag_core.live.messages import Report
from swarmtag_core.live.plan import Plan

LATE = 1.5  # simulated s beyond a decision step, after which the operator link takes over
SILENCE = 5.0  # simulated s, after which an agent is not waited for


class Heartbeat(NamedTuple):
    """An autopilot's own word, on the operator link."""

    armed: bool
    mode: Mode | None

    def __str__(self) -> str:
        return (self.mode or "other") if self.armed else "disarmed"


class VehicleMonitor:
    def __init__(self, plan: Plan) -> None:
        self.instances = {instance.vehicle: instance for instance in plan.instances}
        self.indices = {vehicle: index for index, vehicle in enumerate(self.instances)}
        self.reports: dict[int, Report] = {}
        self.heartbeats: Mapping[int, Heartbeat] = {}
        self.time = 0.0  # the simulator's
        self._late = plan.scenario.clock.period + LATE
        self._heard_at: dict[int, float] = {}
        self._began = dict.fromkeys(self.instances, 0.0)

    def begin(self, time: float) -> None:
        """Silence counts from now, so that a new ground process gives the agents time to call."""
        self.time, self._began = time, dict.fromkeys(self.instances, time)
        self._heard_at.clear()

    def expect(self, vehicle: int) -> None:
        """A new agent is starting for it."""
        self._began[vehicle] = self.time
        self._heard_at.pop(vehicle, None)
        self.reports.pop(vehicle, None)

    def hear(self, vehicle: int, report: Report) -> None:
        if vehicle in self.instances:
            self.reports[vehicle], self._heard_at[vehicle] = report, self.time

    def late(self) -> list[int]:
        """The vehicles whose agents have stopped reporting, or never did."""
        limit = self.time - self._late
        return [v for v in self.instances if self._heard_at.get(v, self._began[v]) < limit]

    def is_silent(self, vehicle: int) -> bool:
        """Whether its agent has long been out of touch with this station or with the simulator."""
        report = self.reports.get(vehicle)
        ticked = report.time if report and report.time is not None else 0.0
        return self.time - max(ticked, self._began[vehicle]) > SILENCE
