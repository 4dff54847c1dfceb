"""The state of a run between two updates. Matches in progress are not part of it."""

import io
import zipfile
from pathlib import Path
from typing import Any

import msgspec
import torch

from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.storage.files import read_bytes, write_whole
from swarmtag_core.storage.versioned import DamagedError, check_format

FORMAT = 2
FILE_NAME = "checkpoint.pt"


class Counts(msgspec.Struct):
    updates: int = 0
    samples: int = 0  # decisions of learning vehicles in play
    episodes: int = 0
    seconds: float = 0.0  # of wall time in rollouts and updates
    cpu_seconds: float = 0.0  # the same, summed over the workers
    progress: float = 0.0  # of the schedule, from 0 to 1; lengthening a run does not turn it back


class Checkpoint(msgspec.Struct):
    counts: Counts
    learners: dict[TeamName, dict[str, Any]]
    layouts: dict[TeamName, dict[str, Any]] = {}  # see `Run.layouts`
    line: dict[str, Any] = {}  # the last update's metrics, in case their own write failed
    recipe_format: int = 1  # whose defaults a run that starts from this one takes

    def to_bytes(self) -> bytes:
        table = msgspec.structs.asdict(self) | {"counts": msgspec.to_builtins(self.counts)}
        buffer = io.BytesIO()
        torch.save({"format": FORMAT, **table}, buffer)
        return buffer.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes, source: object) -> Checkpoint:
        try:
            table = torch.load(_verified(content, source), "cpu", weights_only=True)
            check_format(table, FORMAT, source)
            return msgspec.convert(table, cls)
        except InputError:
            raise
        except Exception:  # torch's errors for a foreign file share no narrower base
            raise InputError(
                f"{source} is no checkpoint of `swarmtag train`. One holds only tensors, numbers "
                "and text, in lists and dicts."
            ) from None

    def save(self, folder: Path) -> None:
        write_whole(folder / FILE_NAME, self.to_bytes())

    @staticmethod
    def exists(folder: Path) -> bool:
        return (folder / FILE_NAME).exists()

    @classmethod
    def load(cls, path: Path) -> Checkpoint:
        """From a checkpoint's file, or from a run's folder."""
        path = path / FILE_NAME if path.is_dir() else path
        return cls.from_bytes(read_bytes(path), path)


def _verified(content: bytes, source: object) -> io.BytesIO:
    """torch writes a zip file with checksums, but reads it without them.

    It is packed anew, so that torch reads just what was checked.
    """
    try:
        with (
            zipfile.ZipFile(io.BytesIO(content)) as stored,
            zipfile.ZipFile(buffer := io.BytesIO(), "w") as checked,
        ):
            for entry in stored.infolist():
                checked.writestr(entry.filename, stored.read(entry))
    except Exception as error:  # a damaged header can raise almost anything
        raise DamagedError(
            f"{source} is damaged, or is no checkpoint ({error}). Restore it from a copy."
        ) from None
    buffer.seek(0)
    return buffer
