"""The file by which `swarmtag control` finds a station, and a new ground process its run."""

import secrets
import time
from pathlib import Path

import msgspec

from swarmtag_core.storage.files import PRIVATE, write_whole
from swarmtag_core.storage.versioned import read_json
from swarmtag_ground.control.progress import Progress

FORMAT = 2
NAME = "station.json"


class StationFile(msgspec.Struct, frozen=True):
    progress: Progress
    run: str = msgspec.field(default_factory=lambda: secrets.token_hex(8))
    token: str = msgspec.field(default_factory=lambda: secrets.token_urlsafe(16))
    epoch: float = msgspec.field(default_factory=time.time)
    url: str = ""
    pid: int = 0
    format: int = FORMAT

    def save(self, folder: Path) -> None:
        write_whole(folder / NAME, msgspec.json.encode(self), PRIVATE)  # it holds the token


def load_station_file(folder: Path) -> StationFile | None:
    return read_json(folder / NAME, StationFile, FORMAT) if (folder / NAME).exists() else None
