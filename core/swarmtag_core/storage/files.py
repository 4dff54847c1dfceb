"""Writes a file so that neither a kill, a power cut nor a full disk leaves half of it."""

import contextlib
import os
from pathlib import Path

from swarmtag_core.errors import InputError

PRIVATE = 0o600


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    """At every moment `path` holds either all of the old content or all of the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
        sync_folder(path.parent)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise InputError(f"{path}: {error.strerror}.") from None


def sync_folder(path: Path) -> None:
    """Without this, a power cut could keep a later rename and lose the last one."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
