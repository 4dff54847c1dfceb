"""Moves bytes over UDP, TCP or a serial line, and never blocks."""

import contextlib
import os
import re
import socket
from collections.abc import Iterator
from typing import Any, Protocol

from swarmtag_core.errors import InputError
from swarmtag_core.polling import CHUNK

FORMS = "udpout:HOST:PORT, udpin:HOST:PORT, tcp:HOST:PORT, tcpin:HOST:PORT or serial:DEVICE:BAUD"


class Transport(Protocol):
    is_stream: bool  # whether a frame may be split between chunks

    def read(self) -> Iterator[tuple[bytes, Any]]:
        """All that has arrived, each chunk with its sender."""

    def write(self, data: bytes, peer: Any) -> None:
        """Send, or drop what cannot be sent now. `peer` is the last trusted sender, or None."""

    def fileno(self) -> int: ...

    def close(self) -> None: ...


def split_address(address: str) -> tuple[str, str, int]:
    parts = re.fullmatch(r"(udpout|udpin|tcp|tcpin|serial):(.+):(\d{1,8})", address.strip(), re.I)
    if not parts or (parts[1].lower() != "serial" and int(parts[3]) > 65_535):
        raise ValueError(f"'{address}' is no MAVLink address. Write {FORMS}.")
    return parts[1].lower(), parts[2], int(parts[3])


def listening_end(address: str) -> str | None:
    """The address that answers a client's, if it is a client's."""
    kind, place, number = split_address(address)
    server = {"udpout": "udpin", "tcp": "tcpin"}.get(kind)
    return server and f"{server}:{place}:{number}"


def open_transport(address: str) -> Transport:
    try:
        kind, place, number = split_address(address)
        if kind == "serial":
            return Serial(place, number)
        if kind == "tcpin":
            return TcpServer(place, number)
        return Tcp(place, number) if kind == "tcp" else Udp(place, number, kind == "udpin")
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot open {address}: {error}") from None


class Udp:
    is_stream = False

    def __init__(self, host: str, port: int, listen: bool) -> None:
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.setblocking(False)
        self._listen = listen
        (self._socket.bind if listen else self._socket.connect)((host, port))
        self.fileno, self.close = self._socket.fileno, self._socket.close

    def read(self) -> Iterator[tuple[bytes, Any]]:
        while True:
            try:
                yield self._socket.recvfrom(CHUNK)
            except OSError:  # nothing more, or the other end is not up yet
                return

    def write(self, data: bytes, peer: Any) -> None:
        try:
            if not self._listen:
                self._socket.send(data)
            elif peer is not None:
                self._socket.sendto(data, peer)
        except OSError:  # the other end is not up yet
            pass


class Tcp:
    """A client that connects again whenever the server has gone."""

    is_stream = True

    def __init__(self, host: str, port: int) -> None:
        self._server = (socket.gethostbyname(host), port)
        self._connect()

    def _connect(self) -> None:
        self._socket = socket.socket()
        self._socket.setblocking(False)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._socket.connect_ex(self._server)

    def read(self) -> Iterator[tuple[bytes, Any]]:
        try:
            while chunk := self._socket.recv(CHUNK):
                yield chunk, None
        except BlockingIOError:
            return
        except OSError:
            pass
        self.close()
        self._connect()

    def write(self, data: bytes, peer: Any) -> None:
        with contextlib.suppress(OSError):
            self._socket.send(data)

    def fileno(self) -> int:
        return self._socket.fileno()

    def close(self) -> None:
        self._socket.close()


class TcpServer:
    """It serves one client at a time: the newest, as a restarted one may not have said goodbye."""

    is_stream = True

    def __init__(self, host: str, port: int) -> None:
        self._listener = socket.create_server((host, port))
        self._listener.setblocking(False)
        self._client: socket.socket | None = None

    def read(self) -> Iterator[tuple[bytes, Any]]:
        with contextlib.suppress(OSError):
            client, _ = self._listener.accept()
            self._hang_up()
            self._client = client
            client.setblocking(False)
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        try:
            while self._client and (chunk := self._client.recv(CHUNK)):
                yield chunk, None
        except BlockingIOError:
            return
        except OSError:
            pass
        self._hang_up()

    def write(self, data: bytes, peer: Any) -> None:
        if self._client:
            with contextlib.suppress(OSError):
                self._client.send(data)

    def fileno(self) -> int:
        return (self._client or self._listener).fileno()

    def close(self) -> None:
        self._hang_up()
        self._listener.close()

    def _hang_up(self) -> None:
        if self._client:
            self._client.close()
            self._client = None


class Device:
    """A terminal that is open and does not block. An unplugged one shows as silence."""

    is_stream = True

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def read(self) -> Iterator[tuple[bytes, Any]]:
        with contextlib.suppress(OSError):
            while chunk := os.read(self._descriptor, CHUNK):
                yield chunk, None

    def write(self, data: bytes, peer: Any) -> None:
        with contextlib.suppress(OSError):
            os.write(self._descriptor, data)

    def fileno(self) -> int:
        return self._descriptor


class Serial(Device):
    """pyserial only sets the line up: its own `write` would spin while the line is full."""

    def __init__(self, device: str, baud: int) -> None:
        import serial

        self._port = serial.Serial(device, baud, exclusive=True)
        super().__init__(self._port.fileno())

    def close(self) -> None:
        self._port.close()
