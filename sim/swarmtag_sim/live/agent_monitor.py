"""Sends each agent its tick, and keeps the record of who answered."""

import time
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from swarmtag_core.live.failsafes import RoundTrip
from swarmtag_core.live.messages import Answer, Tick
from swarmtag_core.live.plan import Plan
from swarmtag_core.live.sockets import Hub

PATIENCE = 10.0  # s of wall time for which lockstep waits on an agent that is connected but mute
PROBE = 0.25  # s between looks at whether an awaited agent is still connected


class AgentMonitor:
    def __init__(self, plan: Plan) -> None:
        self.missed = {instance.vehicle: 0 for instance in plan.instances}  # decisions
        self.failsafes = dict.fromkeys(self.missed, 0)
        self._failsafes_told = dict.fromkeys(self.missed, 0)
        self._round_trips = {vehicle: RoundTrip(0.0) for vehicle in self.missed}
        self.dropped: set[int] = set()  # ever
        self._hub = Hub(plan.simulator_address, Answer, plan.keys)
        self._present: set[int] = set()  # those whose answers are awaited
        self._ticks: dict[int, Tick] = {}
        self.answers: dict[int, Answer] = {}  # to the last tick

    def call(self, ticks: Iterable[Tick]) -> None:
        self.answers = {}
        for vehicle, tick in zip(self.missed, ticks, strict=True):
            round_trip = self._round_trips[vehicle].seconds
            self._ticks[vehicle] = replace(tick, round_trip=round_trip) if round_trip else tick
            self._send(vehicle)

    def gather(self, deadline: float) -> bool:
        """Wait for the answers until a time of the monotonic clock. Returns whether all are in."""
        while True:
            for vehicle, answer in self._hub.receive():
                if vehicle in self._ticks:
                    self._present.add(vehicle)
                    self._count_failsafes(vehicle, answer.failsafes)
                    if answer.dropped:
                        self.dropped.add(vehicle)
                    self._round_trips[vehicle].note(self._ticks[vehicle].time - answer.time)
                    if answer.time == self._ticks[vehicle].time:
                        self.answers[vehicle] = answer
            if len(self.answers) >= len(self._present) and not self._awaited():
                return True
            if not self._hub.wait(deadline - time.monotonic()):
                return False

    def gather_all(self, meanwhile: Callable[[], None]) -> None:
        """Wait until every agent has answered or has been dropped."""
        for _ in range(round(PATIENCE / PROBE)):
            if self.gather(time.monotonic() + PROBE):
                return
            meanwhile()
            for vehicle in self._awaited():
                self._send(vehicle)  # an agent ignores a tick that it has had
        self._drop(self._awaited())

    def close_tick(self) -> dict[int, int]:
        """Count the missed decisions. Returns the last MAVLink frame that each agent sent."""
        for vehicle, tick in self._ticks.items():
            answer = self.answers.get(vehicle)
            self.missed[vehicle] += tick.role == "in play" and not (answer and answer.decided)
        return {v: a.last_frame for v, a in self.answers.items() if a.last_frame is not None}

    def close(self) -> None:
        self._hub.close()

    def _count_failsafes(self, vehicle: int, told: int) -> None:
        """A restarted agent counts from nothing again."""
        last, self._failsafes_told[vehicle] = self._failsafes_told[vehicle], told
        self.failsafes[vehicle] += told - last if told >= last else told

    def _awaited(self) -> list[int]:
        return [vehicle for vehicle in self._present if vehicle not in self.answers]

    def _send(self, vehicle: int) -> None:
        if not self._hub.send(vehicle, self._ticks[vehicle]):
            self._drop([vehicle])

    def _drop(self, vehicles: list[int]) -> None:
        self.dropped |= self._present.intersection(vehicles)
        self._present.difference_update(vehicles)
