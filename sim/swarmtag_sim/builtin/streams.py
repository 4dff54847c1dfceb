"""Which reports one port sends, and when."""

import math
from collections.abc import Callable

from swarmtag_core.mavlink import Message, mav
from swarmtag_sim.builtin.commander import Commander
from swarmtag_sim.builtin.commands import Arguments
from swarmtag_sim.builtin.reports import REPORTS

HEARTBEAT = mav.MAVLINK_MSG_ID_HEARTBEAT


class Streams:
    """Only the heartbeat streams until more is asked for. Requests return a MAV_RESULT."""

    def __init__(self, commander: Commander) -> None:
        self._commander = commander
        self._intervals = {HEARTBEAT: REPORTS[HEARTBEAT].interval}  # s
        self._sent_at: dict[int, float] = {}
        self._told: tuple[bool, str] | None = None
        self._requested: list[int] = []

    def start_defaults(self) -> None:
        for stream, report in REPORTS.items():
            self._intervals.setdefault(stream, report.interval)

    def set_interval(self, stream: float, microseconds: float) -> int:
        """A negative interval stops the stream, and zero stands for its default."""
        if stream not in REPORTS or stream == HEARTBEAT:
            return mav.MAV_RESULT_FAILED
        interval = math.inf if microseconds < 0 else REPORTS[int(stream)].interval
        self._intervals[int(stream)] = microseconds / 1e6 if microseconds > 0 else interval
        return mav.MAV_RESULT_ACCEPTED

    def set_group_rate(self, group: int, rate: float) -> None:
        for stream, report in REPORTS.items():
            if report.group and group in (report.group, mav.MAV_DATA_STREAM_ALL):
                self._intervals[stream] = 1 / rate if rate else math.inf

    def request(self, stream: float) -> int:
        if stream not in REPORTS:
            return mav.MAV_RESULT_DENIED
        self._requested.append(int(stream))
        return mav.MAV_RESULT_ACCEPTED

    def due(self) -> list[Message]:
        commander, now = self._commander, self._commander.now
        streams, self._requested = self._requested, []
        if self._told != (commander.armed, commander.mode):
            self._told = (commander.armed, commander.mode)
            self._sent_at.pop(HEARTBEAT, None)
        for stream, interval in self._intervals.items():
            if interval - 1e-6 < now - self._sent_at.get(stream, -math.inf):
                self._sent_at[stream] = now
                streams.append(stream)
        return [REPORTS[stream].build(commander) for stream in streams]


def _request(stream: int) -> Callable[[Streams, Arguments], int]:
    return lambda streams, _: streams.request(stream)


STREAM_COMMANDS: dict[int, Callable[[Streams, Arguments], int]] = {
    mav.MAV_CMD_SET_MESSAGE_INTERVAL: lambda streams, given: streams.set_interval(*given[:2]),
    mav.MAV_CMD_REQUEST_MESSAGE: lambda streams, given: streams.request(given.first),
    mav.MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES: _request(mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION),
    mav.MAV_CMD_GET_HOME_POSITION: _request(mav.MAVLINK_MSG_ID_HOME_POSITION),
}
