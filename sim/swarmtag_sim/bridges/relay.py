"""Carries MAVLink between an autopilot's serial line and those who use it."""

from typing import Any

from swarmtag_core.mavlink.framing import Frame, split_frames
from swarmtag_core.mavlink.transports import Transport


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

    def write(self, frames: list[Frame]) -> None:
        if frames:
            self.transport.write(b"".join([frame.data for frame in frames]), self._peer)


def carry(source: End, destination: End) -> None:
    destination.write(source.read())
