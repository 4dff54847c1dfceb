"""As much of protobuf's wire format as it takes to look into a model without `onnx`."""

from collections.abc import Iterator

VARINT, SIZED = 0, 2  # wire types
FIXED_SIZES = {1: 8, 5: 4}


def fields(message: memoryview) -> Iterator[tuple[int, int | memoryview]]:
    """The number and content of each whole number, text or message. `ValueError` if it is cut."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        number, wire_type = (tag & 0xFFFF_FFFF) >> 3, tag & 7
        if wire_type == VARINT:
            value, at = _varint(message, at)
            yield number, (value + 2**63) % 2**64 - 2**63
        elif wire_type == SIZED:
            size, at = _varint(message, at)
            yield number, message[at : at + size]
            at += size
        elif wire_type in FIXED_SIZES:
            at += FIXED_SIZES[wire_type]
        else:
            raise ValueError("it is in another format")
    if at > len(message):
        raise ValueError("it is cut short")


def parts(message: bytes, number: int) -> list[bytes]:
    """Every text or message in this field."""
    found = fields(memoryview(message))
    return [bytes(part) for n, part in found if n == number and not isinstance(part, int)]


def integer(message: bytes, number: int) -> int:
    found = fields(memoryview(message))
    return [0, *(value for n, value in found if n == number and isinstance(value, int))][-1]


def text(message: bytes, number: int) -> str:
    return [b"", *parts(message, number)][-1].decode()


def encode(number: int, content: bytes) -> bytes:
    """A field, numbered below 16, that holds a text or a message."""
    head, size = [number << 3 | SIZED], len(content)
    while size >= 0x80:
        head.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([*head, size]) + content


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("it is cut short")
