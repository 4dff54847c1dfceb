"""Gusts, which are alike on every platform, and the draw that they and turbulence come from."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from swarmtag_core.game.scenario import Wind

GUST_STEP = 0.1  # s between the rows of a series of gusts
GUST_VEER = math.pi / 4  # either way from the steady wind
GUSTS, TURBULENCE, NAVIGATION = 3, 4, 5  # streams of chance; the spread and faults have 1 and 2


class Draw(NamedTuple):
    """All that a vehicle's weather and sensor errors depend on."""

    seed: int
    episode: int
    vehicle: int  # its index in arrays of vehicles

    def generator(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.episode, stream, self.vehicle])


FIRST_DRAW = Draw(0, 0, 0)


@lru_cache(maxsize=1)  # the vehicles of an arena ask in turn
def draw_gusts(wind: Wind, duration: float, seed: int, episode: int) -> np.ndarray:
    """[rows, 2]: what gusts add to the wind, north and east, all over the arena.

    Each `gust_interval` has one, of the 1 - cos shape. After the last row the series begins again.
    """
    count = math.ceil(duration / wind.gust_interval)
    start, strength, veer = Draw(seed, episode, 0).generator(GUSTS).random((count, 3)).T
    widest = GUST_VEER if wind.north or wind.east else math.pi
    heading = math.atan2(wind.east, wind.north) + (2 * veer - 1) * widest
    peaks = wind.gust * (1 + strength) / 2 * np.array([np.cos(heading), np.sin(heading)])

    times = (np.arange(round(count * wind.gust_interval / GUST_STEP)) + 0.5) * GUST_STEP
    gust = np.minimum(times // wind.gust_interval, count - 1).astype(int)
    began = gust * wind.gust_interval + start[gust] * (wind.gust_interval - wind.gust_duration)
    phase = np.clip((times - began) / wind.gust_duration, 0, 1)
    return (peaks[:, gust] * (1 - np.cos(math.tau * phase)) / 2).T
