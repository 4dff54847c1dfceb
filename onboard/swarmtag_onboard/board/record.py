"""The file that says which vehicle a board is, and which model it flies."""

from pathlib import Path

import msgspec

from swarmtag_core.boards.messages import FORMAT, Record
from swarmtag_core.errors import InputError
from swarmtag_core.storage.files import write_whole
from swarmtag_core.storage.settings import check_format

FILE_NAME = "board.json"


def read_record(root: Path) -> Record:
    """A missing or damaged record is a blank one, which the next flash replaces."""
    path = root / FILE_NAME
    try:
        content = path.read_bytes()
        check_format(msgspec.json.decode(content, type=dict), FORMAT, path)
        return msgspec.json.decode(content, type=Record)
    except (FileNotFoundError, msgspec.DecodeError, UnicodeError):
        return Record()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from None


def write_record(record: Record, path: Path) -> None:
    write_whole(path, msgspec.json.encode(record) + b"\n")
