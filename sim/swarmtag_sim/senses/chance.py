"""Random numbers that are a function of what they are for, and so need no generator.

A step may be sensed any number of times, alone or in a batch, and always gives the same.
"""

import math

import numba
import numpy as np

STREAM = 6  # among an episode's other draws
MISS, NOISE, RADIO_LOSS = range(3)

type Index = int | np.integer


def episode_key(seed: int, episode: int) -> np.uint64:
    return np.random.SeedSequence([seed, episode, STREAM]).generate_state(1, np.uint64)[0]


@numba.njit(cache=True)
def uniform(key: np.uint64, purpose: int, step: int, vehicle: Index, item: Index) -> float:
    """Above 0 and below 1: the output of SplitMix64 at a place that the arguments spell."""
    place = ((purpose << 20 | np.int64(step)) << 16 | vehicle) << 16 | item
    x = key + np.uint64(place) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (((x ^ x >> np.uint64(31)) >> np.uint64(12)) + 0.5) / 2**52


@numba.njit(cache=True)
def normal(key: np.uint64, purpose: int, step: int, vehicle: Index, item: Index) -> float:
    length = math.sqrt(-2 * math.log(uniform(key, purpose, step, vehicle, 2 * item)))
    return length * math.cos(math.tau * uniform(key, purpose, step, vehicle, 2 * item + 1))
