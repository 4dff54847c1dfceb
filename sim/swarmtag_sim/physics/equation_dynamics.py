"""The paper's Eq. 1, with drag, motor lag and the autopilot's rate lag added."""

import math
from collections.abc import Sequence

import numba
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import Vector
from swarmtag_core.game.scenario import GRAVITY, Airframe, Scenario
from swarmtag_sim.physics.equation_weather import EquationWeather
from swarmtag_sim.physics.stability import LONGEST_STEP, diverged, top_speed
from swarmtag_sim.physics.weather import Draw


class EquationDynamics:
    def __init__(self, scenario: Scenario, airframes: Sequence[Airframe], period: float) -> None:
        count = len(airframes)
        self.states = np.zeros((count, col.STATE_SIZE))
        self._airframes = airframes
        self._top_speed = max(top_speed(scenario, airframe) for airframe in set(airframes))
        self._drag = np.array([airframe.drag / airframe.mass for airframe in airframes])
        self._rate_gain = np.array([airframe.rate_gain for airframe in airframes])
        self._wind = np.full((count, 3), (scenario.wind.north, scenario.wind.east, 0), float)
        self._weather = (
            None if scenario.wind.is_steady else EquationWeather(scenario, count, period)
        )
        self._steps = math.ceil(period / LONGEST_STEP - 1e-9)
        self._step = period / self._steps
        self._thrust = np.ones(count)  # x weight, as the motors give it now
        self._thrust_factor = np.ones(count)
        self._lags = np.ones((count, col.COMMAND_SIZE))  # s
        self._lags[:, col.THRUST] = [airframe.motor_lag for airframe in airframes]
        self._decays = _decays(self._lags, self._step)

    def place(
        self,
        vehicles: np.ndarray,
        states: np.ndarray,
        lag_factor: np.ndarray | float = 1.0,
        thrust_factor: np.ndarray | float = 1.0,
        draws: Sequence[Draw] = (),
    ) -> None:
        self.states[vehicles] = states
        self._thrust[vehicles] = 1.0
        self._thrust_factor[vehicles] = thrust_factor
        self._lags[vehicles, : col.THRUST] = (
            np.reshape(lag_factor, (-1, 1)) / self._rate_gain[vehicles]
        )
        self._decays[vehicles] = _decays(self._lags[vehicles], self._step)
        if self._weather:
            self._weather.restart(vehicles, draws)

    def blow(self, wind: np.ndarray) -> None:
        self._wind[:, :2] = wind

    def advance(self, commands: np.ndarray, flying: np.ndarray) -> None:
        wind = self._weather.stir(self._wind, self.states, flying) if self._weather else self._wind
        lost = _advance(
            self.states, self._thrust, commands, flying, self._lags, self._decays,
            self._thrust_factor, self._drag, wind, self._step, self._steps, self._top_speed,
        )  # fmt: skip
        if lost != col.NOBODY:
            raise diverged(self._airframes[lost])


@numba.njit(cache=True)
def _decays(lags: np.ndarray, step: float) -> np.ndarray:
    """What is left of an error after one step."""
    return np.exp(-step / lags)


@numba.njit(cache=True)
def _advance(
    states: np.ndarray,
    thrusts: np.ndarray,
    commands: np.ndarray,
    flying: np.ndarray,
    lags: np.ndarray,
    decays: np.ndarray,
    thrust_factors: np.ndarray,
    drags: np.ndarray,
    winds: np.ndarray,
    step: float,
    steps: int,
    top_speed: float,
) -> int:
    """Returns the first vehicle that ends at `top_speed` or with NaN, or else NOBODY."""
    actual, mean = np.empty(col.COMMAND_SIZE), np.empty(col.COMMAND_SIZE)
    wanted, decay = np.empty(col.COMMAND_SIZE), np.empty(col.COMMAND_SIZE)
    for i in np.flatnonzero(flying):
        state, wind = states[i], (winds[i, 0], winds[i, 1], winds[i, 2])
        for axis in range(col.COMMAND_SIZE):
            actual[axis] = thrusts[i] if axis == col.THRUST else state[col.ROLL_RATE + axis]
            wanted[axis], decay[axis] = commands[i, axis], decays[i, axis]
        wanted[col.THRUST] *= thrust_factors[i]
        for _ in range(steps):
            # Each first-order lag is solved exactly, and its mean over the step drives the body.
            for axis in range(col.COMMAND_SIZE):
                gap = actual[axis] - wanted[axis]
                mean[axis] = wanted[axis] + gap * (1 - decay[axis]) * lags[i, axis] / step
                actual[axis] = wanted[axis] + gap * decay[axis]
            _move(state, mean, drags[i], wind, step)
        for axis in range(col.THRUST):
            state[col.ROLL_RATE + axis] = actual[axis]
        thrusts[i] = actual[col.THRUST]
        state[col.YAW] = (state[col.YAW] + math.pi) % math.tau - math.pi
        speed = math.sqrt(state[col.V_NORTH] ** 2 + state[col.V_EAST] ** 2 + state[col.V_DOWN] ** 2)
        if not speed < top_speed:
            return int(i)
    return col.NOBODY


@numba.njit(cache=True, inline="always")
def _move(state: np.ndarray, drive: np.ndarray, drag: float, wind: Vector, step: float) -> None:
    """Eq. 1 over one step."""
    p, q, r = drive[col.COMMAND_ROLL], drive[col.COMMAND_PITCH], drive[col.COMMAND_YAW]
    sin_roll, cos_roll = math.sin(state[col.ROLL]), math.cos(state[col.ROLL])
    sin_pitch, cos_pitch = math.sin(state[col.PITCH]), math.cos(state[col.PITCH])
    sin_yaw, cos_yaw = math.sin(state[col.YAW]), math.cos(state[col.YAW])

    yawing = (q * sin_roll + r * cos_roll) / cos_pitch
    state[col.ROLL] += (p + yawing * sin_pitch) * step
    state[col.PITCH] += (q * cos_roll - r * sin_roll) * step
    state[col.YAW] += yawing * step

    lift = drive[col.THRUST] * GRAVITY
    air = (state[col.V_NORTH] - wind[0], state[col.V_EAST] - wind[1], state[col.V_DOWN] - wind[2])
    braking = drag * math.sqrt(air[0] ** 2 + air[1] ** 2 + air[2] ** 2)
    pull = (
        -lift * (cos_roll * sin_pitch * cos_yaw + sin_roll * sin_yaw),
        -lift * (cos_roll * sin_pitch * sin_yaw - sin_roll * cos_yaw),
        GRAVITY - lift * cos_roll * cos_pitch,
    )
    for axis in range(3):
        change = (pull[axis] - braking * air[axis]) * step
        state[col.NORTH + axis] += (state[col.V_NORTH + axis] + change / 2) * step
        state[col.V_NORTH + axis] += change
