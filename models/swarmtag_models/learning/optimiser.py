"""Adam, on gradients summed over all workers, so that every copy takes the same step."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from swarmtag_models.learning.peers import Peers

STATE = ("exp_avg", "exp_avg_sq", "step")  # of each parameter


class SharedAdam:
    """Each group of parameters is clipped on its own, so a critic's error cannot slow an actor.

    It calls torch's function and not its class, which takes seconds to import torch's compiler.
    """

    def __init__(self, groups: Iterable[Iterable[nn.Parameter]], peers: Peers) -> None:
        lists = [list(group) for group in groups]
        self._parameters: list[Tensor] = [parameter for group in lists for parameter in group]
        self._peers = peers
        # Every gradient is a view of one array, which is sent and clipped whole.
        sizes = [parameter.numel() for parameter in self._parameters]
        self._gradient = self._parameters[0].new_zeros(sum(sizes))
        parts = zip(self._parameters, self._gradient.split(sizes), strict=True)
        self._gradients = [part.view_as(parameter) for parameter, part in parts]
        for parameter, gradient in zip(self._parameters, self._gradients, strict=True):
            parameter.grad = gradient
        self._groups = self._gradient.split([sum(p.numel() for p in group) for group in lists])
        self._state = [
            {name: p.new_zeros(() if name == "step" else p.shape) for name in STATE}
            for p in self._parameters
        ]

    def step(self, loss: Tensor, learning_rate: float, max_norm: float) -> None:
        self._gradient.zero_()
        loss.backward()
        if self._peers.count > 1:
            self._gradient.copy_(torch.from_numpy(self._peers.total(self._gradient.cpu().numpy())))
        for gradient in self._groups:
            gradient *= max_norm / gradient.norm().clamp(min=max_norm)
        means, squares, steps = ([state[name] for state in self._state] for name in STATE)
        with torch.no_grad():
            adam(
                self._parameters, self._gradients, means, squares, [], steps, fused=True,
                lr=learning_rate, beta1=0.9, beta2=0.999, eps=1e-5,
                weight_decay=0.0, amsgrad=False, maximize=False,
            )  # fmt: skip

    def state_dict(self) -> dict[str, Any]:
        """Laid out like that of `torch.optim.Adam`."""
        return {"state": {index: state for index, state in enumerate(self._state) if state["step"]}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for index, stored in state["state"].items():
            for name, tensor in self._state[index].items():
                tensor.copy_(stored[name])
