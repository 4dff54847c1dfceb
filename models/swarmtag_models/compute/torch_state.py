"""torch's settings are the whole process's, so training restores those that it changes."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_turn = threading.RLock()  # runs in two threads must not draw from one stream


def mixed_seed(*numbers: int) -> int:
    """32 bits, which are all that torch's CPU generator keeps of a seed."""
    return int(np.random.SeedSequence(numbers).generate_state(1)[0])


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """With one thread: the networks are small, so processes scale and threads do not. Results
    would also round differently with each count of threads.
    """
    on_cpu = device.type == "cpu"
    with _turn, torch.random.fork_rng([] if on_cpu else [device]):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        (torch.default_generator if on_cpu else torch).manual_seed(seed)
        try:
            yield
        finally:
            torch.set_num_threads(threads)


@contextmanager
def without_denormals() -> Iterator[None]:
    """Adam's moments for idle units decay into these slow numbers. The setting is the whole
    thread's, and PX4's integer parameters travel as such numbers, so it must not stay on."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
