"""Reads and writes whole files. Neither a kill, a power cut nor a full disk leaves half of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from swarmtag_core.errors import InputError

PRIVATE = 0o600


@contextmanager
def explained(path: object, mend: str = "") -> Iterator[None]:
    """Turns the system's refusal into a message that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}. {mend}".strip()) from None


def read_bytes(path: Path, most: int | None = None, what: str = "it") -> bytes:
    with explained(path), path.open("rb") as file:
        content = file.read(-1 if most is None else most + 1)
    if most is not None and len(content) > most:
        raise InputError(f"{path}: {what} may hold {most:,} bytes at most.")
    return content


def write_whole(path: Path, content: bytes, mode: int = 0o666) -> None:
    """At every moment `path` holds either all of the old content or all of the new."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with explained(path):
            with open(partial, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
            sync_folder(path.parent)
    finally:
        with suppress(OSError):
            partial.unlink()


def write_json(path: Path, content: object, mode: int = 0o666) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n", mode)


def sync_folder(path: Path) -> None:
    """Without this, a power cut could keep a later rename and lose the last one."""
    folder = os.open(path, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
