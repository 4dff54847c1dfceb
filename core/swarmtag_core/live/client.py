"""What a user's own program is told in a match. It travels as lines of JSON over TCP."""

import contextlib
import math
import selectors
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import Pillar, TeamName
from swarmtag_core.live.plan import LOOPBACK, Instance, addresses
from swarmtag_core.polling import CHUNK, read_or_nothing
from swarmtag_core.storage.versioned import read_json

FORMAT = 1
FILE = "external.json"  # in the run's folder
SCHEME = f"tcp://{LOOPBACK}:"
RETRY = 0.1  # s

Found = TypeVar("Found")


class ExternalVehicle(msgspec.Struct, frozen=True):
    """A vehicle that is left to a user's program.

    Attributes:
        system: Its MAVLink system id.
        pymavlink, mavsdk, tcp: Its autopilot's addresses.
        client: The address for a `Client`.
    """

    system: int
    team: TeamName
    pymavlink: str
    mavsdk: str
    tcp: str
    client: str


def describe_external(instance: Instance) -> ExternalVehicle:
    client = f"{SCHEME}{instance.client_port}"
    return ExternalVehicle(
        instance.vehicle, instance.team, **addresses(instance.program_port), client=client
    )


class ExternalFile(msgspec.Struct, frozen=True):
    vehicles: list[ExternalVehicle]
    format: int = FORMAT


class Contact(msgspec.Struct, frozen=True):
    """A sensed vehicle: north, east and down from the arena's centre, in SI units."""

    position: tuple[float, float, float]
    velocity: tuple[float, float, float]
    heading: float
    opponent: bool


class Marker(msgspec.Struct, frozen=True):
    """A sensed marker of the task's. Its `team` is 1 for ours, -1 for theirs, and else 0."""

    position: tuple[float, float, float]
    radius: float
    kind: int
    team: int
    value: float


class ClientStep(msgspec.Struct, frozen=True):
    """One decision step of one vehicle.

    Attributes:
        system: The vehicle's id.
        time: The simulator's clock, in seconds.
        phase: Of the match: preflight, staging, play, landing or done.
        role: "in play" while the program is to fly, and else "waiting" or "out".
        start: North, east, down and yaw of where its play begins.
        held: Seconds for which opponents have held it.
        time_left: Seconds of play. Like `held` and `contacts`, it is given only in play.
        markers, pillars: Those that it senses, likewise.
        messages: What it hears on the team radio, from the nearest team-mate first.
        message_size: Numbers in a message, or 0 where the team has no radio.
    """

    system: int
    time: float
    episode: int
    phase: str
    role: str
    start: tuple[float, float, float, float]
    held: float
    time_left: float
    contacts: list[Contact]
    markers: list[Marker] = []
    pillars: list[Pillar] = []
    messages: list[list[float]] = []
    message_size: int = 0


class ClientAnswer(msgspec.Struct, frozen=True):
    time: float  # of the step that the program is done with
    message: list[float] = []  # for the team radio


class Client:
    """Gives a program the steps of its vehicles in a match with `red="external"`, or blue.

    A loop over it gets each vehicle's `ClientStep` as it comes, until the match ends. At
    `speed="max"` the match waits for the loop's body.

    Attributes:
        vehicles: Each `ExternalVehicle`, by its system id.
    """

    def __init__(self, *sources: str | Path, timeout: float = 60.0) -> None:
        """A source is a vehicle's `client` address, or a run's folder for all of its vehicles.
        The match has `timeout` seconds to start."""
        if not sources:
            raise InputError("Name the run's folder, or a vehicle's client address.")
        self._deadline = time.monotonic() + timeout
        self.vehicles: dict[int, ExternalVehicle] = {}
        self._message: list[float] = []
        self._message_size = 0
        with contextlib.ExitStack() as self._stack:
            self._selector = self._stack.enter_context(selectors.DefaultSelector())
            for source in map(str, sources):
                for address in [source] if "://" in source else self._list(Path(source)):
                    self._connect(address)
            self._stack = self._stack.pop_all()

    def __iter__(self) -> Iterator[ClientStep]:
        while self._selector.get_map():
            for key, _ in self._selector.select():
                connection, lines = key.data
                if not (data := read_or_nothing(connection)):
                    self._selector.unregister(connection)
                # In real time, a program that has fallen behind skips to the newest step.
                if newest := lines.feed(data)[-1:]:
                    step = msgspec.json.decode(newest[0], type=ClientStep)
                    self._message, self._message_size = [], step.message_size
                    yield step
                    send_line(connection, ClientAnswer(step.time, self._message))

    def send(self, message: Iterable[float]) -> None:
        """In the loop's body: put numbers within +-1 on the radio of the step's vehicle."""
        numbers = [float(number) for number in message]
        if len(numbers) != self._message_size or not all(map(math.isfinite, numbers)):
            raise InputError(
                f"A message is {self._message_size} finite numbers here, not {numbers}. "
                "The scenario's senses.radio.size sets how many."
            )
        self._message = numbers

    def close(self) -> None:
        self._stack.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _list(self, folder: Path) -> list[str]:
        self._retry((folder / FILE).stat, f"There is no {folder / FILE}")
        return [each.client for each in read_json(folder / FILE, ExternalFile, FORMAT).vehicles]

    def _connect(self, address: str) -> None:
        port = address.removeprefix(SCHEME)
        if not (port.isdecimal() and int(port) < 2**16):
            raise InputError(f"'{address}' is no client address. Write {SCHEME}PORT.")
        connection = self._retry(
            lambda: socket.create_connection((LOOPBACK, int(port))), f"Nothing listens at {address}"
        )
        self._stack.enter_context(connection)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection.settimeout(max(self._deadline - time.monotonic(), 1))
        try:
            with connection.makefile("rb", buffering=0) as stream:  # or it would take a step too
                vehicle = msgspec.json.decode(stream.readline(CHUNK), type=ExternalVehicle)
        except (OSError, msgspec.DecodeError):
            raise InputError(
                f"{address} gives no vehicle. Either it has a client already, or this is not the "
                "client address that the match printed."
            ) from None
        self.vehicles[vehicle.system] = vehicle
        self._selector.register(connection, selectors.EVENT_READ, (connection, LineBuffer()))

    def _retry(self, attempt: Callable[[], Found], failure: str) -> Found:
        while time.monotonic() < self._deadline:
            with contextlib.suppress(OSError):
                return attempt()
            time.sleep(RETRY)
        raise InputError(f"{failure}. Is a match running with --red external or --blue external?")


class LineBuffer:
    def __init__(self) -> None:
        self._unfinished = b""

    def feed(self, data: bytes) -> list[bytes]:
        """The lines that are now whole."""
        *lines, self._unfinished = (self._unfinished[-CHUNK:] + data).split(b"\n")
        return lines


def send_line(connection: socket.socket, message: msgspec.Struct) -> None:
    with contextlib.suppress(OSError):
        connection.send(msgspec.json.encode(message) + b"\n")
