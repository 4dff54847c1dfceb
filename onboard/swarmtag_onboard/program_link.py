"""An agent's links to a user's program: MAVLink to the autopilot, and the client's steps."""

import contextlib
import socket
import time
from collections.abc import Iterator
from functools import partial

import msgspec

from swarmtag_core.errors import InputError
from swarmtag_core.live.client import (
    ClientAnswer,
    ClientStep,
    LineBuffer,
    describe_external,
    send_line,
)
from swarmtag_core.live.plan import LOOPBACK, Instance
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.framing import Frame
from swarmtag_core.mavlink.server import GREETING, MavlinkServer
from swarmtag_core.mavlink.transports import split_address
from swarmtag_core.polling import CHUNK, Poller, accept, read_or_nothing

PATIENCE = 5.0  # s of wall time for a client's answer; the simulator waits 10 for the agent's
SETPOINTS = (
    mav.MAVLINK_MSG_ID_SET_ATTITUDE_TARGET,
    mav.MAVLINK_MSG_ID_SET_POSITION_TARGET_LOCAL_NED,
    mav.MAVLINK_MSG_ID_SET_POSITION_TARGET_GLOBAL_INT,
)


class SharedAutopilot:
    """The agent's transport to its autopilot, which programs share as on a companion computer."""

    is_stream = False

    def __init__(self, instance: Instance, poller: Poller) -> None:
        self.in_play = False  # a program's setpoints pass only then
        self.has_setpoint = False  # whether one has
        self.server = MavlinkServer(instance.program_port, poller, self._pass_in)
        self._unread: list[bytes] = []
        self._greeted = False
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        poller.watch(self._socket, self._pass_out)
        self._socket.connect(split_address(instance.link)[1:])
        self.fileno, self.close = self._socket.fileno, self._socket.close

    def read(self) -> Iterator[tuple[bytes, None]]:
        self._pass_out()
        unread, self._unread = self._unread, []
        if unread and not self._greeted:
            self._greeted = True
            self.write(GREETING)
        return ((data, None) for data in unread)

    def write(self, data: bytes, peer: object = None) -> None:
        with contextlib.suppress(OSError):
            self._socket.send(data)

    def _pass_in(self, frame: Frame) -> None:
        is_setpoint = frame.message_id in SETPOINTS
        if self.in_play or not is_setpoint:
            self.has_setpoint |= is_setpoint
            self.write(frame.data)

    def _pass_out(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                self._unread.append(data := self._socket.recv(CHUNK))
                self.server.write(data)


class ClientServer:
    """Serves one client at a time."""

    def __init__(self, instance: Instance, poller: Poller) -> None:
        self.vehicle = describe_external(instance)
        self.used = False  # whether a client has ever connected
        self.answered: float | None = None  # the time of a step
        self.message: list[float] = []  # of the last answer, for the team radio
        self._owed_since: float | None = None  # when the oldest unanswered step was sent
        self._poller, self._lines = poller, LineBuffer()
        self._client: socket.socket | None = None
        try:
            self._listener = socket.create_server((LOOPBACK, instance.client_port))
        except OSError as error:
            raise InputError(f"Cannot listen at {self.vehicle.client}: {error.strerror}.") from None
        poller.watch(self._listener, self._accept)

    @property
    def connected(self) -> bool:
        return self._client is not None

    @property
    def responsive(self) -> bool:
        """From a client's first answer, for as long as the next come in time."""
        return self.connected and self.answered is not None and not self._is_overdue()

    def send(self, step: ClientStep) -> None:
        if self._client and not self._is_overdue():
            self._owed_since = self._owed_since or time.monotonic()
            send_line(self._client, step)

    def _is_overdue(self) -> bool:
        return bool(self._owed_since and time.monotonic() - self._owed_since >= PATIENCE)

    def _accept(self) -> None:
        if not (client := accept(self._listener)):
            return
        if self._client:
            client.close()
            return
        self._client, self._lines, self.used = client, LineBuffer(), True
        self.answered = self._owed_since = None
        self._poller.watch(client, partial(self._read, client))
        send_line(client, self.vehicle)

    def _read(self, client: socket.socket) -> None:
        if not (data := read_or_nothing(client)):
            self._client = None
            self._poller.drop(client)
        for line in self._lines.feed(data):
            with contextlib.suppress(msgspec.DecodeError, UnicodeDecodeError):
                answer = msgspec.json.decode(line, type=ClientAnswer)
                self.answered, self.message, self._owed_since = answer.time, answer.message, None
