"""Records a live run from a thread, so that no disk can hold up the match."""

import contextlib
import itertools
import queue
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_ground.recording.layout import Header, file_name
from swarmtag_ground.recording.writer import MessageBatch, RecordingFile

BATCH_SECONDS = 0.4  # of wall time. A killed process loses about this much
MAX_BACKLOG = 100  # batches
FILE_BATCHES = 1500  # MCAP keeps a file's index in memory, so a long run goes on in a new file
CLOSING_PATIENCE = 10.0  # s


class Recorder:
    """The match fills `batch`, and calls `hand_over` every `BATCH_SECONDS`."""

    def __init__(self, folder: Path, header: Header) -> None:
        self.batch = MessageBatch()
        self.problem = ""
        self._folder, self._header = folder, header
        self._file: RecordingFile | None = None
        self._jobs: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="recorder", daemon=True)
        self._thread.start()

    def hand_over(self) -> None:
        batch, self.batch = self.batch, MessageBatch()
        if self._jobs.qsize() > MAX_BACKLOG and not self.problem:
            self.problem = "The recording has stopped: the disk does not keep up"
        if not self.problem:
            self._jobs.put(partial(self._write, batch))

    def also(self, job: Callable[[], None]) -> None:
        """Do other work on the disk, in turn. It is skipped if the disk refuses."""
        self._jobs.put(job)

    def close(self) -> None:
        self.hand_over()
        self._jobs.put(self._close_file)
        self._jobs.put(None)
        self._thread.join(CLOSING_PATIENCE)

    def _run(self) -> None:
        while job := self._jobs.get():
            with contextlib.suppress(OSError, InputError):
                job()

    def _write(self, batch: MessageBatch) -> None:
        if self.problem:
            return
        try:
            if self._file and self._file.batches >= FILE_BATCHES:
                self._close_file(continued=True)
            self._file = self._file or self._open_file()
            self._file.write(batch)
        except (OSError, ValueError) as error:  # the latter of an integer beyond 64 bits
            self.problem = f"The recording has stopped: {getattr(error, 'strerror', error)}"
            self._file = None  # more bytes after half a record would spoil what is there

    def _open_file(self) -> RecordingFile:
        """The next free name, so that a new ground process overwrites nothing."""
        paths = (self._folder / file_name(number) for number in itertools.count(1))
        models = {
            entry.sha256: self._folder / "models" / f"{entry.sha256}.onnx"
            for entry in self._header.offered
        }
        return RecordingFile(next(p for p in paths if not p.exists()), self._header, models)

    def _close_file(self, continued: bool = False) -> None:
        file, self._file = self._file, None
        if file:
            file.close(continued)
