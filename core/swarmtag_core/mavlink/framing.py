"""Finds MAVLink 2 frames in bytes. Decoding one costs more, so it is done later, if at all."""

from collections.abc import Collection
from struct import Struct
from typing import NamedTuple

from fastcrc.crc16 import mcrf4xx

from swarmtag_core.mavlink import Message, mav
from swarmtag_core.mavlink.payloads import layout_of

MAGIC = mav.PROTOCOL_MARKER_V2
HEADER, CHECKSUM, SIGNATURE = 10, 2, 13  # bytes
MAGIC_V1, HEADER_V1 = bytes([mav.PROTOCOL_MARKER_V1]), 6

_MAGIC, _HEADER = bytes([MAGIC]), Struct("<B2xBBBHB")  # the gap is for flags
_decode = mav.MAVLink(None).decode


class Frame(NamedTuple):
    sequence: int
    system: int
    component: int
    message_id: int
    data: bytes

    def decode(self) -> Message:
        """It has the fields, `id`, and getters of the type and the sender. None if unreadable."""
        if layout := layout_of(self.message_id):
            payload = self.data[HEADER : HEADER + self.data[1]]
            return layout.unpack(payload, (self.system, self.component))
        try:
            return _decode(bytearray(self.data))
        except mav.MAVError:
            return None

    def addressees(self, systems: Collection[int]) -> list[int]:
        """The one of these that it names, or else all. One of another dialect goes to all."""
        target = getattr(self.decode(), "target_system", 0)
        return [target] * (target in systems) if target else list(systems)


def pack_frame(message: Message, sequence: int, system: int, component: int) -> bytes:
    if not (layout := layout_of(message.get_msgId())):
        codec = mav.MAVLink(None, system, component)
        codec.seq = sequence
        return bytes(message.pack(codec))
    payload, kind = layout.pack(message), layout.kind
    header = _HEADER.pack(len(payload), sequence, system, component, kind.id % 2**16, kind.id >> 16)
    body = header + payload
    return _MAGIC + body + _checksum(body, kind).to_bytes(CHECKSUM, "little")


def split_frames(data: bytes) -> tuple[list[Frame], bytes]:
    """The whole frames in `data`, and the start of an unfinished one.

    A frame of another dialect cannot be checked, and is taken on trust if another follows it.
    """
    if data.startswith(MAGIC_V1):
        data = _upgrade(data)
    frames = []
    start = data.find(MAGIC)
    while 0 <= start <= len(data) - HEADER:
        length, flags = data[start + 1], data[start + 2]
        payload_end = start + HEADER + length
        end = payload_end + CHECKSUM + SIGNATURE * flags
        if flags > mav.MAVLINK_IFLAG_SIGNED:
            start = data.find(MAGIC, start + 1)
            continue
        if end > len(data):
            break
        message_id = data[start + 7] | data[start + 8] << 8 | data[start + 9] << 16
        if kind := mav.mavlink_map.get(message_id):
            checksum = _checksum(data[start + 1 : payload_end], kind)
            whole = checksum == data[payload_end] | data[payload_end + 1] << 8
        else:
            whole = end == len(data) or data[end] == MAGIC
        if whole:
            sequence, system, component = data[start + 4 : start + 7]
            frames.append(Frame(sequence, system, component, message_id, data[start:end]))
        start = data.find(MAGIC, end if whole else start + 1)
    return frames, data[start:] if start >= 0 else b""


def _upgrade(data: bytes) -> bytes:
    """Rewrite the MAVLink 1 frames that `data` begins with as MAVLink 2.

    pymavlink's `mavutil` speaks MAVLink 1 until it has been answered in MAVLink 2.
    """
    upgraded, start = [], 0
    while data.startswith(MAGIC_V1, start) and start + HEADER_V1 <= len(data):
        end = start + HEADER_V1 + data[start + 1]
        body, checksum = data[start + 1 : end], int.from_bytes(data[end : end + CHECKSUM], "little")
        kind = mav.mavlink_map.get(data[start + HEADER_V1 - 1])
        if not kind or end + CHECKSUM > len(data) or _checksum(body, kind) != checksum:
            break
        # Two bytes of flags follow the length, and the message id grows by two.
        body = body[:1] + bytes(2) + body[1:5] + bytes(2) + body[5:]
        upgraded += [_MAGIC, body, _checksum(body, kind).to_bytes(CHECKSUM, "little")]
        start = end + CHECKSUM
    return b"".join(upgraded) + data[start:]


def _checksum(body: bytes, kind: type[Message]) -> int:
    return mcrf4xx(body + bytes([kind.crc_extra]))
