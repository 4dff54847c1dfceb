"""Adam and Muon, on gradients summed over all workers, so that every copy takes the same step."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from swarmtag_models.learning.peers import Peers

MOMENTUM = 0.9
# Five rounds of this odd polynomial take each singular value near to one (Jordan et al., 2024).
NEWTON_SCHULZ, ROUNDS = (3.4445, -4.775, 2.0315), 5
STATE = ("exp_avg", "exp_avg_sq", "step")  # of each parameter


class SharedAdam:
    """Each group of parameters is clipped on its own, so a critic's error cannot slow an actor.

    The matrices among `muon` take Muon's step: their momentum, orthogonalised.
    torch's optimiser classes take seconds to import its compiler, and its Muon works in bfloat16,
    which most CPUs only emulate.
    """

    def __init__(
        self, groups: Iterable[Iterable[nn.Parameter]], peers: Peers, muon: Iterable[Tensor] = ()
    ) -> None:
        lists = [list(group) for group in groups]
        self._parameters: list[Tensor] = [parameter for group in lists for parameter in group]
        matrices = {parameter for parameter in muon if parameter.ndim == 2}
        self._by_muon = [parameter in matrices for parameter in self._parameters]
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

    def step(
        self, loss: Tensor, learning_rate: float, max_norm: float, muon_rate: float = 0.0
    ) -> None:
        self._gradient.zero_()
        loss.backward()
        if self._peers.count > 1:
            self._gradient.copy_(torch.from_numpy(self._peers.total(self._gradient.cpu().numpy())))
        for gradient in self._groups:
            gradient *= max_norm / gradient.norm().clamp(min=max_norm)
        rest = []
        with torch.no_grad():
            for parameter, gradient, state, by_muon in zip(
                self._parameters, self._gradients, self._state, self._by_muon, strict=True
            ):
                if by_muon:
                    state["step"] += 1
                    momentum = state["exp_avg"].lerp_(gradient, 1 - MOMENTUM)
                    parameter.sub_(orthogonalised(momentum), alpha=muon_rate)
                else:
                    rest.append((parameter, gradient, *(state[name] for name in STATE)))
            parameters, gradients, means, squares, steps = map(list, zip(*rest, strict=True))
            adam(
                parameters, gradients, means, squares, [], steps, fused=True,
                lr=learning_rate, beta1=MOMENTUM, beta2=0.999, eps=1e-5,
                weight_decay=0.0, amsgrad=False, maximize=False,
            )  # fmt: skip

    def state_dict(self) -> dict[str, Any]:
        """Laid out like that of `torch.optim.Adam`."""
        return {"state": {index: state for index, state in enumerate(self._state) if state["step"]}}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for index, stored in state["state"].items():
            for name, tensor in self._state[index].items():
                tensor.copy_(stored[name])


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and singular values near one."""
    if matrix.shape[0] > matrix.shape[1]:  # the Gram matrix is the smaller of the two
        return orthogonalised(matrix.T).T
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(ROUNDS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix
