"""The team radio of a live match: signed UDP datagrams, straight from agent to agent.

The simulator stands in for the air. Each tick tells an agent who is within reach of this step's
message, and whose messages reach it now. It never sees one.
"""

import contextlib
import hmac
import math
import secrets
import select
import socket
import struct
import time
from collections.abc import Iterable, Sequence

from swarmtag_core.live.messages import Listener, RadioLinks

HEADER = struct.Struct("<Bii")  # the sender's id, the episode and the step
SIGNATURE = 16  # bytes
MOST_BYTES = 1024
MOST_AT_ONCE = 1000  # datagrams, so that a flood cannot hold an agent up
KEPT = 20_000  # messages: the longest delays, at the highest rate, need fewer


def link_key(receiver: bytes, sender: int) -> bytes:
    """A sender is given this and not the receiver's own key, so it cannot pass for another."""
    return hmac.digest(receiver, b"%d" % sender, "sha256")


def limit_message(numbers: Sequence[float]) -> bytes:
    """Packed and within +-1. One that is not finite is not sent."""
    if not all(map(math.isfinite, numbers)):
        return b""
    return struct.pack(f"<{len(numbers)}f", *(min(max(number, -1), 1) for number in numbers))


class RadioPort:
    """One agent's. It listens only on the interface by which it reaches the simulator."""

    def __init__(self, vehicle: int, simulator_host: str) -> None:
        self._vehicle = vehicle
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            probe.connect((simulator_host, 1))  # this sends nothing, but picks a route
            host = probe.getsockname()[0]
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        self._socket.bind((host, 0))
        self._socket.setblocking(False)
        self.listener = Listener(host, self._socket.getsockname()[1], secrets.token_bytes(32))
        self._inbox: dict[bytes, bytes] = {}  # by header

    def send(self, listeners: Iterable[Listener], episode: int, step: int, message: bytes) -> None:
        body = HEADER.pack(self._vehicle, episode, step) + message
        for listener in listeners:
            with contextlib.suppress(OSError):  # as good as lost
                self._socket.sendto(
                    body + _sign(listener.key, body), (listener.host, listener.port)
                )

    def receive(self, links: RadioLinks, episode: int, patience: float = 0.0) -> list[bytes]:
        """Those of the messages that are due which arrive within `patience` seconds, in order."""
        due = [HEADER.pack(sender, episode, links.sent_in) for sender in links.senders]
        deadline = time.monotonic() + patience
        self._read()
        while not all(header in self._inbox for header in due):
            if (left := deadline - time.monotonic()) <= 0:
                break
            select.select([self._socket], [], [], left)
            self._read()
        return [self._inbox.pop(header) for header in due if header in self._inbox]

    def close(self) -> None:
        self._socket.close()

    def _read(self) -> None:
        for _ in range(MOST_AT_ONCE):
            try:
                datagram = self._socket.recv(MOST_BYTES)
            except OSError:
                return
            body, signature = datagram[:-SIGNATURE], datagram[-SIGNATURE:]
            if len(body) > HEADER.size and hmac.compare_digest(
                signature, _sign(link_key(self.listener.key, body[0]), body)
            ):
                self._inbox[body[: HEADER.size]] = body[HEADER.size :]
                if len(self._inbox) > KEPT:
                    del self._inbox[next(iter(self._inbox))]


def _sign(key: bytes, body: bytes) -> bytes:
    return hmac.digest(key, body, "sha256")[:SIGNATURE]
