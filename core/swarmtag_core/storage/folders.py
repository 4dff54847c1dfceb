"""Makes the folder for a result, so that no slip of the user's loses an earlier one."""

import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_core.storage.files import explained


@contextmanager
def locked(folder: Path) -> Iterator[Path]:
    """Makes `folder` and keeps a second run out of it, until this process ends however it does."""
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another run is writing in {folder}. Stop it, or choose another folder."
            ) from None
        yield folder
    finally:
        os.close(descriptor)


def make_folder(folder: Path, mend: str = "Choose another --out.") -> None:
    """Make `folder`, or accept an empty one."""
    with explained(folder):
        folder.mkdir(parents=True, exist_ok=True)
        if any(path.suffix != ".partial" for path in folder.iterdir()):
            raise InputError(f"{folder} is not empty, and is never overwritten. {mend}")


@contextmanager
def new_folder(folder: Path | None, kind: str = "run") -> Iterator[Path]:
    """`folder`, empty and locked. None is a new one under `runs`, named for `kind` and the time."""
    with locked(folder or _make_dated(Path("runs"), kind)) as path:
        make_folder(path)
        yield path


def _make_dated(parent: Path, kind: str) -> Path:
    name, attempts = time.strftime(f"{kind}-%Y%m%d-%H%M%S"), itertools.count(2)
    path = parent / name
    with explained(parent, "Name another folder with --out."):
        parent.mkdir(exist_ok=True)
        while True:
            with suppress(FileExistsError):
                path.mkdir()
                return path
            path = parent / f"{name}-{next(attempts)}"
