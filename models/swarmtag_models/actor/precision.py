"""Precision that training gives up for speed.

Hidden layers train in bfloat16 on a CPU that has it, where they cost a third as much.
Weights, features and output layers stay in float32, and so does all of a model file.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

HAS_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
# A kernel is compiled for each count of rows, so counts are rounded up to a multiple of this.
# Fewer rows than this gain nothing.
ROW_BLOCK = 256


class HiddenLayers(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        if not (HAS_BFLOAT16 and self.training and x.is_cpu and x[..., 0].numel() >= ROW_BLOCK):
            return super().forward(x)
        rows = x.flatten(0, -2).bfloat16()
        padded = torch.cat([rows, rows.new_zeros(-len(rows) % ROW_BLOCK, rows.shape[1])])
        with torch.autocast("cpu", torch.bfloat16):
            return super().forward(padded)[: len(rows)].float().unflatten(0, x.shape[:-1])


@contextmanager
def without_denormals() -> Iterator[None]:
    """Adam's moments for idle units decay into these slow numbers. The setting is the whole
    thread's, and PX4's integer parameters travel as such numbers, so it must not stay on."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
