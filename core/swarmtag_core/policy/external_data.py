"""Finds whether an ONNX model refers to other files, without the `onnx` package.

ONNX Runtime 1.23 reads a tensor from any absolute path that a model names, whatever its settings.
"""

from swarmtag_core.policy.protobuf import fields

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


def refers_to_files(model: bytes) -> bool:
    """Raises `ValueError` if `model` is not a whole protobuf message."""
    pending = [("ModelProto", memoryview(model))]
    while pending:
        kind, message = pending.pop()
        for number, content in fields(message):
            if isinstance(content, int):
                continue
            # An EPContext node stands for a compiled engine, which it may name by its path.
            if (kind, number) == EXTERNAL_DATA or (
                (kind, number) == OP_TYPE and content == b"EPContext"
            ):
                return True
            if number in PARTS[kind]:
                pending.append((PARTS[kind][number], content))
    return False
