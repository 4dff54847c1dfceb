"""Reads a recording: one file, or all those of a run as one."""

import itertools
import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from google.protobuf.message import DecodeError
from mcap.records import Message

from swarmtag_core.errors import InputError
from swarmtag_core.live.messages import Report, Snapshot
from swarmtag_core.storage.versioned import DamagedError
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.status import Status
from swarmtag_ground.recording import layout
from swarmtag_ground.recording.blocks import UNREADABLE, Block
from swarmtag_ground.recording.checks import fits
from swarmtag_ground.recording.damage import (
    DAMAGED,
    ENDS_EARLY,
    MISSING,
    Damage,
    DamageWarning,
    merged,
)
from swarmtag_ground.recording.format_1 import decode_format_1
from swarmtag_ground.recording.parts import Part
from swarmtag_ground.recording.protobuf import Codec
from swarmtag_ground.recording.table import make_table
from swarmtag_ground.recording.writer import keep_report

INTERVAL = 2.0  # s between the episodes of an evaluation
CACHED_BYTES = 64_000_000  # of unpacked chunks

type Entry = tuple[int, int, bytes, Path]  # log time, channel, message, file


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
    """A recorded match, or an evaluation's episodes in turn. `swarmtag.load` opens one.

    All that is whole is read. Meeting what is not gives a `DamageWarning`, and `damage` lists it.

    Attributes:
        path: The run's folder, or the one file.
        header: The scenario, the seed, each vehicle's team, the policies and the versions.
        start: The time of the first step, in the simulator's seconds.
        end: The time of the last step.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._parts = {file: Part(file) for file in _files_of(path)}
        self.header = _header_of(path, list(self._parts.values()))
        header = self.header
        self._codec = Codec(header.teams, header.task.figures) if header.format > 1 else None
        if self.header.source == "eval":  # each episode has a clock of its own
            begins = 0
            for part in self._parts.values():
                part.delay(begins)
                ends = max((block.end for block in part.blocks), default=begins)
                begins = ends + layout.to_nanoseconds(INTERVAL)
        blocks = (block for part in self._parts.values() for block in part.blocks)
        self._blocks = sorted(blocks, key=lambda block: block.start)
        self._cache: dict[object, list[Entry]] = {}
        self._cached_bytes = 0
        self._found: list[Damage] = []
        self._warned = True  # not yet: a warning needs the recording open
        first, last = self._earliest(layout.TRUTH), self._latest(layout.TRUTH, layout.LAST_TIME)
        if first is None or last is None:
            raise InputError(f"{path} ends, or is damaged, before the simulator's first step.")
        self.start, self.end = first[0] / 1e9, last[0] / 1e9
        self._found += self._check_files()
        self._warned = False
        self._note()

    @property
    def damage(self) -> list[Damage]:
        """What cannot be read, in order of time. The first use checks every byte."""
        return merged([*self._found, *self._checked], 1.5 * self.header.scenario.clock.period)

    def damage_by_step(self) -> dict[float, str]:
        """The same in words, by the time of the last whole step before it, or else of the first."""
        said: dict[float, list[str]] = {}
        for damage in self.damage:
            said.setdefault(self.last_truth(damage.start or 0.0), []).append(str(damage))
        return {time: " ".join(texts) for time, texts in said.items()}

    @cached_property
    def events(self) -> list[Event]:
        """Calls, results, changes of phase, controls and alerts, in order of time."""
        events = [
            event
            for block in self._blocks
            if self._may_hold(block, layout.EVENTS)
            for entry in self._unpack(block)
            if entry[1] == layout.EVENTS and (event := self._decode(entry))
        ]
        return sorted(events, key=lambda event: event.time)

    def table(self) -> list[dict[str, Any]]:
        """A row for each vehicle and step, with the columns of `replay --csv`.

        A gap is NaN or blank, so `pandas.DataFrame` and `polars.DataFrame` take it as it is.
        """
        return make_table(self)

    def model(self, sha256: str) -> bytes:
        """The content of the ONNX file that flew under this hash."""
        for part in self._parts.values():
            if model := part.models().get(sha256):
                return model
        raise DamagedError(f"{self.path} does not hold the model {sha256[:12]} whole.")

    def steps(
        self,
        start: float = 0.0,
        end: float = layout.LAST_TIME / 1e9,
        vehicles: Collection[int] | None = None,
    ) -> Iterator[Step]:
        """The steps in order, from `start` to `end` inclusive, in the simulator's seconds.

        It is quicker with `vehicles`, the ids of the only ones whose reports are wanted.
        """
        first, last = layout.to_nanoseconds(max(start, 0)), layout.to_nanoseconds(end)
        status, previous = (self._before(c, first) for c in (layout.STATUS, layout.TRUTH))
        for at, entries in itertools.groupby(self._entries(first, last), key=lambda e: e[0]):
            snapshot, reports = None, dict[int, Report]()
            for entry in entries:
                if not (message := entry[1] != layout.EVENTS and self._decode(entry, vehicles)):
                    continue
                if entry[1] == layout.TRUTH:
                    snapshot = message
                elif entry[1] == layout.STATUS:
                    status = message
                else:
                    for vehicle, report in message.items():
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
        return self._decode(entry) if entry else None

    def _entries(self, first: int, last: int) -> Iterator[Entry]:
        """Chunks overlap in time, as a report may come after the next step's truth."""
        pending: list[Entry] = []
        for block in self._blocks:
            if block.end < first or block.start > last:
                continue
            pending.sort(key=lambda entry: entry[0])
            yield from (entry for entry in pending if entry[0] < block.start)
            pending = [entry for entry in pending if entry[0] >= block.start]
            pending += (entry for entry in self._unpack(block) if first <= entry[0] <= last)
        yield from sorted(pending, key=lambda entry: entry[0])

    def _earliest(self, channel: int) -> Entry | None:
        found: list[Entry] = []
        for block in self._blocks:
            if found and min(found)[0] <= block.start:
                break
            found += (entry for entry in self._unpack(block) if entry[1] == channel)
        return min(found, default=None)

    def _latest(self, channel: int, until: int) -> Entry | None:
        best: Entry | None = None
        begun = (block for block in self._blocks if block.start <= until)
        for block in sorted(begun, key=lambda block: block.end)[::-1]:
            if best and block.end <= best[0]:
                break
            for entry in self._unpack(block):
                if entry[1] == channel and (best[0] if best else 0) <= entry[0] <= until:
                    best = entry
        return best

    def _may_hold(self, block: Block, channel: int) -> bool:
        topics = self._parts[block.place.path].topics
        return not block.channels or layout.TOPICS[channel - 1] in map(topics.get, block.channels)

    def _unpack(self, block: Block) -> list[Entry]:
        if (entries := self._cache.get(block.place)) is None:
            if self._cached_bytes > CACHED_BYTES:
                self._cache, self._cached_bytes = {}, 0
            entries = self._cache[block.place] = self._read(block)
            self._cached_bytes += sum(len(entry[2]) for entry in entries)
        return entries

    def _read(self, block: Block) -> list[Entry]:
        part = self._parts[block.place.path]
        ours = {n: layout.TOPICS.index(t) + 1 for n, t in part.topics.items() if t in layout.TOPICS}
        try:
            entries = [
                (record.log_time + part.offset, ours[record.channel_id], record.data, part.path)
                for record in block.records()
                if isinstance(record, Message) and record.channel_id in ours
            ]
            if not all(block.start <= e[0] <= block.end <= layout.LAST_TIME for e in entries):
                raise ValueError("a chunk's times are wrong")
        except UNREADABLE:
            self._note(_lost(block))
            return []
        return entries

    def _decode(self, entry: Entry, vehicles: Collection[int] | None = None) -> Any:
        """None for a message that is of no such match."""
        time, channel, data, file = entry
        with suppress(DecodeError, ValueError, KeyError):
            if self._codec:
                message = self._codec.decode(channel, data, vehicles)
            else:
                message = decode_format_1(channel, data)
                if channel == layout.AGENTS and vehicles is not None:
                    message = {vehicle: message[vehicle] for vehicle in message.keys() & vehicles}
                if channel == layout.AGENTS and self.header.source == "eval":
                    message = {vehicle: _unlinked(report) for vehicle, report in message.items()}
            if fits(message, self.header):
                offset = self._parts[file].offset
                return _delayed(message, offset / 1e9) if offset else message
        self._note(Damage(file.name, DAMAGED, time / 1e9, time / 1e9))
        return None

    def _note(self, *found: Damage) -> None:
        self._found += found
        if self._found and not self._warned:
            self._warned = True
            text = " ".join([f"{self.path} is not whole.", *map(str, self.damage)])
            warnings.warn(text, DamageWarning, skip_file_prefixes=(str(Path(__file__).parent),))

    @cached_property
    def _checked(self) -> list[Damage]:
        return [_lost(block) for block in self._blocks if not block.is_whole()] + [
            Damage(path.name, "holds a damaged model", steps_lost=False)
            for path, part in self._parts.items()
            if None in part.models().values()
        ]

    def _check_files(self) -> Iterator[Damage]:
        parts, number, reached = list(self._parts.values()), 0, None
        absent = MISSING if self.path.is_dir() else "was not opened (name the run's folder)"
        for index, part in enumerate(parts):
            expected, number = number + 1, layout.file_number(part.path)
            if number > expected:
                names = " to ".join(map(layout.file_name, sorted({expected, number - 1})))
                yield Damage(names, absent, reached, _start_of(parts[index:]))
            yield from part.damage
            reached = max((block.end / 1e9 for block in part.blocks), default=reached)
            if not part.finished:
                yield Damage(part.path.name, ENDS_EARLY, reached, _start_of(parts[index + 1 :]))
        if parts[-1].continued:
            yield Damage(layout.file_name(number + 1), absent, reached)
        elif parts[-1].finished and parts[-1].continued is None and self.header.source == "match":
            status = self._before(layout.STATUS, layout.LAST_TIME)
            if not (status and status.phase == "done"):
                problem = "is not the run's end (it was interrupted, or a later file is missing)"
                yield Damage(parts[-1].path.name, problem, reached)


