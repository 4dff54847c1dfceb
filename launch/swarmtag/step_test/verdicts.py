"""Judges what the test found, line by line."""

from pathlib import Path

from swarmtag.step_test.response import Measurements
from swarmtag.step_test.script import ABANDONED
from swarmtag_core.findings import Finding
from swarmtag_core.game.scenario import Airframe, Scenario

WORST_MISFIT = 0.35
AT_REST, AT_HEIGHT = 0.5, 2.0  # m/s and m
BALLOONING = 5.0  # m, for a file: its propellers gain thrust as it brakes
DEVIATIONS = 2  # of the spread's noise, within which an estimator's error is familiar to a policy
RETRAIN = "Policies are not trained for that: `swarmtag compare` gives a [spread] that covers it."


def judge(measured: Measurements, scenario: Scenario) -> list[Finding]:
    response, stop, spread = measured.response, measured.stop, scenario.spread
    least, most = spread.rate_lag
    errors = (response.position_error, response.velocity_error, response.angle_error)
    noises = (spread.position_noise, spread.velocity_noise, spread.angle_noise)
    airframe = scenario.airframe
    flown = "took its parameters, armed, flew, obeyed a restarted agent and landed"
    return [
        *([_describe(airframe)] if airframe.file else []),
        Finding("flight", True, f"{measured.version or 'it'} {flown}", ""),
        Finding(
            "ports",
            not measured.open_ports,
            f"open to other machines: {', '.join(measured.open_ports) or 'none'}",
            "Leave out --open-ports, or keep them behind a firewall.",
        ),
        Finding(
            "rate lag",
            all(least <= factor <= most for factor in response.lag_factors(scenario)),
            f"{milliseconds(response.rate_lag)} ms in roll, pitch and yaw, where the airframe has "
            + milliseconds([1 / gain for gain in airframe.rate_gain]),
            f"Check the rate gains among any --parameter. {RETRAIN}",
        ),
        Finding(
            "rate shape",
            response.misfit <= WORST_MISFIT,
            f"{response.misfit:.0%} of the turning is not explained by a plain lag",
            "The rate loop rings or saturates. Lower airframe.rate_gain, or the motors' lag.",
        ),
        Finding(
            "thrust",
            abs(response.thrust_bias) <= max(spread.thrust_error, 0.01),
            f"{response.thrust_bias:+.1%} of the command",
            f"Check the motor parameters among any --parameter. {RETRAIN}",
        ),
        *([] if measured.on_ground_truth is None else [_judge_source(measured.on_ground_truth)]),
        Finding(
            "estimator",
            all(error <= DEVIATIONS * noise for error, noise in zip(errors, noises, strict=True)),
            "errors of {:.2f} m, {:.2f} m/s and {:.3f} rad".format(*errors)
            + (" beyond those of [navigation]" if scenario.navigation else "")
            + f"; {milliseconds([response.latency])} ms behind",
            RETRAIN,
        ),
        Finding(
            "lost agent",
            stop.drift <= AT_REST
            and stop.height_change <= (BALLOONING if airframe.file else AT_HEIGHT),
            f"from {stop.speed:.1f} m/s it goes {stop.distance:.0f} m, and drifts at "
            f"{stop.drift:.1f} m/s after {ABANDONED:g} s; its height changes by "
            f"{stop.height_change:.1f} m",
            "Check the failsafe parameters among any --parameter.",
        ),
    ]


def _describe(airframe: Airframe) -> Finding:
    found = (
        f"{Path(airframe.file).name} has {airframe.mass:g} kg, hovers on "
        f"{airframe.hover_throttle:.0%} of its thrust, and its motors lag by "
        f"{milliseconds([airframe.motor_lag])} ms"
    )
    return Finding("file", True, found, "")


def _judge_source(is_truth: bool) -> Finding:
    found = f"it flies on {'ground truth' if is_truth else 'its own estimate'}"
    return Finding("EKF type", not is_truth, found, "Leave AHRS_EKF_TYPE out of --parameter.")


def milliseconds(seconds: list[float]) -> str:
    return ", ".join(str(round(value * 1000)) for value in seconds)
