"""Reads a recording: one file, or all those of a run as one."""

import hashlib
import itertools
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from swarmtag_core.errors import InputError
from swarmtag_core.live.messages import Report, Snapshot
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.status import Status
from swarmtag_ground.recording import layout
from swarmtag_ground.recording.checks import fits
from swarmtag_ground.recording.parts import ChunkPlace, Part
from swarmtag_ground.recording.recorder import PATTERN
from swarmtag_ground.recording.table import make_table
from swarmtag_ground.recording.writer import keep_report

CACHED_BYTES = 64_000_000  # of unpacked chunks

Entry = tuple[int, int, bytes]  # log time, channel, message

_DECODERS: dict[int, msgspec.msgpack.Decoder[Any]] = {
    layout.TRUTH: msgspec.msgpack.Decoder(Snapshot),
    layout.AGENTS: msgspec.msgpack.Decoder(dict[int, Report]),
    layout.STATUS: msgspec.msgpack.Decoder(Status),
    layout.EVENTS: msgspec.msgpack.Decoder(Event),
}


class Step(NamedTuple):
    """One decision step of a recording.

    Attributes:
        time: The simulator's, in seconds.
        snapshot: Every vehicle's true state, the referee's calls and the score. None where only
            reports were heard.
        reports: What each agent estimated, sensed and commanded, by vehicle id. A report that was
            lost on its way is absent.
        status: The match's phase, episode, policies and alerts. The step that ends an episode
            belongs to that episode's play.
    """

    time: float
    snapshot: Snapshot | None
    reports: dict[int, Report]
    status: Status | None


