"""Gusts for Eq. 1, and turbulence with the spectrum of JSBSim's but with other draws."""

import math
from collections.abc import Sequence

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import FOOT
from swarmtag_core.game.scenario import Scenario
from swarmtag_sim.physics.weather import GUST_STEP, TURBULENCE, Draw, draw_gusts


class EquationWeather:
    def __init__(self, scenario: Scenario, count: int, period: float) -> None:
        self._wind, self._duration, self._period = scenario.wind, scenario.clock.duration, period
        steps = np.arange(math.ceil(self._duration / period))
        self._gust_rows = (steps * period / GUST_STEP + 1e-6).astype(int)
        self._gusts = np.zeros((count, len(steps), 2), np.float32)
        self._noise = np.zeros((count, len(steps), 3), np.float32)
        self._steps = np.zeros(count, np.int64)
        self._eddies = np.zeros((count, 3))  # m/s along the steady wind, across it, and down

    def restart(self, vehicles: np.ndarray, draws: Sequence[Draw]) -> None:
        self._steps[vehicles] = self._eddies[vehicles] = 0
        for vehicle, draw in zip(vehicles, draws, strict=False):
            gusts = draw_gusts(self._wind, self._duration, draw.seed, draw.episode)
            self._gusts[vehicle] = gusts.take(self._gust_rows, axis=0, mode="wrap")
            draw.generator(TURBULENCE).standard_normal(dtype=np.float32, out=self._noise[vehicle])

    def stir(self, winds: np.ndarray, states: np.ndarray, flying: np.ndarray) -> np.ndarray:
        """`winds`, [count, 3], with the gusts and turbulence of the next period."""
        wind, stirred = self._wind, winds.copy()
        _stir(
            stirred, states, flying, self._steps, self._gusts, self._noise, self._eddies,
            wind.turbulence, math.atan2(wind.east, wind.north), self._period,
        )  # fmt: skip
        return stirred


@numba.njit(cache=True)
def _stir(
    winds: np.ndarray,
    states: np.ndarray,
    flying: np.ndarray,
    steps: np.ndarray,
    gusts: np.ndarray,
    noise: np.ndarray,
    eddies: np.ndarray,
    vertical: float,
    heading: float,
    period: float,
) -> None:
    """Dryden's model below 1,000 ft (MIL-F-8785C), as the first-order filters of MIL-STD-1797A."""
    cos, sin = math.cos(heading), math.sin(heading)
    for i in np.flatnonzero(flying):
        wind, state, eddy, row = winds[i], states[i], eddies[i], steps[i] % noise.shape[1]
        steps[i] += 1
        wind[0] += gusts[i, row, 0] + cos * eddy[0] + sin * eddy[1]  # turned as JSBSim turns them
        wind[1] += gusts[i, row, 1] - sin * eddy[0] + cos * eddy[1]
        wind[2] += eddy[2]
        flown = period * math.sqrt(
            (state[col.V_NORTH] - wind[0]) ** 2
            + (state[col.V_EAST] - wind[1]) ** 2
            + (state[col.V_DOWN] - wind[2]) ** 2
        )
        height = min(max(-state[col.DOWN], 10 * FOOT), 1000 * FOOT)
        ratio = (0.177 + 0.000823 * height / FOOT) ** 0.4  # of vertical to level intensity
        lengths = (height / ratio**3, height / ratio**3 / 2, height / 2)
        intensities = (vertical / ratio, vertical / ratio, vertical)
        for axis in range(3):
            kept = math.exp(-flown / lengths[axis])
            fresh = intensities[axis] * math.sqrt(1 - kept * kept) * noise[i, row, axis]
            eddy[axis] = kept * eddy[axis] + fresh
