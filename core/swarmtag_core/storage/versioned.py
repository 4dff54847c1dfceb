"""Opens stored files. Each has a `format`, and one from a newer swarmtag is refused by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.storage.files import read_bytes


class DamagedError(InputError):
    """A stored file is not what it should be."""


def check_format(table: Mapping[str, Any], newest: int, source: object) -> None:
    version = table.get("format", newest)
    if isinstance(version, int | float) and version > newest:
        raise InputError(
            f"{source}: format {version} is newer than this swarmtag reads ({newest}). "
            "Upgrade swarmtag."
        )


def decode_json(content: bytes | str, kind: Any, newest: int, source: object) -> Any:
    try:
        check_format(msgspec.json.decode(content, type=dict), newest, source)
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise DamagedError(f"{source} is damaged: {error}.") from None


def read_json(path: Path, kind: Any, newest: int) -> Any:
    return decode_json(read_bytes(path), kind, newest, path)


def find_file(source: str | Path, shipped: Mapping[str, Path], what: str) -> Path:
    """The shipped file of this name, or else the user's at this path."""
    path = shipped.get(str(source).lower(), Path(source))
    if not path.exists():
        hint = "" if path.suffix else " " + suggest(str(source), shipped)
        raise InputError(f"'{source}' is neither a shipped {what} nor a file.{hint}")
    return path
