"""The fleet file: which vehicles have a board or an autopilot of their own."""

import re
from collections import Counter
from pathlib import Path
from typing import Annotated

from msgspec import Meta

from swarmtag_core.game.scenario import TeamName
from swarmtag_core.live.plan import LOOPBACK, MAX_VEHICLES, Attachment, AutopilotName
from swarmtag_core.mavlink.transports import listening_end, split_address
from swarmtag_core.policy import CPU_PROVIDER
from swarmtag_core.storage.settings import Settings, convert, read_table

FORMAT = 1
PYTHON = "python3"

# A host can reach a shell through ProxyCommand, so it may hold only what names and addresses do.
HOST = re.compile(r"(ssh://)?\w[\w.@:+-]{0,254}", re.ASCII)
ADDRESS = re.compile(r"(?![0.]+$)\w[\w-]{0,62}(\.[\w-]{1,63}){0,9}", re.ASCII)  # not 0.0.0.0

Text = Annotated[str, Meta(min_length=1, max_length=1000)]


class Vehicle(Settings, frozen=True):
    id: Annotated[int, Meta(ge=1, le=MAX_VEHICLES)]  # MAVLink system id
    team: TeamName
    host: str | None = None  # the board that runs its agent, as SSH knows it
    autopilot: AutopilotName | None = None  # None for that of the rest
    link: str | None = None  # from the agent to the autopilot; None for UDP to the simulator
    far_end: str | None = None  # the simulator's end of a link that is not udpout or tcp
    controller: str | None = None  # from the simulator to a PX4 flight controller in HITL
    attach: Attachment | None = None  # a SITL that the user starts
    python: Text = PYTHON  # the board's interpreter
    provider: Text = CPU_PROVIDER  # of ONNX Runtime, on the board
    wheels: Text | None = None  # a folder of its wheels, from this file's; None to download

    def __post_init__(self) -> None:
        self._check_board()
        attached = self.attach.mavlink if self.attach else None
        for address in (self.link, self.far_end, self.controller, attached):
            if address is not None:
                split_address(address)
        if self.far_end and not self.link:
            raise ValueError("far_end is the other end of a link, so give link too.")
        if self.link and not self.far_end and not listening_end(self.link):
            raise ValueError(
                f"the simulator cannot tell its end of {self.link}. Name it with far_end, such as "
                "'serial:/dev/ttyUSB0:921600'."
            )
        if self.controller and self.autopilot not in (None, "px4"):
            raise ValueError("only PX4 has HITL, so a controller's autopilot must be 'px4'.")
        if self.attach and (self.controller or self.autopilot not in ("ardupilot", "px4")):
            raise ValueError("attach needs autopilot = 'ardupilot' or 'px4', and no controller.")

    def _check_board(self) -> None:
        if self.host is not None and not HOST.fullmatch(self.host):
            raise ValueError(
                f"{self.host[:80]!r} is no host name. Write HOST, USER@HOST, ssh://HOST:PORT or a "
                "Host of your SSH configuration."
            )
        for name, default in (("python", PYTHON), ("provider", CPU_PROVIDER), ("wheels", None)):
            value = getattr(self, name)
            if value and not value.isprintable():
                raise ValueError(f"{name} holds a control character. Write paths with '/'.")
            if self.host is None and value != default:
                raise ValueError(f"{name} is a board's setting, so give host too.")


class Fleet(Settings, frozen=True):
    format: Annotated[int, Meta(ge=1)] = FORMAT
    ground: str = LOOPBACK  # the address at which the ground station listens and boards reach it
    simulator: str | None = None  # likewise; None for the ground station's
    first_port: Annotated[int, Meta(ge=1024, le=64_000)] | None = None  # None for any free block
    vehicle: tuple[Vehicle, ...] = ()

    def __post_init__(self) -> None:
        for name, address in (("ground", self.ground), ("simulator", self.simulator)):
            if address is not None and not ADDRESS.fullmatch(address):
                raise ValueError(
                    f"{name} cannot be {address[:80]!r}. Write the one IPv4 address or name at "
                    "which the others reach that machine, with no port."
                )
        marks = [f"id {vehicle.id}" for vehicle in self.vehicle]
        marks += [f"host {vehicle.host}" for vehicle in self.boards]
        for vehicle in self.vehicle:
            if vehicle.link:
                marks.append(f"link that ends at {vehicle.far_end or listening_end(vehicle.link)}")
            if vehicle.controller:
                marks.append(f"controller {vehicle.controller}")
            if vehicle.attach:
                marks.append(f"physics port {vehicle.attach.physics}")
                marks.append(f"attached link {vehicle.attach.mavlink}")
        for mark, count in Counter(marks).items():
            if count > 1:
                raise ValueError(f"{count} vehicles have the {mark}. Give each its own.")

    @property
    def boards(self) -> list[Vehicle]:
        return [vehicle for vehicle in self.vehicle if vehicle.host]


def load_fleet(path: Path) -> Fleet:
    return convert(read_table(path, FORMAT), Fleet, path)
