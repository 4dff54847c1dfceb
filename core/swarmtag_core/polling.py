"""Serves many sockets from one thread."""

import selectors
import socket
from collections.abc import Callable

CHUNK = 65_536


class Poller(selectors.DefaultSelector):
    """Calls a function for each socket that can be read. Its sockets close with it."""

    def watch(self, source: socket.socket, read: Callable[[], object]) -> None:
        source.setblocking(False)
        self.register(source, selectors.EVENT_READ, read)

    def drop(self, source: socket.socket) -> None:
        self.unregister(source)
        source.close()

    def serve(self, seconds: float = 0.0) -> None:
        for key, _ in self.select(seconds):
            key.data()

    def close(self) -> None:
        for key in list((self.get_map() or {}).values()):
            key.fileobj.close()  # type: ignore[union-attr]
        super().close()


def accept(listener: socket.socket) -> socket.socket | None:
    """The next connection, unless it has already gone. It sends without delay."""
    try:
        connection, _ = listener.accept()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    except OSError:
        return None
    return connection


def read_or_nothing(connection: socket.socket) -> bytes:
    """From one that is ready to be read. Nothing means that the other end has gone."""
    try:
        return connection.recv(CHUNK)
    except OSError:
        return b""
