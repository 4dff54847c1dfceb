"""One end of a MAVLink connection."""

import select
import time
from collections.abc import Container, Iterable
from typing import Any

from swarmtag_core.mavlink import Message
from swarmtag_core.mavlink.framing import Frame, pack_frame, split_frames
from swarmtag_core.mavlink.transports import Transport, open_transport

REORDER_SPAN = 64  # frames by which a repeated or overtaken one is known to trail the newest


class Link:
    """Speaks as `system` and `component`.

    It hears the message ids in `wanted`, from the one (system, component) `sender` or from any.
    Of those in `streams`, it decodes the newest that has arrived.

    From one sender, a repeated or overtaken frame is dropped. After a long outage new frames can
    look so too, and so a stream's are passed on: they carry a time to be judged by.
    """

    def __init__(
        self,
        address: str | Transport,
        system: int,
        component: int,
        wanted: Container[int],
        streams: Container[int] = (),
        sender: tuple[int, int] | None = None,
    ) -> None:
        self._transport = open_transport(address) if isinstance(address, str) else address
        self._system, self._component = system, component
        self._wanted, self._streams, self._sender = wanted, streams, sender
        self._unfinished = b""
        self._peer: Any = None
        self.last_sent: int | None = None  # sequence numbers
        self.last_heard: int | None = None
        self.heard = self.lost = 0  # frames

    def fileno(self) -> int:
        return self._transport.fileno()

    def close(self) -> None:
        self._transport.close()

    def send(self, messages: Iterable[Message]) -> None:
        data = b""
        for message in messages:
            sequence = 0 if self.last_sent is None else (self.last_sent + 1) % 256
            data += pack_frame(message, sequence, self._system, self._component)
            self.last_sent = sequence
        if data:
            self._transport.write(data, self._peer)

    def receive(self) -> list[Message]:
        frames: dict[object, Frame] = {}
        for chunk, peer in self._transport.read():
            found, unfinished = split_frames(self._unfinished + chunk)
            if self._transport.is_stream:
                self._unfinished = unfinished
            for frame in found:
                if self._sender not in (None, (frame.system, frame.component)):
                    continue
                streamed = frame.message_id in self._streams
                if not self._count(frame.sequence):
                    if streamed:
                        frames[object()] = frame
                elif frame.message_id in self._wanted:
                    self._peer = peer
                    frames[frame.message_id if streamed else object()] = frame
        return [message for frame in frames.values() if (message := frame.decode())]

    def receive_through(self, sequence: int | None, patience: float) -> list[Message]:
        """Receive until the frame of that number, which is known to be on its way, is in."""
        messages, deadline = self.receive(), time.monotonic() + patience
        while not self._has_reached(sequence) and (left := deadline - time.monotonic()) > 0:
            poller = select.poll()
            poller.register(self, select.POLLIN)
            poller.poll(left * 1000)
            messages += self.receive()
        return messages

    def _has_reached(self, sequence: int | None) -> bool:
        """Later frames may be in too, as when the peer has spoken again during a pause."""
        if sequence is None or self.last_heard is None:
            return sequence is None
        return (self.last_heard - sequence) % 256 < REORDER_SPAN

    def _count(self, sequence: int) -> bool:
        """Returns whether the frame is new."""
        gap = 0 if self.last_heard is None else (sequence - self.last_heard - 1) % 256
        if self._sender and gap >= 256 - REORDER_SPAN:
            return False
        self.lost += gap if gap < 128 else 0
        self.heard, self.last_heard = self.heard + 1, sequence
        return True