class Recording:
    """A recorded match, or a recorded episode of an evaluation. `swarmtag.load` opens one.

    Attributes:
        path: The run's folder, or the one file.
        header: The scenario, the seed, each vehicle's team, the policies and the versions.
        start: The time of the first step, in the simulator's seconds.
        end: The time of the last step.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        parts = [Part(file) for file in (sorted(path.glob(PATTERN)) if path.is_dir() else [path])]
        headers = [part.header for part in parts if part.header]
        if not headers:
            raise InputError(
                f"{path} holds no swarmtag recording. Name a run's folder, or an .mcap file in it."
            )
        if len({header.run for header in headers}) > 1:
            raise InputError(f"{path} holds recordings of several runs. Name one of the files.")
        self.header, self._parts = headers[0], parts
        chunks = (chunk for part in parts for chunk in part.chunks)
        self._chunks = sorted(chunks, key=lambda chunk: chunk.start)
        self._cache: dict[object, list[Entry]] = {}
        self._cached_bytes = 0
        first, last = self._earliest(layout.TRUTH), self._latest(layout.TRUTH, layout.LAST_TIME)
        if first is None or last is None:
            raise InputError(f"{path} ends before the simulator's first step.")
        self.start, self.end = first[0] / 1e9, last[0] / 1e9

    @cached_property
    def events(self) -> list[Event]:
        """Tags, results, changes of phase, controls and alerts, in order of time."""
        events = [
            self._decode(channel, data)
            for chunk in self._chunks
            if layout.EVENTS in chunk.channels
            for _, channel, data in self._unpack(chunk)
            if channel == layout.EVENTS
        ]
        return sorted(events, key=lambda event: event.time)

    def table(self) -> list[dict[str, Any]]:
        """A row for each vehicle and step, with the columns of `replay --csv`.

        A gap is NaN or blank, so `pandas.DataFrame` and `polars.DataFrame` take it as it is.
        """
        return make_table(self)

    def model(self, sha256: str) -> bytes:
        """The content of the ONNX file that flew under this hash."""
        for part in self._parts:
            if model := part.attachment(f"{sha256}.onnx"):
                if hashlib.sha256(model).hexdigest() != sha256:
                    raise InputError(f"{self.path} is damaged: a model does not match its hash.")
                return model
        raise InputError(f"{self.path} does not hold the model {sha256[:12]}.")

    def steps(self, start: float = 0.0, end: float = layout.LAST_TIME / 1e9) -> Iterator[Step]:
        """The steps in order, from `start` to `end` inclusive, in the simulator's seconds."""
        first, last = layout.to_nanoseconds(max(start, 0)), layout.to_nanoseconds(end)
        status, previous = (self._before(c, first) for c in (layout.STATUS, layout.TRUTH))
        for at, entries in itertools.groupby(self._entries(first, last), key=lambda e: e[0]):
            snapshot, reports = None, dict[int, Report]()
            for _, channel, data in entries:
                if channel == layout.TRUTH:
                    snapshot = self._decode(channel, data)
                elif channel == layout.STATUS:
                    status = self._decode(channel, data)
                elif channel == layout.AGENTS:
                    for vehicle, report in self._decode(channel, data).items():
                        keep_report(reports, vehicle, report)
            if snapshot or reports:
                yield Step(at / 1e9, snapshot, reports, _status_of(snapshot, previous, status))
            previous = snapshot or previous

    def last_truth(self, time: float) -> float:
        """The time of the last step at or before `time`, or else of the first."""
        entry = self._latest(layout.TRUTH, layout.to_nanoseconds(time))
        return entry[0] / 1e9 if entry else self.start

    def _before(self, channel: int, time: int) -> Any:
        entry = self._latest(channel, time - 1)
        return self._decode(*entry[1:]) if entry else None

    def _entries(self, first: int, last: int) -> Iterator[Entry]:
        """Chunks overlap in time, as a report may come after the next step's truth."""
        pending: list[Entry] = []
        for chunk in self._chunks:
            if chunk.end < first or chunk.start > last:
                continue
            pending.sort(key=lambda entry: entry[0])
            yield from (entry for entry in pending if entry[0] < chunk.start)
            pending = [entry for entry in pending if entry[0] >= chunk.start]
            pending += (entry for entry in self._unpack(chunk) if first <= entry[0] <= last)
        yield from sorted(pending, key=lambda entry: entry[0])

    def _earliest(self, channel: int) -> Entry | None:
        found: list[Entry] = []
        for chunk in self._chunks:
            if found and min(found)[0] <= chunk.start:
                break
            found += (entry for entry in self._unpack(chunk) if entry[1] == channel)
        return min(found, default=None)

    def _latest(self, channel: int, until: int) -> Entry | None:
        best: Entry | None = None
        begun = (chunk for chunk in self._chunks if chunk.start <= until)
        for chunk in sorted(begun, key=lambda chunk: chunk.end)[::-1]:
            if best and chunk.end <= best[0]:
                break
            for entry in self._unpack(chunk):
                if entry[1] == channel and (best[0] if best else 0) <= entry[0] <= until:
                    best = entry
        return best

    def _unpack(self, chunk: ChunkPlace) -> list[Entry]:
        if chunk.place not in self._cache:
            if self._cached_bytes > CACHED_BYTES:
                self._cache, self._cached_bytes = {}, 0
            entries = [(m.log_time, m.channel_id, m.data) for m in chunk.messages()]
            self._cache[chunk.place] = entries
            self._cached_bytes += sum(len(data) for _, _, data in entries)
        return self._cache[chunk.place]

    def _decode(self, channel: int, data: bytes) -> Any:
        try:
            message = _DECODERS[channel].decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InputError(f"{self.path} is damaged: {error}") from None
        if not fits(message, self.header):
            topic = layout.TOPICS[channel - 1]
            raise InputError(f"{self.path} is damaged: a message of {topic} is of no such match.")
        return message


def _status_of(
    truth: Snapshot | None, previous: Snapshot | None, status: Status | None
) -> Status | None:
    """The station may trail the referee as play begins, and has moved on as it ends."""
    if not (truth and status):
        return status
    if truth.over and (not previous or (previous.over and previous.episode == truth.episode)):
        return status
    return msgspec.structs.replace(status, phase="play", episode=truth.episode, score=truth.score)
