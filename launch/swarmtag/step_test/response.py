"""Turns the record of a test into the figures that a scenario's `[spread]` speaks of."""

import math
from collections.abc import Iterable

import msgspec
import numpy as np

from swarmtag.step_test.script import PERIOD, STEPPING, Script
from swarmtag_core import columns as col
from swarmtag_core.frames import wrap_angle
from swarmtag_core.game.scenario import GRAVITY, Scenario, Spread
from swarmtag_sim.physics.jsbsim_dynamics import STEP as JSBSIM_STEP

LAGS = np.arange(0.001, 2.5, 0.001)  # s, those that are tried
SETTLED = 2.0  # s at the end, over which drift is taken


class Response(msgspec.Struct, frozen=True):
    rate_lag: list[float]  # s, of roll, pitch and yaw: the first-order lag that fits best
    misfit: float  # of the worst axis: what that lag leaves unexplained, as a share of the turning
    thrust_bias: float  # share above the command
    position_error: float  # m, root mean square on each axis, beyond what `[navigation]` explains
    velocity_error: float  # m/s
    angle_error: float  # rad
    latency: float  # s by which the attitude that the agent decides on trails the truth

    def lag_factors(self, scenario: Scenario) -> list[float]:
        """Those that training must draw to meet these lags. JSBSim adds a step of its own."""
        return [
            min(lag * gain, max((lag - JSBSIM_STEP) * gain, 1.0))
            for lag, gain in zip(self.rate_lag, scenario.airframe.rate_gain, strict=True)
        ]


class Braking(msgspec.Struct, frozen=True):
    """What a vehicle does in the `ABANDONED` s after its agent's last word."""

    speed: float  # m/s, at first
    distance: float  # m, the furthest that it goes
    drift: float  # m/s, at the end
    height_change: float  # m, the most


class Measurements(msgspec.Struct, frozen=True):
    """Of a whole flight on an autopilot."""

    response: Response
    version: str
    open_ports: list[str]
    armed_after: float  # simulated s from the agent's start
    on_ground_truth: bool | None  # in place of an estimate; None if it has no such setting
    stop: Braking


def measure_stop(states: np.ndarray) -> Braking:
    speeds = np.linalg.norm(states[:, col.VELOCITY], axis=1)
    moves = states[:, col.POSITION] - states[0, col.POSITION]
    return Braking(
        float(speeds[0]),
        float(np.linalg.norm(moves[:, : col.DOWN], axis=1).max()),
        float(speeds[-round(SETTLED / PERIOD) :].max()),
        float(abs(moves[:, col.DOWN]).max()),
    )


def measure(script: Script, scenario: Scenario, trained_bias: float) -> Response:
    commands, truth = np.array(script.commands), np.array(script.truth)
    # One axis turns at a time from level, so a change of its Euler angle is its rate's integral.
    turns = wrap_angle(np.diff(truth[:, col.ATTITUDE], axis=0))
    fits = [_fit_lag(commands[STEPPING, axis], turns[STEPPING, axis]) for axis in range(3)]
    errors = np.array(script.estimates) - truth[:-1]
    errors[:, col.ATTITUDE] = wrap_angle(errors[:, col.ATTITUDE])
    rates, trailing = truth[STEPPING, col.RATES], -errors[STEPPING, col.ATTITUDE]
    rates -= rates.mean(axis=0)  # so that a constant error is not taken for a delay
    return Response(
        rate_lag=[lag for lag, _ in fits],
        misfit=max(misfit for _, misfit in fits),
        thrust_bias=thrust_bias(script, scenario) - trained_bias,
        position_error=_rms(errors[:, col.POSITION]),
        velocity_error=_rms(errors[:, col.VELOCITY]),
        angle_error=_rms(errors[:, col.ATTITUDE]),
        latency=float((rates * trailing).sum() / (rates**2).sum()),
    )


def cover(scenario: Scenario, responses: Iterable[Response]) -> Spread:
    """The scenario's spread, widened just enough to hold these."""
    spread = scenario.spread
    for response in responses:
        factors = response.lag_factors(scenario)
        least = max(-_round_up(-min(factors), 2), 0.01)
        spread = Spread(
            (min(spread.rate_lag[0], least), max(spread.rate_lag[1], _round_up(max(factors), 2))),
            max(spread.thrust_error, min(_round_up(abs(response.thrust_bias), 3), 0.5)),
            max(spread.position_noise, _round_up(response.position_error, 2)),
            max(spread.velocity_noise, _round_up(response.velocity_error, 2)),
            max(spread.angle_noise, _round_up(response.angle_error, 3)),
        )
    return spread


def _fit_lag(commands: np.ndarray, turns: np.ndarray) -> tuple[float, float]:
    decay, rates, squares = np.exp(-PERIOD / LAGS), np.zeros_like(LAGS), np.zeros_like(LAGS)
    for command, turn in zip(commands, turns, strict=True):
        squares += (command * PERIOD + (rates - command) * LAGS * (1 - decay) - turn) ** 2
        rates = command + (rates - command) * decay
    best = squares.argmin()
    return round(float(LAGS[best]), 3), math.sqrt(squares[best] / (commands**2).sum()) / PERIOD


def thrust_bias(script: Script, scenario: Scenario) -> float:
    """The lift that Eq. 1 needs to explain the vertical motion, over the lift that was asked."""
    commands, truth = np.array(script.commands), np.array(script.truth)
    airframe, middle = scenario.airframe, (truth[1:] + truth[:-1]) / 2
    air = middle[:, col.VELOCITY] - (scenario.wind.north, scenario.wind.east, 0.0)
    drag = airframe.drag / airframe.mass * np.linalg.norm(air, axis=1) * air[:, col.DOWN]
    lift = GRAVITY - drag - np.diff(truth[:, col.V_DOWN]) / PERIOD
    upright = np.cos(middle[:, col.ROLL]) * np.cos(middle[:, col.PITCH])
    return float(lift.sum() / (GRAVITY * commands[:, col.THRUST] * upright).sum() - 1)


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt((errors**2).mean()))


def _round_up(value: float, digits: int) -> float:
    return math.ceil(round(value * 10**digits, 6)) / 10**digits
