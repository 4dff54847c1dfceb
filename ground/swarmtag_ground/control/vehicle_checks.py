"""Judges each vehicle against what the run wants of it now. An empty reason means all is well."""

from typing import NamedTuple

from swarmtag_core import columns as col
from swarmtag_core.firmware.interface import Mode
from swarmtag_core.live.failsafes import choose_goal
from swarmtag_core.live.messages import NO_EPISODE, Snapshot
from swarmtag_ground.control.actions import Action, confirms
from swarmtag_ground.control.progress import Progress
from swarmtag_ground.control.vehicle_monitor import VehicleMonitor

LOSSY = 0.1  # share of an autopilot's frames lost, which raises an alert
NO_AGENT = "no word from its agent"


class VehicleChecks(NamedTuple):
    progress: Progress
    monitor: VehicleMonitor
    snapshot: Snapshot | None

    def flyers(self) -> list[int]:
        return [
            vehicle for vehicle in self.monitor.instances if vehicle not in self.progress.withdrawn
        ]

    def without_agent(self) -> list[int]:
        """Those with late agents, less any agent that is still starting for the first flight."""
        flown = self.progress.phase != "preflight" or self.progress.episode > 0
        return [v for v in self.monitor.late() if flown or v in self.monitor.reports]

    def wanted_mode(self, vehicle: int) -> Mode | None:
        """The mode that its agent would ask for, if that is one which needs no agent."""
        snapshot, index = self.snapshot, self.monitor.indices[vehicle]
        episode = snapshot.episode if snapshot else NO_EPISODE
        out = snapshot and snapshot.play_statuses[index] != col.IN_PLAY
        goal = choose_goal(vehicle, self.progress.direction, episode, "out" if out else "in play")
        return goal if goal in ("hold", "land") else None

    def failure(self, vehicle: int) -> str:
        """What no waiting will mend."""
        if not (report := self.monitor.reports.get(vehicle)):
            return ""
        if report.phase == "failed":
            return report.problem or "its agent has failed"
        wanted = self.progress.entries[self.monitor.instances[vehicle].team]
        if report.policy in ("", wanted.sha256):
            return ""
        return f"it has the model {report.policy[:12]}, not {wanted.name} ({wanted.sha256[:12]})"

    def delays(self) -> dict[int, str]:
        """The vehicles that the phase must wait for."""
        vehicles = self.monitor.instances if self.progress.phase == "landing" else self.flyers()
        return {vehicle: why for vehicle in vehicles if (why := self._delay(vehicle))}

    def unconfirmed(self, action: Action, vehicle: int, late: bool) -> str:
        report, beat = self.monitor.reports.get(vehicle), self.monitor.heartbeats.get(vehicle)
        if late or report is None:
            if action not in ("hold", "land", "withdraw", "end"):
                return NO_AGENT
            if beat is None:
                return f"{NO_AGENT}, nor on the operator link"
            obeys = not beat.armed or beat.mode in ("land", action)
            return "" if obeys else "its autopilot has not changed mode"
        if action in ("check", "policy") and (failure := self.failure(vehicle)):
            return failure
        if not confirms(action, report, self.progress.episode):
            return report.problem or f"it is still {report.phase}"
        return "no word on the operator link" if action == "check" and beat is None else ""

    def trouble(self, vehicle: int, settled: bool) -> str:
        """Until the phase has settled, an agent may connect and change models in peace."""
        if not (report := self.monitor.reports.get(vehicle)):
            return NO_AGENT if settled else ""
        if settled and (failure := self.failure(vehicle)):
            return failure
        # An estimator may take a minute before it lets the vehicle arm. The agent judges that.
        excused = ("arming",) if settled else ("connecting", "checking", "arming")
        if report.problem and report.phase not in excused:
            return report.problem
        lossy = (report.link_loss or 0) > LOSSY
        return f"over {LOSSY:.0%} of its autopilot's messages are lost" if lossy else ""

    def _delay(self, vehicle: int) -> str:
        phase, monitor = self.progress.phase, self.monitor
        if monitor.is_silent(vehicle):
            beat = monitor.heartbeats.get(vehicle)
            coming_down = phase == "landing" and beat and beat.armed
            return NO_AGENT if coming_down or phase == "preflight" else ""
        if not (report := monitor.reports.get(vehicle)):
            return NO_AGENT
        if phase == "landing":
            done = not report.armed
        elif failure := self.failure(vehicle):
            return failure
        elif phase == "staging":
            done = report.phase == "at start" and report.episode == self.progress.episode
        else:
            done = report.phase == "ready"
        return "" if done else report.problem or f"it is still {report.phase}"
