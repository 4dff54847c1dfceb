"""Turns a torch module into an ONNX graph, with either of torch's two exporters."""

import contextlib
import io
import logging
import warnings

import onnx
import torch

from swarmtag_core.errors import InputError
from swarmtag_core.game.observation import EXTRAS
from swarmtag_core.policy.model import MAX_MODEL_BYTES
from swarmtag_models.export.checks import Inputs, first_line
from swarmtag_models.export.extras import InOrder, output_names

OPSET, IR_VERSION = 20, 10  # ONNX Runtime 1.23, the last for JetPack 6, reads these
PLAIN = (
    "Use torch's operations alone: `torch.where` in place of an `if` on a tensor, `x.shape[0]` in "
    "place of `len(x)`, and no `.item()`, NumPy or loop over rows or contacts."
)


def traced_graph(module: torch.nn.Module, inputs: Inputs) -> onnx.ModelProto | None:
    """By TorchScript's tracer, which is ten times as quick, but knows fewer operations.

    None if it fails, or says that its graph might hold for these inputs alone.
    """
    file, outputs = io.BytesIO(), output_names(module, inputs)
    with (
        warnings.catch_warnings(record=True, action="always") as doubts,
        # On failing it would print its graph from C++. It turns that on before each trace.
        module.register_forward_pre_hook(lambda *_: torch._C._jit_set_onnx_log_enabled(False)),
    ):
        try:
            torch.onnx.export(
                InOrder(module, list(inputs)).eval(),
                (list(inputs.values()),),
                file,  # type: ignore[arg-type]
                input_names=list(inputs),
                output_names=outputs,
                dynamic_axes={name: _free_axes(name) for name in (*inputs, *outputs)},
                opset_version=OPSET,
                dynamo=False,
            )
        except Exception:  # `captured_graph` names the cause, if there is one for it too
            return None
    if any(issubclass(doubt.category, torch.jit.TracerWarning) for doubt in doubts):
        return None
    return _portable(onnx.load_from_string(file.getvalue()))


def captured_graph(module: torch.nn.Module, inputs: Inputs) -> onnx.ModelProto:
    """By `torch.export`, which takes seconds to import."""
    axes = [{n: torch.export.Dim(axis) for n, axis in _free_axes(name).items()} for name in inputs]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # The exporter warns of its own internals, and prints its graph when it fails.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        try:
            program = torch.onnx.export(
                InOrder(module, list(inputs)).eval(),
                (list(inputs.values()),),
                input_names=list(inputs),
                output_names=output_names(module, inputs),
                dynamic_shapes=(axes,),
                opset_version=OPSET,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            raise InputError(
                f"torch cannot export the network ({first_line(error)}). {PLAIN}"
            ) from error
    assert program is not None
    weights = (value.const_value for value in program.model.graph.initializers.values())
    check_size(sum(weight.nbytes for weight in weights if weight is not None))
    return _portable(program.model_proto)


def check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(
            f"The model would take {size / 1e6:,.1f} MB, and none over {MAX_MODEL_BYTES / 1e6:g} "
            "MB is loaded. Use fewer or narrower layers."
        )


def _free_axes(name: str) -> dict[int, str]:
    if name in EXTRAS:
        return {0: "batch", 1: f"{name}_slots"}
    return {0: "batch", 1: "slots"} if name in ("contacts", "mask") else {0: "batch"}


def _portable(model: onnx.ModelProto) -> onnx.ModelProto:
    model.ir_version = IR_VERSION
    # The exporter notes on each part the stack trace that made it, with this machine's paths.
    graph = model.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    return model
