"""The file that says which vehicle a board is, and which model it flies."""

from pathlib import Path

import msgspec

from swarmtag_core.boards.messages import FORMAT, Record
from swarmtag_core.storage.files import write_whole
from swarmtag_core.storage.versioned import (
    DamagedError,
    read_json,
)

FILE_NAME = "board.json"


def read_record(root: Path) -> Record:
    """A missing or damaged record is a blank one, which the next flash replaces."""
    path = root / FILE_NAME
    try:
        return read_json(path, Record, FORMAT) if path.exists() else Record()
    except DamagedError:
        return Record()


def write_record(record: Record, path: Path) -> None:
    write_whole(path, msgspec.json.encode(record) + b"\n")
