"""The time by which an agent judges what is late."""

import math

from swarmtag_core.live.messages import Tick


class VehicleClock:
    """It follows the wall clock, or in lockstep the simulator's. It never runs backwards.

    Between ticks in lockstep it follows the autopilot, so that a lost simulator link shows.
    """

    def __init__(self, wall: float) -> None:
        self.now = 0.0
        self._wall = wall
        self._lockstep = False
        self._simulated = self._ticked = 0.0
        self._autopilot_offset = 0.0
        self._lead = 0.0  # over the simulator's time, at the last tick
        self._quickest = math.inf  # the least by which this clock has led a stamp on arrival

    def advance(self, wall: float, tick: Tick | None, period: float) -> None:
        """Take the wall clock, and a tick if a new one has come. Ticks are `period` apart."""
        if not self._lockstep:
            self.now += wall - self._wall
        elif tick:
            if tick.time - self._ticked > 1.5 * period:
                # Lockstep ran on without this agent, so its last stamps were ahead of its clock.
                self.forget_stamps()
            self._reach(tick.time)
        if tick and not self._lockstep:
            self._lockstep, self._simulated = tick.lockstep, tick.time
        if tick:  # time that the simulator loses is lost to its autopilots too
            self._quickest += max(self.now - tick.time - self._lead, 0.0)
            self._lead, self._ticked = self.now - tick.time, tick.time
        self._wall = wall

    def date(self, stamp: float) -> float:
        """When state with this time of the autopilot's was sent, if the quickest came at once."""
        self._quickest = min(self._quickest, self.now - stamp)
        return stamp + self._quickest

    def forget_stamps(self) -> None:
        self._quickest = math.inf

    def follow_autopilot(self, autopilot_time: float, tick: Tick | None) -> None:
        if tick:
            self._autopilot_offset = tick.time - autopilot_time
        elif self._lockstep:
            self._reach(autopilot_time + self._autopilot_offset)

    def _reach(self, simulated: float) -> None:
        self.now += max(simulated - self._simulated, 0.0)
        self._simulated = max(simulated, self._simulated)
