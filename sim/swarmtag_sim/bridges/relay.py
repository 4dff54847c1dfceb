"""Carries MAVLink between an autopilot's line and those who use it."""

from collections.abc import Sequence
from itertools import batched
from typing import Any

from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.framing import Frame, split_frames
from swarmtag_core.mavlink.transports import Transport

DATAGRAM = 1400  # bytes. MAVSDK cuts off one that is much longer.
LONGEST_FRAME = 280


class End:
    """A transport that is read in whole frames, so that several can share a line."""

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        self._unfinished = b""
        self._peer: Any = None

    def read(self) -> list[Frame]:
        frames: list[Frame] = []
        for chunk, peer in self.transport.read():
            found, unfinished = split_frames(self._unfinished + chunk)
            if self.transport.is_stream:
                self._unfinished = unfinished
            if found:
                frames += found
                self._peer = peer
        return frames

    def write(self, frames: Sequence[Frame]) -> None:
        data = b"".join([frame.data for frame in frames])
        if len(data) > DATAGRAM and not self.transport.is_stream:
            for some in batched(frames, DATAGRAM // LONGEST_FRAME, strict=False):
                self.write(some)
        elif data:
            self.transport.write(data, self._peer)


class Relay:
    """Each user hears all that the autopilot says on the line."""

    def __init__(self, line: Transport, users: Sequence[Transport]) -> None:
        self.line, self._users = End(line), [End(user) for user in users]
        self.armable = False  # by the last SYS_STATUS

    def pass_in(self) -> None:
        for user in self._users:
            if frames := user.read():
                self.line.write(frames)

    def pass_out(self) -> list[Frame]:
        if frames := self.line.read():
            for user in self._users:
                user.write(frames)
            for frame in frames:
                if frame.message_id == mav.MAVLINK_MSG_ID_SYS_STATUS:
                    self.armable = passes_arming_checks(frame.decode())
        return frames


def passes_arming_checks(status: Any) -> bool:
    return bool(status.onboard_control_sensors_health & mav.MAV_SYS_STATUS_PREARM_CHECK)
