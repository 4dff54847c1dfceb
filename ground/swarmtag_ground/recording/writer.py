"""Writes one MCAP file, a batch at a time. After each batch the file is whole enough to read."""

from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from mcap.writer import Writer

from swarmtag_core.live.messages import Report, Snapshot
from swarmtag_ground.control.events import Event
from swarmtag_ground.control.status import Status
from swarmtag_ground.control.vehicle_monitor import SILENCE
from swarmtag_ground.recording import layout
from swarmtag_ground.recording.protobuf import Codec


@dataclass
class MessageBatch:
    """Each time is the simulator's when the station heard or made the item."""

    snapshots: list[Snapshot] = field(default_factory=list)
    reports: list[tuple[float, int, Report]] = field(default_factory=list)
    statuses: list[tuple[float, Status]] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


class RecordingFile:
    def __init__(self, path: Path, header: layout.Header, models: dict[str, Path]) -> None:
        """`models` has the file of each policy that may fly, by its SHA-256."""
        self.batches = 0
        self._unattached = dict(models)
        self._file = path.open("xb")
        self._writer = Writer(self._file, layout.CHUNK_BYTES)
        self._writer.start()
        header = msgspec.structs.replace(header, format=layout.FORMAT)
        text = msgspec.json.encode(header).decode()
        self._header = {"header": text, "crc32": layout.checksum(text)}
        self._writer.add_metadata(layout.HEADER, self._header)
        self._codec = codec = Codec(header.teams, header.task.figures)
        for channel, topic in enumerate(layout.TOPICS, 1):
            name = codec.schema_name(channel)
            schema = self._writer.register_schema(name, layout.ENCODING, codec.schema)
            self._writer.register_channel(topic, layout.ENCODING, schema)

    def write(self, batch: MessageBatch) -> None:
        for _, status in batch.statuses:
            for entry in status.entries.values():
                if model := self._unattached.pop(entry.sha256, None):
                    name, media_type = f"{entry.sha256}.onnx", layout.MODEL_TYPE
                    self._writer.add_attachment(0, 0, name, media_type, model.read_bytes())
        items: list[tuple[float, int, object]] = [
            *((time, layout.STATUS, status) for time, status in batch.statuses),
            *((snapshot.time, layout.TRUTH, snapshot) for snapshot in batch.snapshots),
            *((time, layout.AGENTS, step) for time, step in _by_step(batch.reports).items()),
            *((event.time, layout.EVENTS, event) for event in batch.events),
        ]
        for time, channel, item in sorted(items, key=lambda item: item[0]):
            at = layout.to_nanoseconds(time)
            self._writer.add_message(channel, at, self._codec.encode(channel, item), at)
        self._writer.flush()
        self.batches += 1

    def close(self, continued: bool = False) -> None:
        with self._file:
            closing = self._header | {"continued": "yes" if continued else "no"}
            self._writer.add_metadata(layout.CLOSING, closing)
            self._writer.finish()


def _by_step(reports: list[tuple[float, int, Report]]) -> dict[float, dict[int, Report]]:
    """A report goes with the tick that it answers, unless its agent has long had none."""
    steps: dict[float, dict[int, Report]] = {}
    for heard, vehicle, report in reports:
        time = report.time
        sound = time is not None and 0 <= time <= layout.LAST_TIME / 1e9
        if time is None or not sound or (abs(heard - time) > SILENCE and not report.decision):
            time = heard
        keep_report(steps.setdefault(time, {}), vehicle, report)
    return steps


def keep_report(step: dict[int, Report], vehicle: int, report: Report) -> None:
    """Of an agent's reports for one step, the one with its decision stands, or else the last."""
    if not ((earlier := step.get(vehicle)) and earlier.decision):
        step[vehicle] = report
