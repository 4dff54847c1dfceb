"""Wraps a torch module as a model file."""

import copy
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnx
import torch

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.observation import Observation, rules_row
from swarmtag_core.game.results import versions
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.game.start import start_states
from swarmtag_core.policy.model import CARD_KEY, FORMAT, SELF_TEST_TOLERANCE, Card, Example, Policy
from swarmtag_core.storage.files import write_whole
from swarmtag_models.export.checks import Inputs, agree, check_module, run
from swarmtag_models.export.extras import example_extras, message_size, trained_slots
from swarmtag_models.export.graphs import PLAIN, captured_graph, check_size, traced_graph
from swarmtag_sim.scenarios import load_scenario

EXAMPLE_CONTACTS = (0, 1, 5)
ROWS = 11  # of the batch that is tried: the length of no other axis, so that none passes for it

type Trials = list[tuple[Inputs, tuple[torch.Tensor, ...]]]  # each input, with its outputs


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
    One with a `message_size` returns its message for the team radio last.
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
        airframe=msgspec.to_builtins(scenario.airframe_of(team).portable) if scenario else None,
        limits=msgspec.to_builtins(scenario.team(team).limits) if scenario else None,
        provenance={"versions": versions("torch", "onnx"), **(provenance or {})},
        examples=[_example(module, setting, team, count, count) for count in EXAMPLE_CONTACTS],
        slots=trained_slots(module, scenario.team(team).senses) if scenario else {},
    )
    for example in card.examples:
        outputs = run(module, _inputs(module, example.observation()))
        example.command = outputs[0][0].tolist()
        example.message = outputs[-1][0].tolist() if message_size(module) else []
    try:
        text = msgspec.json.encode(card).decode()
    except TypeError as error:
        raise InputError(f"Provenance must be text, numbers, lists and dicts: {error}.") from None
    policy = _quick_policy(module, text, str(path), tried) or _load_and_compare(
        _with_card(captured_graph(module, crowd), text), str(path), tried
    )
    write_whole(Path(path), policy.content)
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


def _quick_policy(module: torch.nn.Module, card: str, name: str, tried: Trials) -> Policy | None:
    """None unless the traced graph passes every check, and is proved to keep rows apart."""
    crowd = tried[0][0]
    if model := traced_graph(module, crowd):
        content = _with_card(model, card)
        with suppress(InputError):
            policy = _load_and_compare(content, name, tried)
            return policy if policy.runs_batched(_observation(crowd)) else None
    return None


def _observation(inputs: Inputs) -> Observation:
    return Observation.from_inputs({name: tensor.numpy() for name, tensor in inputs.items()})


def _with_card(model: onnx.ModelProto, card: str) -> bytes:
    onnx.helper.set_model_props(model, {CARD_KEY: card})
    content = model.SerializeToString()
    check_size(len(content))
    return content


def _load_and_compare(content: bytes, name: str, tried: Trials) -> Policy:
    try:
        policy = Policy(content, name)
        for inputs, outputs in tried:
            observation = _observation(inputs)
            given = policy.decide(observation, policy.blank_memory(len(observation.own)))
            kept = tuple(torch.tensor(output) for output in given if output.size)
            if not agree(kept, outputs, SELF_TEST_TOLERANCE):
                raise InputError("it gives other outputs")
    except InputError as error:
        cause = str(error).partition("\n")[0].removesuffix(" Export it again.").rstrip(".")
        raise InputError(
            f"In ONNX, the network does not do as in torch ({cause}). {PLAIN}"
        ) from None
    return policy
