"""Tries a torch module before it is exported, so that each mistake is named with its mend."""

from typing import Any

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.observation import EXTRAS
from swarmtag_core.policy.model import SELF_TEST_TOLERANCE
from swarmtag_models.export.extras import call, message_size

type Inputs = dict[str, Tensor]

ROUNDING = 1e-5  # between two runs on the same shapes


def check_module(module: nn.Module, crowd: Inputs) -> list[tuple[Inputs, tuple[Tensor, ...]]]:
    """`crowd` has several rows and contacts. Returns each input tried, with its outputs."""
    slots = {"contacts": crowd["contacts"], "mask": crowd["mask"]}
    alone = {name: tensor[:1] for name, tensor in crowd.items()}
    few = [crowd | {name: tensor[:, :n] for name, tensor in slots.items()} for n in (0, 1)]
    unseen = crowd | {name: torch.zeros_like(tensor) for name, tensor in slots.items()}
    pad = "Append an empty slot to `contacts` and `mask` before pooling, as `view.View` does."
    extras = {name: crowd[name][:, :1] * 0 for name in EXTRAS if name in crowd}
    keep = "A scenario may give any number of slots from one up. Keep some by `view.Places`."
    cases = (
        (
            crowd,
            "an ordinary batch",
            "Check its inputs and its weights; training may have diverged.",
        ),
        (alone, "a batch of one", "Give `squeeze` its axis, and take no statistic over the batch."),
        (few[0], "zero contacts", pad),
        (few[1], "one contact", pad),
        (unseen, "contacts that are all masked", "Guard each mean and softmax over the mask."),
        *(
            (crowd | {name: slot}, f"one empty slot of {name}", keep)
            for name, slot in extras.items()
        ),
    )
    tried = [(inputs, _try(module, inputs, case, mend)) for inputs, case, mend in cases]
    outputs = tried[0][1]

    if not all(agree(run(module, crowd), outputs, ROUNDING) for _ in range(3)):
        raise InputError(
            "The network gives different outputs for the same input: it samples, or keeps a state "
            "of its own. Return its distribution's mean, and keep any state in `memory`."
        )
    first = tuple(output[:1] for output in outputs)
    other_company = {name: torch.cat([t[:1], t[-1:].expand_as(t[1:])]) for name, t in crowd.items()}
    if not (
        agree(tuple(output[:1] for output in run(module, other_company)), first, ROUNDING)
        and agree(tried[1][1], first, SELF_TEST_TOLERANCE)
    ):
        raise InputError(
            "The network's rows affect each other: one vehicle's command changes with the rest of "
            "the batch, which no vehicle has in flight. Take no mean, norm or attention over axis "
            "0; team-mates are in `contacts`."
        )
    return tried


def run(module: nn.Module, inputs: Inputs) -> tuple[Tensor, ...]:
    """The commands, the next memory if `inputs` has one, and any message."""
    with torch.no_grad():
        output = call(module, {name: tensor.clone() for name, tensor in inputs.items()})
    rows, memory = inputs["own"].shape[0], inputs.get("memory")
    return check_output(output, rows, memory, message=message_size(module))


def check_output(
    output: Any, rows: int, memory: Tensor | None, width: int = col.COMMAND_SIZE, message: int = 0
) -> tuple[Tensor, ...]:
    """`output` as a tuple, if it is `width` numbers a row, a memory like the one given, and a
    message of that many numbers."""
    parts = tuple(output) if isinstance(output, tuple | list) else (output,)
    wanted = [(rows, width), *([] if memory is None else [tuple(memory.shape)])]
    wanted += [(rows, message)] * bool(message)
    given = [tuple(p.shape) if isinstance(p, Tensor) else type(p).__name__ for p in parts]
    if given != wanted:
        then = [", and then the next memory"] * (memory is not None)
        then += [", and then the message"] * bool(message)
        hint = "".join(then) or "; a recurrent network needs a `memory_size`"
        mend = f"Return one tensor with {width} numbers a row{hint}."
        raise InputError(
            f"For a batch of {rows}, the network's output has the shape "
            f"{' and '.join(map(str, given))}, not {' and '.join(map(str, wanted))}. {mend}"
        )
    if kinds := {part.dtype for part in parts} - {torch.float32}:
        raise InputError(f"The network's output is {kinds.pop()}. End it with `.float()`.")
    return parts


def agree(ours: tuple[Tensor, ...], theirs: tuple[Tensor, ...], tolerance: float) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return all(a.shape == b.shape and torch.allclose(a, b, tolerance, tolerance) for a, b in pairs)


def first_line(error: BaseException) -> str:
    """Of the error that began it all."""
    while error.__cause__:
        error = error.__cause__
    line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {line[:300].rstrip('.')}"


def _try(module: nn.Module, inputs: Inputs, case: str, mend: str) -> tuple[Tensor, ...]:
    try:
        outputs = run(module, inputs)
    except InputError:
        raise
    except Exception as error:  # the user's code may raise anything
        raise InputError(f"The network fails on {case} ({first_line(error)}). {mend}") from error
    if not all(output.isfinite().all() for output in outputs):
        raise InputError(f"The network gives NaN or infinity for {case}. {mend}")
    return outputs
