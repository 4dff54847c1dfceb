"""The CURVE keys of the ZeroMQ links.

All derive from one secret, which the ground station and the simulator hold. So it is copied once,
and no new vehicle makes the copy stale. A board holds only its own vehicle's key.
"""

import hmac
import os
import secrets
from pathlib import Path
from typing import Annotated

import msgspec
import zmq
from zmq.utils import z85

from swarmtag_core.errors import InputError
from swarmtag_core.storage.files import PRIVATE, explained, write_whole
from swarmtag_core.storage.versioned import (
    read_json,
)

FORMAT = 1
FILE_NAME = "link.json"

Key = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]


class PeerKey(msgspec.Struct, frozen=True, tag="peer"):
    """What lets one vehicle, or the simulator, speak to the hubs."""

    name: int
    secret: Key
    hub_public: Key
    format: int = FORMAT

    @property
    def route(self) -> bytes:
        """Its routing id. A peer picks its own, so this is one that no other could guess."""
        return hmac.digest(self.secret, b"route", "sha256")[:8].hex().encode()


class FleetKey(msgspec.Struct, frozen=True, tag="fleet"):
    root: Key
    format: int = FORMAT

    @property
    def hub_secret(self) -> bytes:
        return hmac.digest(self.root, b"hub", "sha256")

    def peer(self, name: int) -> PeerKey:
        secret = hmac.digest(self.root, b"peer %d" % name, "sha256")
        return PeerKey(name, secret, public_key(self.hub_secret))


def public_key(secret: bytes) -> bytes:
    return z85.decode(zmq.curve_public(z85.encode(secret)))


def keys_folder() -> Path:
    """Where this machine keeps its keys."""
    if named := os.environ.get("SWARMTAG_KEYS"):
        return Path(named).absolute()
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "swarmtag", "keys")


def make_fleet_key(folder: Path) -> FleetKey:
    """The one in `folder`, which is made if there is none."""
    if not (folder / FILE_NAME).exists():
        save_key(FleetKey(secrets.token_bytes(32)), folder)
    return load_fleet_key(folder)


def save_key(key: FleetKey | PeerKey, folder: Path) -> None:
    with explained(folder):
        folder.mkdir(0o700, parents=True, exist_ok=True)
    path, content = folder / FILE_NAME, msgspec.json.encode(key) + b"\n"
    if not path.exists() or path.read_bytes() != content:  # the disk may be full
        write_whole(path, content, PRIVATE)


def load_fleet_key(folder: Path) -> FleetKey:
    key = _load(folder)
    if isinstance(key, PeerKey):
        raise InputError(
            f"{folder} holds only the key of vehicle {key.name}. A simulator or a ground station "
            "needs the fleet's, from `swarmtag keys --out DIR`."
        )
    return key


def load_peer_key(folder: Path, name: int) -> PeerKey:
    key = _load(folder)
    if isinstance(key, FleetKey):
        return key.peer(name)
    if key.name != name:
        raise InputError(
            f"{folder} holds the key of vehicle {key.name}, not {name}. "
            f"Make the right one with `swarmtag keys --vehicle {name} --out DIR`."
        )
    return key


def _load(folder: Path) -> FleetKey | PeerKey:
    try:
        return read_json(folder / FILE_NAME, FleetKey | PeerKey, FORMAT)
    except InputError as error:
        raise InputError(
            f"{error} Links between machines need keys: run `swarmtag keys --out DIR` on the "
            "ground machine, copy DIR here, and name it in SWARMTAG_KEYS."
        ) from None
