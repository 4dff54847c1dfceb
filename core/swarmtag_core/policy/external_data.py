"""Finds whether an ONNX model refers to other files, without the `onnx` package.

ONNX Runtime 1.23 reads a tensor from any absolute path that a model names, whatever its settings.
"""

from collections.abc import Iterator

# From onnx.proto: for each message, by field number, those of its parts that can hold a tensor.
PARTS = {
    "ModelProto": {7: "GraphProto", 20: "TrainingInfoProto", 25: "FunctionProto"},
    "TrainingInfoProto": {1: "GraphProto", 2: "GraphProto"},
    "FunctionProto": {7: "NodeProto", 11: "AttributeProto"},
    "GraphProto": {1: "NodeProto", 5: "TensorProto", 15: "SparseTensorProto"},
    "NodeProto": {5: "AttributeProto"},
    "AttributeProto": {
        5: "TensorProto",
        6: "GraphProto",
        10: "TensorProto",
        11: "GraphProto",
        22: "SparseTensorProto",
        23: "SparseTensorProto",
    },
    "SparseTensorProto": {1: "TensorProto", 2: "TensorProto"},
    "TensorProto": {},
}
EXTERNAL_DATA = ("TensorProto", 13)
OP_TYPE = ("NodeProto", 4)
VARINT, SIZED = 0, 2  # protobuf's wire types
FIXED_SIZES = {1: 8, 5: 4}


def refers_to_files(model: bytes) -> bool:
    """Raises `ValueError` if `model` is not a whole protobuf message."""
    pending = [("ModelProto", memoryview(model))]
    while pending:
        kind, message = pending.pop()
        for number, content in _sized_fields(message):
            # An EPContext node stands for a compiled engine, which it may name by its path.
            if (kind, number) == EXTERNAL_DATA or (
                (kind, number) == OP_TYPE and content == b"EPContext"
            ):
                return True
            if number in PARTS[kind]:
                pending.append((PARTS[kind][number], content))
    return False


def _sized_fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        number, wire_type = (tag & 0xFFFF_FFFF) >> 3, tag & 7
        if wire_type == VARINT:
            _, at = _varint(message, at)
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


def _varint(message: memoryview, at: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(message[at : at + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, at + index + 1
    raise ValueError("it is cut short")
