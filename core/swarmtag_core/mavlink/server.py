"""One MAVLink address that any number of users' programs share."""

import contextlib
import socket
import time
from collections.abc import Callable
from functools import partial

from swarmtag_core.errors import InputError
from swarmtag_core.live.plan import LOOPBACK
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.framing import Frame, pack_frame, split_frames
from swarmtag_core.mavlink.requests import Requests
from swarmtag_core.polling import CHUNK, Poller, accept, read_or_nothing

PEER_CHECK = 0.5  # s between looks at whether the UDP peers still run
# Starts an autopilot's default streams. A ping changes nothing else, where a heartbeat would count
# as a ground station that later goes missing.
GREETING = pack_frame(Requests(0).ping(0), 0, 255, mav.MAV_COMP_ID_USER1)


class MavlinkServer:
    """Listens on one port of loopback, by UDP and by TCP. Its sockets close with the poller.

    Every program gets all that is written: over UDP once it has spoken, and for as long as it runs.
    """

    def __init__(self, port: int, poller: Poller, hear: Callable[[Frame], object]) -> None:
        self._poller, self._hear = poller, hear
        self._peers: set[tuple[str, int]] = set()
        self._clients: dict[socket.socket, bytes] = {}  # each with its unfinished frame
        self._next_check = 0.0
        try:
            self._udp = socket.socket(type=socket.SOCK_DGRAM)
            poller.watch(self._udp, self._read_datagrams)
            self._udp.bind((LOOPBACK, port))
            self._listener = socket.create_server((LOOPBACK, port))
            poller.watch(self._listener, self._accept)
        except OSError as error:
            raise InputError(f"Cannot listen on {LOOPBACK}:{port}: {error.strerror}.") from None

    @property
    def in_use(self) -> bool:
        if self._peers and time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + PEER_CHECK
            self._peers = set(filter(_is_bound, self._peers))
        return bool(self._peers or self._clients)

    def write(self, data: bytes) -> None:
        """A program that does not keep up loses frames, and holds nobody up."""
        if self.in_use:
            for peer in self._peers:
                with contextlib.suppress(OSError):
                    self._udp.sendto(data, peer)
            for client in self._clients:
                with contextlib.suppress(OSError):
                    client.send(data)

    def _read_datagrams(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                data, peer = self._udp.recvfrom(CHUNK)
                self._peers.add(peer)
                for frame in split_frames(data)[0]:
                    self._hear(frame)

    def _accept(self) -> None:
        if client := accept(self._listener):
            self._clients[client] = b""
            self._poller.watch(client, partial(self._read_stream, client))

    def _read_stream(self, client: socket.socket) -> None:
        if data := read_or_nothing(client):
            frames, self._clients[client] = split_frames(self._clients[client] + data)
            for frame in frames:
                self._hear(frame)
        else:
            del self._clients[client]
            self._poller.drop(client)


def _is_bound(peer: tuple[str, int]) -> bool:
    """UDP has no goodbye, and a program that only listens never speaks again. But a port that has
    been given up must get no more: its next owner may want another vehicle."""
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(peer)
        except OSError:
            return True
    return False
