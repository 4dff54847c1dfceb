"""Wraps a torch module as a model file."""

import copy
import logging
import warnings
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import torch

from swarmtag_core import columns as col
from swarmtag_core.game.observation import Observation, rules_row
from swarmtag_core.game.results import versions
from swarmtag_core.game.scenario import Scenario, TeamName, load_scenario
from swarmtag_core.game.start import start_states
from swarmtag_core.policy.model import CARD_KEY, FORMAT, Card, Example, Policy
from swarmtag_core.storage.files import write_whole

OPSET, IR_VERSION = 20, 10  # ONNX Runtime 1.23, the last for JetPack 6, reads these
EXAMPLE_CONTACTS = (0, 1, 5)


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
    `scenario` and `team` say what it was trained for; without them it is held to suit any.
    """
    module = copy.deepcopy(module).cpu().eval()
    card = Card(
        format=FORMAT,
        decision_rate=scenario.clock.decision_rate if scenario else None,
        airframe=msgspec.to_builtins(scenario.airframe) if scenario else None,
        limits=msgspec.to_builtins(scenario.team(team).limits) if scenario else None,
        provenance={"versions": versions("torch", "onnx"), **(provenance or {})},
        examples=[_example(module, scenario or load_scenario(), team, n) for n in EXAMPLE_CONTACTS],
    )
    model = _trace(module, card.examples[-1].observation())
    onnx.helper.set_model_props(model, {CARD_KEY: msgspec.json.encode(card).decode()})
    content = model.SerializeToString()
    policy = Policy(content, str(path))
    write_whole(Path(path), content)
    return policy


def _inputs(module: torch.nn.Module, observation: Observation) -> dict[str, torch.Tensor]:
    inputs = {name: torch.from_numpy(array) for name, array in observation._asdict().items()}
    if memory_size := getattr(module, "memory_size", 0):
        inputs["memory"] = torch.zeros(len(observation.own), memory_size)
    return inputs


def _example(module: torch.nn.Module, scenario: Scenario, team: TeamName, count: int) -> Example:
    rng = np.random.default_rng(count)
    own = np.append(start_states(scenario, 0, count)[0], (0.0, scenario.clock.duration))
    own[col.VELOCITY] = rng.uniform(-3, 3, 3)
    own[[col.ROLL, col.PITCH]] = rng.uniform(-0.05, 0.05, 2)
    contacts = rng.uniform(-3, 3, (count, col.CONTACT_SIZE))
    contacts[:, col.POSITION] = own[col.POSITION] + rng.uniform(-30, 30, (count, 3))
    contacts[:, col.OPPONENT] = np.arange(count) % 2 == 0
    rules = rules_row(scenario, team).tolist()
    example = Example(own.round(2).tolist(), contacts.round(2).tolist(), rules, [])
    with torch.no_grad():
        output = module(*_inputs(module, example.observation()).values())
    example.command = (output[0] if isinstance(output, tuple) else output)[0].tolist()
    return example


def _trace(module: torch.nn.Module, single: Observation) -> onnx.ModelProto:
    # An axis of length one in the traced input would be frozen.
    inputs = _inputs(module, Observation(*(np.repeat(array, 2, axis=0) for array in single)))
    batch, slots = torch.export.Dim("batch"), torch.export.Dim("slots")
    axes = [{0: batch, 1: slots} if name in ("contacts", "mask") else {0: batch} for name in inputs]
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the exporter's own internals
        program = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["command", "next_memory"] if "memory" in inputs else ["command"],
            dynamic_shapes=tuple(axes),
            opset_version=OPSET,
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    model.ir_version = IR_VERSION
    # The exporter notes on each part the stack trace that made it, with this machine's paths.
    graph = model.graph
    del graph.value_info[:]
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    return model
