"""Finds the records of one MCAP file: by its summary if that is sound, or else by a scan.

The library's readers stop at the first bad byte, and trust a summary without its checksum.
"""

import hashlib
import mmap
import re
import struct
import zlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from mcap import records
from mcap.opcode import Opcode
from mcap.reader import SeekingReader
from mcap.summary import Summary
from mcap.writer import MCAP0_MAGIC

from swarmtag_core.storage.files import explained
from swarmtag_core.storage.versioned import DamagedError, decode_json
from swarmtag_ground.recording import layout
from swarmtag_ground.recording.blocks import (
    MAX_RECORD_BYTES,
    PREFIX,
    UNREADABLE,
    Block,
    Place,
    parse,
    unpack,
)
from swarmtag_ground.recording.damage import DAMAGED, Damage

FOOTER = struct.Struct("<9xQ8xI8x")  # where the summary starts, and its checksum
AFTER_SUMMARY = 12  # bytes of the footer that its checksum leaves out
KINDS: dict[int, type[records.McapRecord]] = {
    Opcode.HEADER: records.Header,
    Opcode.SCHEMA: records.Schema,
    Opcode.CHANNEL: records.Channel,
    Opcode.CHUNK: records.Chunk,
    Opcode.MESSAGE_INDEX: records.MessageIndex,
    Opcode.ATTACHMENT: records.Attachment,
    Opcode.METADATA: records.Metadata,
    Opcode.DATA_END: records.DataEnd,
}
# A message, chunk, attachment, metadata or the data's end, by its opcode and a length under 4 GB.
LIKELY_RECORD = re.compile(rb"[\x05\x06\x09\x0c\x0f](?=.{4}\0{4})", re.DOTALL)


