"""Proves from a model's graph that a row's outputs depend on that row alone, at any batch size.

Each value is shown to be a constant, a shape whose entries are constants or the batch size, or
rows: a tensor with one axis for the batch, whose slice k is a fixed function of row k. No shape may
depend on data, so runs at three batch sizes give the shapes at all. Those runs show most ways of
mixing rows, as a batch axis that is lost, doubled or resized. `_spares_batch` rules out the rest.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import prod
from typing import NamedTuple

import numpy as np

from swarmtag_core.policy.protobuf import encode, integer, parts, text

BATCHES = (1, 2, 3)
FIRST_OPSET = 18  # before it, some operations take their axes in other ways

# For each operation, the inputs that may be rows, as a count from the first.
ROW_INPUTS = {
    name: count
    for count, names in {
        0: "Constant ConstantOfShape Range",
        1: """ArgMax ArgMin Conv Expand Flatten LayerNormalization LogSoftmax Pad ReduceL1 ReduceL2
            ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum ReduceSumSquare
            Reshape Shape Slice Softmax Split Squeeze Tile TopK Transpose Unsqueeze""",
        2: "Gather GatherElements MatMul",
        2**31: """Abs Acos Add And Asin Atan Cast Ceil Celu Clip Concat Cos Div Elu Equal Erf Exp
            Floor GRU Gelu Gemm Greater GreaterOrEqual HardSigmoid HardSwish Identity IsInf IsNaN
            LSTM LeakyRelu Less LessOrEqual Log Max Min Mish Mod Mul Neg Not Or PRelu Pow
            Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Softsign Sqrt Sub Sum Tan Tanh
            Where Xor""",
    }.items()
    for name in names.split()
}
SHAPE_INPUT = {"ConstantOfShape": 0, "Expand": 1, "Reshape": 1}
MOVES = ("Concat", "Gather", "Identity", "Reshape", "Slice", "Squeeze", "Unsqueeze")

Values = Mapping[str, np.ndarray]


class Node(NamedTuple):
    operation: str
    inputs: list[str]  # blank where an optional one is left out
    outputs: list[str]
    integers: dict[str, int]  # attributes


class Graph:
    """Raises `ValueError` for a model that is beyond the proof. Field numbers are onnx.proto's."""

    def __init__(self, model: bytes) -> None:
        self._model, graph = model, b"".join(parts(model, 7))
        self._nodes = [_read_node(node) for node in parts(graph, 1)]
        opsets = [integer(each, 2) for each in parts(model, 8) if text(each, 1) in ("", "ai.onnx")]
        # A function could stand in for an operation, and a stated shape mislead the optimiser.
        if parts(model, 25) or parts(graph, 13) or min(opsets) < FIRST_OPSET:
            raise ValueError("it has functions, stated shapes or an old opset")
        self._outputs = [text(output, 1) for output in parts(graph, 12)]
        names = [name for node in self._nodes for name in node.inputs + node.outputs]
        self.values = [name for name in dict.fromkeys(names + self._outputs) if name]

    def exposed(self) -> bytes:
        """The model with all of `values` as outputs: protobuf merges a message that is repeated."""
        hidden = [name for name in self.values if name not in self._outputs]
        return self._model + encode(7, b"".join(encode(12, encode(1, n.encode())) for n in hidden))

    def keeps_rows_apart(
        self, runs: Sequence[Values], inputs: Iterable[str], outputs: Iterable[str]
    ) -> bool:
        """`runs` has `values` for each of `BATCHES`."""
        rows, shapes = dict.fromkeys(inputs, 0), set[str]()  # rows with their batch axis
        unknown = {name for node in self._nodes for name in node.outputs}
        for node in self._nodes:
            operation, made = node.operation, node.outputs
            if unknown & {*node.inputs} or rows.keys() & {*node.inputs[ROW_INPUTS[operation] :]}:
                return False
            unknown -= {*made}
            has_rows = any(name in rows for name in node.inputs)
            places = {place for place, name in enumerate(node.inputs) if name in shapes}
            moves = operation in MOVES and (places == {0} or (places and operation == "Concat"))
            if operation == "Shape" or (moves and not has_rows):
                if not np.array_equal(runs[0][made[0]], runs[1][made[0]]):
                    shapes.add(made[0])
            elif places - {SHAPE_INPUT.get(operation)}:
                return False
            elif has_rows or places:
                rows |= {name: _batch_axis([run[name].shape for run in runs]) for name in made}
                if min(rows[name] for name in made) < 0 or not _spares_batch(node, rows, runs[-1]):
                    return False
        return all(rows.get(name) == 0 for name in outputs)


def _read_node(node: bytes) -> Node:
    if text(node, 7) or text(node, 4) not in ROW_INPUTS:
        raise ValueError("it has an operation that the proof does not know")
    inputs, outputs = ([name.decode() for name in parts(node, number)] for number in (1, 2))
    integers = {text(attribute, 1): integer(attribute, 3) for attribute in parts(node, 5)}
    return Node(text(node, 4), inputs, [name for name in outputs if name], integers)


def _batch_axis(shapes: Sequence[tuple[int, ...]]) -> int:
    """The one axis that differs between the runs, if it is as long as the batch; else -1."""
    axes = list(zip(*shapes, strict=True))
    varying = [lengths for lengths in axes if len(set(lengths)) > 1]
    return axes.index(BATCHES) if varying == [BATCHES] else -1


def _spares_batch(node: Node, rows: Mapping[str, int], values: Values) -> bool:
    """For the operations that can mix rows and yet keep a batch axis of the right length."""
    first, result, integers = node.inputs[0], node.outputs[0], node.integers
    batch, shape = rows.get(first), values[first].shape

    def given(place: int, default: Iterable[int]) -> list[int]:
        name = node.inputs[place] if place < len(node.inputs) else ""
        return values[name].ravel().tolist() if name else list(default)

    match node.operation:
        case "Reshape" | "Flatten":
            return batch is not None and prod(shape[:batch]) == prod(
                values[result].shape[: rows[result]]
            )
        case "Slice":
            return all(axis % len(shape) != batch for axis in given(3, range(len(given(1, ())))))
        case "Pad":
            axes = [axis % len(shape) for axis in given(3, range(len(shape)))]
            pads = zip(axes * 2, given(1, ()), strict=True)
            return not any(pad for axis, pad in pads if axis == batch)
        case "Gather":
            return batch is None or node.inputs[1] not in rows
        case "GatherElements":
            axis = integers.get("axis", 0) % len(shape)
            return batch not in (None, axis) and rows.get(node.inputs[1]) == batch
        case "Softmax" | "LogSoftmax":
            return integers.get("axis", -1) % len(shape) != batch
        case "LayerNormalization":
            return integers.get("axis", -1) % len(shape) > rows[first]
        case "Conv":
            return batch == 0
        case "GRU" | "LSTM":  # the input and the two states are [steps or directions, batch, width]
            varying = [(place, rows[n]) for place, n in enumerate(node.inputs) if n in rows]
            return not integers.get("layout") and {*varying} <= {(0, 1), (5, 1), (6, 1)}
    return True
