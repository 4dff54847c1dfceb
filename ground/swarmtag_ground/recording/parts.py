"""Finds the records of one MCAP file. It needs no summary, which a killed writer never leaves."""

import io
import struct
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Attachment, Chunk, Message, Metadata
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from swarmtag_core.errors import InputError
from swarmtag_core.storage.versioned import (
    decode_json,
)
from swarmtag_ground.recording import layout

MAX_RECORD_BYTES = 100_000_000  # packed or unpacked
RECORD = struct.Struct("<BQ")  # opcode, length
DAMAGE = (McapError, ZstdError, ValueError, struct.error, OverflowError, MemoryError)


class Place(NamedTuple):
    """Where a record's content lies."""

    path: Path
    offset: int
    length: int

    def open(self) -> ReadDataStream:
        try:
            with self.path.open("rb") as file:
                file.seek(self.offset)
                return ReadDataStream(io.BytesIO(file.read(self.length)))
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror}.") from None

    def damaged(self, error: Exception) -> InputError:
        return InputError(f"{self.path} is damaged at byte {self.offset:,}: {error}")


class ChunkPlace(NamedTuple):
    start: int  # log times, in ns
    end: int
    place: Place
    channels: set[int]

    def messages(self) -> list[Message]:
        try:
            chunk = Chunk.read(self.place.open())
            if chunk.uncompressed_size > MAX_RECORD_BYTES:
                raise ValueError("a chunk is too large")
            found = [r for r in breakup_chunk(chunk, validate_crc=True) if isinstance(r, Message)]
            if not all(self.start <= m.log_time <= self.end <= layout.LAST_TIME for m in found):
                raise ValueError("a chunk's times are wrong")
            return found
        except DAMAGE as error:
            raise self.place.damaged(error) from None


class Part:
    def __init__(self, path: Path) -> None:
        self.header: layout.Header | None = None  # None where the writer got no further
        self.chunks: list[ChunkPlace] = []
        self._attachments: list[Place] = []
        try:
            with path.open("rb") as file:
                if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
                    raise InputError(f"{path} is not an MCAP file.")
                self._scan(path, file)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None

    def attachment(self, name: str) -> bytes | None:
        for place in self._attachments:
            try:
                attachment = Attachment.read(place.open())
            except DAMAGE as error:
                raise place.damaged(error) from None
            if attachment.name == name:
                return attachment.data
        return None

    def _scan(self, path: Path, file: BinaryIO) -> None:
        size = path.stat().st_size
        while len(prefix := file.read(RECORD.size)) == RECORD.size:
            opcode, length = RECORD.unpack(prefix)
            place = Place(path, file.tell(), length)
            # A kill leaves half a record at the end, and a power cut may leave zeros.
            if opcode in (Opcode.DATA_END, 0) or place.offset + length > size:
                return
            try:
                if length > MAX_RECORD_BYTES:
                    raise ValueError("this is no record")
                self._note(opcode, place, file)
            except DAMAGE as error:
                raise place.damaged(error) from None
            file.seek(place.offset + length)

    def _note(self, opcode: int, place: Place, file: BinaryIO) -> None:
        if opcode == Opcode.CHUNK:
            start, end = struct.unpack("<QQ", file.read(16))
            self.chunks.append(ChunkPlace(start, end, place, set()))
        elif opcode == Opcode.MESSAGE_INDEX and self.chunks:
            self.chunks[-1].channels.update(struct.unpack("<H", file.read(2)))
        elif opcode == Opcode.ATTACHMENT:
            self._attachments.append(place)
        elif opcode == Opcode.METADATA:
            metadata = Metadata.read(place.open())
            if metadata.name == layout.HEADER:
                text = metadata.metadata.get("header", "")
                self.header = decode_json(text, layout.Header, layout.FORMAT, place.path)
