"""Wraps a torch module as a model file."""

import contextlib
import copy
import io
import logging
import warnings
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import torch

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.observation import EXTRAS, Observation, rules_row
from swarmtag_core.game.results import versions
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName, load_scenario
from swarmtag_core.game.start import start_states
from swarmtag_core.policy.model import (
    CARD_KEY,
    FORMAT,
    MAX_MODEL_BYTES,
    SELF_TEST_TOLERANCE,
    Card,
    Example,
    Policy,
)
from swarmtag_core.storage.files import write_whole
from swarmtag_models.export.checks import Inputs, agree, check_module, first_line, run
from swarmtag_models.export.extras import InOrder, example_extras, trained_slots

OPSET, IR_VERSION = 20, 10  # ONNX Runtime 1.23, the last for JetPack 6, reads these
EXAMPLE_CONTACTS = (0, 1, 5)
ROWS = 11  # of the batch that is tried: the length of no other axis, so that none passes for it
PLAIN = (
    "Use torch's operations alone: `torch.where` in place of an `if` on a tensor, `x.shape[0]` in "
    "place of `len(x)`, and no `.item()`, NumPy or loop over rows or contacts."
)


def export_policy(
    module: torch.nn.Module,
    path: str | Path,
    scenario: Scenario | None = None,
    team: TeamName = "red",
    provenance: dict[str, Any] | None = None,
) -> Policy:
    """Write `module` to `path` with its card, once the file has passed its self-test.

    `module(own, contacts, mask, rules)` takes the fields of `Observation` and returns commands.
    One with a `memory_size` takes `memory` too, and returns the commands and the next memory.
    It gets the optional inputs, such as `markers`, that are among its arguments or in its `extras`.
    `scenario` and `team` say what it was trained for; without them it is held to suit any.
    A module that could not fly raises `InputError`, and any file at `path` stays as it was.
    """
    if not isinstance(module, torch.nn.Module):
        raise InputError(f"Export a torch module, not a {type(module).__name__}.")
    if team not in TEAMS:
        raise InputError(f"There is no team '{team}'. {suggest(str(team), TEAMS)}")
    with _DetachingCopies():
        module = copy.deepcopy(module).cpu().eval()
    scenario = load_scenario(scenario) if scenario else None
    setting = scenario or load_scenario()
    crowd = _crowd(module, setting, team)
    tried = check_module(module, crowd)
    card = Card(
        format=FORMAT,
        decision_rate=scenario.clock.decision_rate if scenario else None,
        airframe=msgspec.to_builtins(scenario.airframe_of(team)) if scenario else None,
        limits=msgspec.to_builtins(scenario.team(team).limits) if scenario else None,
        provenance={"versions": versions("torch", "onnx"), **(provenance or {})},
        examples=[_example(module, setting, team, count, count) for count in EXAMPLE_CONTACTS],
        slots=trained_slots(module, scenario.team(team).senses) if scenario else {},
    )
    for example in card.examples:
        example.command = run(module, _inputs(module, example.observation()))[0][0].tolist()
    try:
        text = msgspec.json.encode(card).decode()
    except TypeError as error:
        raise InputError(f"Provenance must be text, numbers, lists and dicts: {error}.") from None
    model = _trace(module, crowd)
    onnx.helper.set_model_props(model, {CARD_KEY: text})
    content = model.SerializeToString()
    _check_size(len(content))
    policy = _load_and_compare(content, str(path), tried)
    write_whole(Path(path), content)
    return policy


class _DetachingCopies(torch.overrides.TorchFunctionMode):
    """Lets `deepcopy` take a module that has kept a tensor from its last training step."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **(kwargs or {}))


def _inputs(module: torch.nn.Module, observation: Observation) -> Inputs:
    inputs = {name: torch.from_numpy(array) for name, array in observation.inputs().items()}
    if memory_size := getattr(module, "memory_size", 0):
        inputs["memory"] = torch.zeros(len(observation.own), memory_size)
    return inputs


def _example(
    module: torch.nn.Module, scenario: Scenario, team: TeamName, count: int, seed: int
) -> Example:
    """With `count` contacts, and no command yet."""
    rng = np.random.default_rng(seed)
    own = np.append(start_states(scenario, 0, seed)[0], (0.0, scenario.clock.duration))
    own[col.VELOCITY] = rng.uniform(-3, 3, 3)
    own[[col.ROLL, col.PITCH]] = rng.uniform(-0.05, 0.05, 2)
    contacts = rng.uniform(-3, 3, (count, col.CONTACT_SIZE))
    contacts[:, col.POSITION] = own[col.POSITION] + rng.uniform(-30, 30, (count, 3))
    contacts[:, col.OPPONENT] = np.arange(count) % 2 == 0
    rules = rules_row(scenario, team).tolist()
    extras = example_extras(module, own, rng)
    return Example(own.round(2).tolist(), contacts.round(2).tolist(), rules, [], extras)


def _crowd(module: torch.nn.Module, scenario: Scenario, team: TeamName) -> Inputs:
    """A batch of unlike vehicles. No axis has the length one, which tracing would freeze."""
    rows = [_example(module, scenario, team, EXAMPLE_CONTACTS[-1], n) for n in range(ROWS)]
    return _inputs(module, Observation.join(row.observation() for row in rows))


def _check_size(size: int) -> None:
    if size > MAX_MODEL_BYTES:
        raise InputError(
            f"The model would take {size / 1e6:,.1f} MB, and none over {MAX_MODEL_BYTES / 1e6:g} "
            "MB is loaded. Use fewer or narrower layers."
        )


def _load_and_compare(
    content: bytes, name: str, tried: list[tuple[Inputs, tuple[torch.Tensor, ...]]]
) -> Policy:
    try:
        policy = Policy(content, name)
        for inputs, outputs in tried:
            observation = Observation.from_inputs({name: t.numpy() for name, t in inputs.items()})
            given = policy.act(observation, policy.blank_memory(len(observation.own)))
            if not agree(
                tuple(map(torch.tensor, given[: len(outputs)])), outputs, SELF_TEST_TOLERANCE
            ):
                raise InputError("it gives other outputs")
    except InputError as error:
        cause = str(error).partition("\n")[0].removesuffix(" Export it again.").rstrip(".")
        raise InputError(
            f"In ONNX, the network does not do as in torch ({cause}). {PLAIN}"
        ) from None
    return policy


def _trace(module: torch.nn.Module, inputs: Inputs) -> onnx.ModelProto:
    batch, slots = torch.export.Dim("batch"), torch.export.Dim("slots")
    counts = {"contacts": slots, "mask": slots} | {
        n: torch.export.Dim(f"{n}_slots") for n in EXTRAS
    }
    axes = [{0: batch, 1: counts[name]} if name in counts else {0: batch} for name in inputs]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    # The exporter warns of its own internals, and prints its graph when it fails.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        try:
            program = torch.onnx.export(
                InOrder(module, list(inputs)),
                (list(inputs.values()),),
                input_names=list(inputs),
                output_names=["command", "next_memory"] if "memory" in inputs else ["command"],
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
    _check_size(sum(weight.nbytes for weight in weights if weight is not None))
    model = program.model_proto
    model.ir_version = IR_VERSION
    # The exporter notes on each part the stack trace that made it, with this machine's paths.
    graph = model.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    return model
