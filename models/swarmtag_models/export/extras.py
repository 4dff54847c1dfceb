"""The optional inputs of a module that is being exported."""

import inspect
from collections.abc import Container, Sequence
from typing import Any

import numpy as np
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.observation import EXTRAS, extra_shapes
from swarmtag_core.game.scenario import Senses

SLOTS = 3  # in an example; the last is empty


def wanted_extras(module: nn.Module) -> Sequence[str]:
    """Those that its `extras` names, or else those among the arguments of its `forward`."""
    arguments = inspect.signature(module.forward).parameters
    names = getattr(module, "extras", [name for name in EXTRAS if name in arguments])
    for name in names:
        if name not in EXTRAS:
            raise InputError(f"There is no optional input '{name}'. {suggest(str(name), EXTRAS)}")
    if "messages" in names and not message_size(module):
        raise InputError(
            "A network that takes `messages` needs a `message_size`, and returns its message last."
        )
    return names


def message_size(module: nn.Module) -> int:
    return getattr(module, "message_size", 0)


def output_names(module: nn.Module, inputs: Container[str]) -> list[str]:
    optional = {"next_memory": "memory" in inputs, "message": message_size(module)}
    return ["command", *(name for name, given in optional.items() if given)]


def trained_slots(module: nn.Module, senses: Senses) -> dict[str, int]:
    wanted = wanted_extras(module)
    return {name: slots for name, (slots, _) in extra_shapes(senses).items() if name in wanted}


def example_extras(
    module: nn.Module, own: np.ndarray, rng: np.random.Generator
) -> dict[str, list[list[float]]]:
    """Made up, for a vehicle in the state `own`."""
    markers = rng.uniform(-1, 1, (SLOTS, col.MARKER_SIZE))
    markers[:, col.POSITION] = own[col.POSITION] + 30 * markers[:, col.POSITION]
    markers[:, col.MARKER_RADIUS] = 10
    markers[:, col.MARKER_KIND] = rng.integers(3, size=SLOTS)
    markers[:, col.MARKER_TEAM] = rng.integers(-1, 2, SLOTS)
    pillars = rng.uniform(5, 15, (SLOTS, col.PILLAR_SIZE))
    pillars[:, : col.DOWN] = own[: col.DOWN] + rng.uniform(-60, 60, (SLOTS, 2))
    messages = rng.uniform(-0.5, 0.5, (SLOTS, message_size(module) + 1))
    extras = {"markers": markers, "pillars": pillars, "messages": messages}
    for slots in extras.values():
        slots[:, col.PRESENT], slots[-1] = 1, 0
    return {name: extras[name].round(2).tolist() for name in wanted_extras(module)}


def call(module: nn.Module, inputs: dict[str, Tensor]) -> Any:
    """The optional inputs go by name, and the rest in order."""
    extras = {name: tensor for name, tensor in inputs.items() if name in EXTRAS}
    return module(*(tensor for name, tensor in inputs.items() if name not in extras), **extras)


class InOrder(nn.Module):
    """Takes every input by position, as the exporter gives them."""

    def __init__(self, module: nn.Module, names: Sequence[str]) -> None:
        super().__init__()
        self.module, self.names = module, names

    def forward(self, inputs: Sequence[Tensor]) -> Any:
        return call(self.module, dict(zip(self.names, inputs, strict=True)))
