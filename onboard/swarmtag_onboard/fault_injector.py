"""Puts a scenario's scheduled faults between an agent and its links."""

from typing import Any

import msgspec

from swarmtag_core.game.fault_schedule import CHANNELS, LOST, TICKS, Schedule
from swarmtag_core.live.messages import Tick


class FaultInjector:
    """It acts only while play runs, and then by the step that the simulator is at."""

    def __init__(self, schedule: Schedule, episode: int) -> None:
        self._schedule, self._episode = schedule, episode
        self._step: int | None = None
        self._on_their_way: dict[int, list[tuple[int, Any]]] = {channel: [] for channel in CHANNELS}

    @property
    def dead(self) -> bool:
        return self._step is not None and bool(self._schedule.dead[self._step])

    def carry_tick(self, sent: Tick) -> Tick | None:
        """Keep time by a tick as it is sent, and give the one that arrives now."""
        self._step = sent.step if sent.episode == self._episode else None
        if self._step is not None and self._schedule.blind[self._step]:
            sent = msgspec.structs.replace(sent, contacts=b"")
        if not (tick := self.carry_newest(TICKS, sent)):
            return None
        # Answers pace lockstep and are never held back, so add what the simulator would have seen.
        round_trip = tick.round_trip + 2 * (sent.time - tick.time)
        return msgspec.structs.replace(tick, round_trip=round_trip)

    def carry(self, channel: int, messages: list[Any]) -> list[Any]:
        """Take what is sent now, and give what arrives now. What is overtaken is lost."""
        queue, step = self._on_their_way[channel], self._step
        if step is None:
            queue.clear()
            return messages
        if (lateness := self._schedule.lateness[channel, step]) < LOST:
            queue += [(step + lateness, message) for message in messages]
        arrived = [place for place, (due, _) in enumerate(queue) if due <= step]
        messages = [queue[place][1] for place in arrived]
        del queue[: max(arrived, default=-1) + 1]
        return messages

    def carry_newest(self, channel: int, message: Any) -> Any:
        """For a channel on which each message outdates the last."""
        arrived = self.carry(channel, [message] if message else [])
        return arrived[-1] if arrived else None
