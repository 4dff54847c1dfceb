"""A run's metrics: a line of JSON for each update, and the same for TensorBoard."""

import json
import time
import warnings
import zlib
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter

from swarmtag_core.errors import SwarmtagWarning
from swarmtag_core.storage.files import explained, read_bytes, write_whole
from swarmtag_core.storage.versioned import check_format

FORMAT = 2  # format 1 has no checksum
FILE_NAME = "metrics.jsonl"

Line = dict[str, Any]


def read_metrics(folder: Path) -> list[Line]:
    """The lines that are whole, with a warning for the others."""
    path = folder / FILE_NAME
    lines = [line for _, line in _read(path)]
    if None in lines:
        message = f"{path} is damaged, first at line {lines.index(None) + 1}. Updates are missing."
        warnings.warn(message, SwarmtagWarning, stacklevel=2)
    return [line for line in lines if line]


class MetricsLog:
    """Lines from after the checkpoint go, as that work is lost."""

    def __init__(self, folder: Path, updates: int, samples: int) -> None:
        self._path = folder / FILE_NAME
        kept = [(text, x) for text, x in _read(self._path) if not x or x["updates"] <= updates]
        write_whole(self._path, b"".join(text + b"\n" for text, _ in kept))
        self.updates = max((line["updates"] for _, line in kept if line), default=0)
        self._board = folder / "tensorboard" / f"events.out.tfevents.{time.time_ns()}"
        restart = Event(step=samples + 1, session_log=SessionLog(status=SessionLog.START))
        self._events = [Event(file_version="brain.Event:2"), restart]

    def add(self, line: Line) -> None:
        line = line | {"format": FORMAT}
        with explained(self._path), self._path.open("a") as file:
            print(json.dumps(line | {"crc32": _checksum(line)}), file=file)
        event = Event(wall_time=time.time(), step=line["samples"])
        for name, value in line.items():
            if isinstance(value, int | float) and name != "format":
                event.summary.value.add(tag=name, simple_value=value)
        # torch's SummaryWriter writes in a thread, where a full disk gives only a traceback.
        with explained(self._board):
            self._board.parent.mkdir(exist_ok=True)
            with self._board.open("ab") as board:
                for each in (*self._events, event):
                    RecordWriter(board).write(each.SerializeToString())
        self._events = []


def _read(path: Path) -> list[tuple[bytes, Line | None]]:
    """Each line's text, and its content if it is whole. A kill may cut the last one short."""
    *texts, last = (read_bytes(path) if path.exists() else b"").split(b"\n")
    cut_short = last.isascii() and last.decode().isprintable() and b"}" not in last[:-1]
    return [(text, _parse(text, path)) for text in (texts if cut_short else [*texts, last])]


def _parse(text: bytes, path: Path) -> Line | None:
    try:
        line = dict(json.loads(text))
    except TypeError, ValueError:
        return None
    stored = line.pop("crc32", None)
    if stored != (None if line.get("format") == 1 else _checksum(line)) or "updates" not in line:
        return None
    check_format(line, FORMAT, path)
    return line


def _checksum(line: Line) -> int:
    return zlib.crc32(json.dumps(line).encode())