def _files_of(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    files = sorted(path.glob(layout.PATTERN), key=layout.file_number)
    return files or sorted(path.glob(layout.EPISODE_PATTERN), key=lambda f: (len(f.name), f.name))


def _unlinked(report: Report) -> Report:
    """An evaluation has no autopilot and no link, but format 1 holds figures for them."""
    return msgspec.structs.replace(report, mode="", state_age=None, link_loss=None)


def _delayed(message: Any, seconds: float) -> Any:
    if isinstance(message, dict):
        return {vehicle: _delayed(report, seconds) for vehicle, report in message.items()}
    if (time := getattr(message, "time", None)) is None:
        return message
    return msgspec.structs.replace(message, time=time + seconds)


def _header_of(path: Path, parts: list[Part]) -> layout.Header:
    headers = [part.header for part in parts if part.header]
    runs = {
        (h.scenario.digest(), h.seed, h.offered) if h.source == "eval" else h.run for h in headers
    }
    if len(runs) > 1:
        raise InputError(f"{path} holds recordings of several runs. Name one of the files.")
    if headers:
        return headers[0]
    if any(part.damage for part in parts):
        raise DamagedError(f"{path} has no whole swarmtag header, without which it cannot be read.")
    if parts and not parts[0].is_mcap:
        raise InputError(f"{parts[0].path} is not an MCAP file.")
    raise InputError(
        f"{path} holds no swarmtag recording. Name a run's folder, or an .mcap file in it."
    )


def _start_of(parts: list[Part]) -> float | None:
    return min((block.start / 1e9 for part in parts for block in part.blocks), default=None)


def _lost(block: Block) -> Damage:
    return Damage(block.place.path.name, DAMAGED, block.start / 1e9, block.end / 1e9)


def _status_of(
    truth: Snapshot | None, previous: Snapshot | None, status: Status | None
) -> Status | None:
    """Play is when the referee says so. The station calls it early, and moves on as it ends."""
    if not (truth and status):
        return status
    if truth.over and (not previous or (previous.over and previous.episode == truth.episode)):
        early = status.phase == "play" and status.episode > truth.episode
        return msgspec.structs.replace(status, phase="staging") if early else status
    return msgspec.structs.replace(status, phase="play", episode=truth.episode, score=truth.score)
