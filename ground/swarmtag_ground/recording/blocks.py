"""Stretches of an MCAP file that are read, and checked, as one."""

import io
import struct
from pathlib import Path
from typing import NamedTuple

from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.records import Chunk, McapRecord
from mcap.stream_reader import breakup_chunk, get_chunk_data_stream
from zstandard import ZstdError

from swarmtag_core.storage.files import explained

MAX_RECORD_BYTES = 100_000_000  # packed or unpacked
PREFIX = struct.Struct("<BQ")  # of each record: opcode, length
# What bad bytes raise. lz4's is the RuntimeError.
UNREADABLE = (
    *(McapError, ZstdError, RuntimeError, ValueError),
    *(struct.error, OverflowError, MemoryError),
)


class Place(NamedTuple):
    """Of whole records."""

    path: Path
    offset: int
    length: int

    def read(self) -> bytes:
        with explained(self.path), self.path.open("rb") as file:
            file.seek(self.offset)
            return file.read(min(self.length, MAX_RECORD_BYTES))


class Block(NamedTuple):
    """A chunk, or else a run of messages in a file that has no chunks."""

    start: int  # log times, in ns
    end: int
    place: Place
    channels: frozenset[int]  # the file's ids; empty if they are not known
    chunked: bool = True

    def records(self) -> list[McapRecord]:
        return unpack(self._chunk())

    def is_whole(self) -> bool:
        try:
            get_chunk_data_stream(self._chunk(), validate_crc=True)
        except UNREADABLE:
            return False
        return True

    def _chunk(self) -> Chunk:
        content = self.place.read()
        if self.chunked:
            return parse(Chunk, content)
        return Chunk("", content, self.end, self.start, 0, len(content))


def parse[R: McapRecord](kind: type[R], record: bytes) -> R:
    """Its fields must fill the record exactly, which few spoilt opcodes or lengths survive."""
    stream = ReadDataStream(io.BytesIO(record[PREFIX.size :]))
    parsed = kind.read(stream)  # type: ignore[attr-defined]
    if stream.count != len(record) - PREFIX.size:
        raise ValueError("the record's length is wrong")
    if isinstance(parsed, Chunk) and (
        parsed.uncompressed_size > MAX_RECORD_BYTES
        or (not parsed.compression and parsed.uncompressed_size != len(parsed.data))
    ):
        raise ValueError("the chunk's size is wrong")
    return parsed


def unpack(chunk: Chunk) -> list[McapRecord]:
    return breakup_chunk(chunk, validate_crc=True)
