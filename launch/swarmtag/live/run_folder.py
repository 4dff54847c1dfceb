"""The folder in which a match leaves its plan, models, logs and result."""

import hashlib
import itertools
import time
from pathlib import Path

import msgspec

from swarmtag_core.errors import InputError
from swarmtag_core.live.plan import Entry
from swarmtag_core.storage.files import write_whole
from swarmtag_core.storage.folders import make_folder


class RunFolder:
    def __init__(self, path: Path | None) -> None:
        self.path = make_run_folder(path, "match")
        self.logs, self.models = self.path / "logs", self.path / "models"
        make_folder(self.models)

    def keep_model(self, name: str, source: Path) -> Entry:
        """Agents load the copy, so the run's record holds the very model that flew."""
        model = source.read_bytes()
        entry = Entry(name, hashlib.sha256(model).hexdigest())
        (self.models / f"{entry.sha256}.onnx").write_bytes(model)
        return entry

    def write(self, name: str, content: object) -> None:
        write_json(self.path / name, content)


def write_json(path: Path, content: object) -> None:
    write_whole(path, msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def make_run_folder(path: Path | None, kind: str) -> Path:
    """Make `path`, which must be new or empty, or else a new folder under `runs`."""
    try:
        path = path or _make_dated(Path("runs"), kind)
    except OSError as error:
        raise InputError(
            f"Cannot make {error.filename}: {error.strerror}. Name another folder with --out."
        ) from None
    make_folder(path)
    return path


def _make_dated(parent: Path, kind: str) -> Path:
    name = time.strftime(f"{kind}-%Y%m%d-%H%M%S")
    parent.mkdir(exist_ok=True)
    attempts = itertools.count(2)
    path = parent / name
    while True:
        try:
            path.mkdir()
        except FileExistsError:
            path = parent / f"{name}-{next(attempts)}"
        else:
            return path