class Part:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.header: layout.Header | None = None
        self.blocks: list[Block] = []
        self.topics: dict[int, str] = {}  # by the file's id of the channel
        self.damage: list[Damage] = []  # that shows without unpacking what the summary lists
        self.offset = 0  # ns that are added to its times
        self.finished = False
        self.continued: bool | None = None  # whether the run goes on in another file, if it says
        self._attachments: list[Place] = []
        self._gaps: list[int] = []  # for each stretch that the scan skipped, the blocks before it
        with explained(path), path.open("rb") as file:
            self.is_mcap = MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC)))
            if path.stat().st_size > len(MCAP0_MAGIC):
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    if summary := _sound_summary(file, content):
                        self._follow(summary)
                    else:
                        self._scan(content)
        # Channels are declared in the first chunk, and nowhere else in a killed writer's file.
        self.topics = self.topics or dict(enumerate(layout.TOPICS, 1))

    def delay(self, offset: int) -> None:
        def later(time: float | None) -> float | None:
            return None if time is None else time + offset / 1e9

        self.offset = offset
        self.blocks = [b._replace(start=b.start + offset, end=b.end + offset) for b in self.blocks]
        self.damage = [replace(d, start=later(d.start), end=later(d.end)) for d in self.damage]

    def models(self) -> dict[str, bytes | None]:
        """Each model by its SHA-256, and None for one that is damaged."""
        models: dict[str, bytes | None] = {}
        for place in self._attachments:
            try:
                attachment = parse(records.Attachment, place.read())
            except UNREADABLE:
                models[""] = None
                continue
            if attachment.media_type == layout.MODEL_TYPE or attachment.name.endswith(".onnx"):
                sha256 = hashlib.sha256(attachment.data).hexdigest()
                models[sha256] = attachment.data if attachment.name == f"{sha256}.onnx" else None
        return models

    def _follow(self, summary: Summary) -> None:
        self.finished = True
        self.topics = {number: channel.topic for number, channel in summary.channels.items()}
        self._attachments = [
            Place(self.path, index.offset, index.length) for index in summary.attachment_indexes
        ]
        self.blocks = [
            Block(
                index.message_start_time,
                index.message_end_time,
                Place(self.path, index.chunk_start_offset, index.chunk_length),
                frozenset(index.message_index_offsets),
            )
            for index in summary.chunk_indexes
        ]
        for index in summary.metadata_indexes:
            if index.name in (layout.HEADER, layout.CLOSING):
                try:
                    content = Place(self.path, index.offset, index.length).read()
                    self._take_header(index.name, parse(records.Metadata, content).metadata)
                except UNREADABLE:
                    self._lose_header()

    def _take_header(self, name: str, metadata: dict[str, str]) -> None:
        text = metadata.get("header", "")
        try:
            if metadata.get("crc32", layout.checksum(text)) != layout.checksum(text):
                raise DamagedError
            self.header = decode_json(text, layout.Header, layout.FORMAT, self.path)
        except DamagedError:
            self._lose_header()
            return
        if name == layout.CLOSING:
            self.continued = {"yes": True, "no": False}.get(metadata.get("continued", ""))

    def _lose_header(self) -> None:
        self.damage.append(Damage(self.path.name, "has a damaged header", steps_lost=False))

    def _scan(self, content: mmap.mmap) -> None:
        offset, lost = len(MCAP0_MAGIC), False
        while offset < len(content) and not self.finished:
            before = len(self.blocks)
            try:
                offset += self._take(content, offset, lost)
            except UNREADABLE:
                following = LIKELY_RECORD.search(content, offset + 1)
                offset, lost = following.start() if following else len(content), True
            else:
                self._gaps += [before] * lost
                lost = False
        for gap in self._gaps:
            # A late report begins a chunk early, so the next one's start may precede this.
            start = self.blocks[gap - 1].end / 1e9 if gap else None
            end = self.blocks[gap].start / 1e9 if gap < len(self.blocks) else None
            if start is not None and end is not None:
                start, end = sorted((start, end))
            self.damage.append(Damage(self.path.name, DAMAGED, start, end))

    def _take(self, content: mmap.mmap, offset: int, lost: bool) -> int:
        """Notes the record at `offset` and returns its size, or raises one of `UNREADABLE`."""
        opcode, length = PREFIX.unpack_from(content, offset)
        place = Place(self.path, offset, PREFIX.size + length)
        if length > MAX_RECORD_BYTES or offset + place.length > len(content):
            raise ValueError("the record is too long")
        if opcode == Opcode.MESSAGE:
            self._take_message(content, place, lost)
            return place.length
        if opcode not in KINDS:
            raise ValueError("no such record")
        match record := parse(KINDS[opcode], content[offset : offset + place.length]):
            case records.Chunk():
                self._take_chunk(unpack(record), place)
            case records.Channel():
                self.topics[record.id] = record.topic
            case records.Attachment():
                self._attachments.append(place)
            case records.Metadata() if record.name in (layout.HEADER, layout.CLOSING):
                self._take_header(record.name, record.metadata)
            case records.DataEnd():
                self.finished = True
                checksum = 0 if self._gaps or lost else record.data_section_crc
                if checksum and checksum != zlib.crc32(memoryview(content)[:offset]):
                    self.damage.append(Damage(self.path.name, "fails its checksum"))
        return place.length

    def _take_chunk(self, content: list[records.McapRecord], place: Place) -> None:
        self.topics |= {r.id: r.topic for r in content if isinstance(r, records.Channel)}
        if messages := [record for record in content if isinstance(record, records.Message)]:
            times = [message.log_time for message in messages]
            channels = frozenset(message.channel_id for message in messages)
            self.blocks.append(Block(min(times), max(times), place, channels))

    def _take_message(self, content: mmap.mmap, place: Place, lost: bool) -> None:
        last = self.blocks[-1] if self.blocks else None
        channel, _, time, _ = records.MESSAGE_FIELDS.unpack_from(
            content, place.offset + PREFIX.size
        )
        # What looks like a message among chunks is a piece of a damaged one.
        if (last.chunked if last else lost) or channel not in self.topics:
            raise ValueError("the message is out of place")
        if last and sum(last.place[1:]) == place.offset and last.place.length < layout.CHUNK_BYTES:
            longer = last.place._replace(length=last.place.length + place.length)
            start, end = min(last.start, time), max(last.end, time)
            self.blocks[-1] = last._replace(start=start, end=end, place=longer)
        else:
            self.blocks.append(Block(time, time, place, frozenset(), chunked=False))


def _sound_summary(file: BinaryIO, content: mmap.mmap) -> Summary | None:
    """None unless it passes its checksum, and lists everything."""
    with suppress(*UNREADABLE):
        start, checksum = FOOTER.unpack(content[-FOOTER.size :])
        if not start or zlib.crc32(content[start:-AFTER_SUMMARY]) != checksum:
            return None
        file.seek(0)
        summary = SeekingReader(file).get_summary()
        if summary and summary.channels and summary.chunk_indexes and summary.statistics:
            counts = (summary.statistics.attachment_count, summary.statistics.metadata_count)
            if counts == (len(summary.attachment_indexes), len(summary.metadata_indexes)):
                return summary
    return None
