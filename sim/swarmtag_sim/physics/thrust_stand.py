"""A thrust stand, which holds a user's aircraft still and measures its rotors and its drag.

It runs in a process of its own, because JSBSim prints what is wrong with a file, and may abort.
"""

import math
import subprocess
import sys
from typing import Any

import msgspec
import numpy as np

from swarmtag_core.errors import InputError, printable
from swarmtag_core.frames import FOOT
from swarmtag_core.game.scenario import GRAVITY
from swarmtag_sim.physics.aircraft import POUND_FORCE, SLUG, load, whole_aircraft

STEP = 0.01  # s, the longest at which such an aircraft flies
THROTTLES = np.linspace(0, 1, 26)
SETTLING = 150  # steps
AIRSPEED = 10.0  # m/s, at which drag is taken
MAX_SIDE_FORCE = 0.05  # of the lift
PATIENCE = 60  # s
AXES = ("lift", "roll", "pitch", "yaw")


class Measurement(msgspec.Struct, frozen=True):
    figures: dict[str, Any]  # of `Airframe`: the X quadrotor that is most like it
    curves: list[list[tuple[float, float]]]  # for each engine: pounds of thrust, and the throttle
    mixer: list[list[float]]  # [engines, AXES]: pounds of thrust per pound or foot-pound
    centre: tuple[float, float, float]  # of gravity: m, in JSBSim's structural frame


def measure(body: str) -> Measurement:
    """`body` is from `read_aircraft`. Raises `InputError` with the cause if it does not fit."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=body.encode(),
            capture_output=True,
            timeout=PATIENCE,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"JSBSim did not get through it in {PATIENCE} s.") from None
    said, _, answer = done.stdout.partition(b"\0")
    if words := (said + done.stderr).decode(errors="replace").split():
        raise InputError(f"JSBSim says: {printable(' '.join(words)[:500])}")
    if done.returncode:
        raise InputError(f"JSBSim crashed on it, with status {done.returncode}.")
    found = msgspec.json.decode(answer, type=Measurement | str)
    if isinstance(found, str):
        raise InputError(found)
    return found


class ThrustStand:
    def __init__(self, body: str) -> None:
        (self._fdm,) = load(whole_aircraft(body), 1, STEP, powered=True)
        self._fdm["ic/h-agl-ft"] = 60 / FOOT  # out of ground effect
        self._fdm["simulation/models/FGPropagate/enabled"] = 0
        self._count = self._fdm.get_propulsion().get_num_engines()

    def measure(self) -> Measurement:
        fdm = self._fdm
        self._stop()
        mass = fdm["inertia/mass-slugs"] * SLUG
        inertia = [fdm[f"inertia/i{a}{a}-slugs_ft2"] * SLUG * FOOT**2 for a in "xyz"]
        if not min(mass, *inertia) > 0:
            raise InputError("its <mass_balance> needs <emptywt>, <ixx>, <iyy> and <izz> above 0.")
        x, y, z = (fdm[f"inertia/cg-{axis}-in"] * FOOT / 12 for axis in "xyz")
        weight, thrusts = mass * GRAVITY / POUND_FORCE, self._sweep()
        effects = np.array([self._effect(engine) for engine in range(self._count)]).T
        mixer = _mixer(effects)
        lift = (thrusts[-1] / mixer[:, 0]).min()
        if lift <= weight:
            raise InputError(f"its rotors lift only {lift / weight:.2f} times its weight.")
        _, roll, pitch, yaw = np.abs(effects[2:]) @ mixer[:, 0] * FOOT  # mean levers, m
        curves = [_rising(thrust) for thrust in thrusts.T]
        figures = {
            "mass": mass,
            "inertia": inertia,
            "arm": (roll + pitch) / math.sqrt(2),
            "rotor_thrust": lift * POUND_FORCE / 4,
            "rotor_torque_ratio": yaw,
            "motor_lag": self._lag(curves, weight * mixer[:, 0]),
            "drag": self._drag(),
        }
        rounded = {name: _rounded(value) for name, value in figures.items()}
        return Measurement(rounded, curves, mixer.tolist(), (x, y, z))

    def _stop(self) -> None:
        self._fdm.reset_to_initial_conditions(0)

    def _run(self, throttles: Any, steps: int = SETTLING) -> np.ndarray:
        """Each engine's pounds of thrust at the end."""
        fdm = self._fdm
        for engine, throttle in enumerate(np.broadcast_to(throttles, self._count)):
            fdm[f"fcs/throttle-cmd-norm[{engine}]"] = throttle
        for _ in range(steps):
            fdm.run()
        return np.array([fdm[f"propulsion/engine[{i}]/thrust-lbs"] for i in range(self._count)])

    def _sweep(self) -> np.ndarray:
        """[THROTTLES, engines]."""
        thrusts = np.array([self._run(throttle) for throttle in THROTTLES])
        for engine, (full, next_step) in enumerate(zip(thrusts[-1], self._run(1, 1), strict=True)):
            if abs(full) < 1e-6:
                raise InputError(
                    f"engine {engine} gives no thrust at full throttle. It must be electric."
                )
            if not abs(next_step - full) < 1e-3 * full:
                raise InputError(
                    f"engine {engine}'s thrust does not settle in steps of {STEP} s. Check its "
                    "propeller's <ixx>, and the units."
                )
        return thrusts

    def _effect(self, engine: int) -> np.ndarray:
        """The forces forward and right, then AXES, for each pound of this engine's thrust."""
        self._stop()
        thrust = self._run(0.6 * np.eye(self._count)[engine])[engine]
        x, y, z = (self._fdm[f"forces/fb{axis}-prop-lbs"] for axis in "xyz")
        if not -z > thrust / 2:
            raise InputError(
                f"engine {engine} does not push upwards. Give its thruster an <orient> with a "
                "<pitch> of 90 degrees."
            )
        return np.array([x, y, -z, *(self._fdm[f"moments/{a}-prop-lbsft"] for a in "lmn")]) / thrust

    def _lag(self, curves: list[list[tuple[float, float]]], hover: np.ndarray) -> float:
        """The mean of a step up and a step down: the area between each and its response."""
        self._stop()
        levels = [
            [np.interp(thrust, *np.transpose(c)) for thrust, c in zip(pull, curves, strict=True)]
            for pull in (0.9 * hover, 1.1 * hover)
        ]
        start, lags = self._run(levels[0]).sum(), []
        for level in reversed(levels):
            lift = np.array([self._run(level, 1).sum() for _ in range(SETTLING)])
            lags.append(((lift[-1] - lift) / (lift[-1] - start)).sum() * STEP - STEP / 2)
            start = lift[-1]
        return max(float(np.mean(lags)), STEP)

    def _drag(self) -> float:
        self._stop()
        self._fdm["atmosphere/wind-north-fps"] = -AIRSPEED / FOOT
        self._run(0, 2)
        pounds = self._fdm["forces/fbx-aero-lbs"] + self._fdm["forces/fbx-external-lbs"]
        return max(0.0, -pounds * POUND_FORCE / AIRSPEED**2)


def _mixer(effects: np.ndarray) -> np.ndarray:
    """Shares AXES out among the engines, given [6, engines] from `ThrustStand._effect`."""
    if np.abs(effects[5]).max() < 1e-4 or not effects[5].min() < 0 < effects[5].max():
        raise InputError(
            "its rotors cannot turn it in yaw both ways. Give half of its propellers a <sense> of "
            "1, and half -1."
        )
    for rows, axis in enumerate(AXES[1:], 2):
        if np.linalg.matrix_rank(effects[2 : 2 + rows], tol=1e-4) < rows:
            raise InputError(
                f"its rotors cannot turn it in {axis} alone. Check each thruster's <location> "
                "and <sense>."
            )
    mixer = np.linalg.pinv(effects[2:])
    if mixer[:, 0].min() <= 0:
        raise InputError(
            "it cannot hover on all its rotors. Check that they surround the centre of gravity."
        )
    if (side := math.hypot(*effects[:2] @ mixer[:, 0])) > MAX_SIDE_FORCE:
        raise InputError(
            f"its rotors push it sideways with {side:.0%} of their lift. Check each thruster's "
            "<orient>."
        )
    return mixer


def _rising(thrusts: np.ndarray) -> list[tuple[float, float]]:
    """The points of a sweep from which a thrust's throttle can be read."""
    points = [(0.0, 0.0)]
    for thrust, throttle in zip(thrusts.tolist(), THROTTLES.tolist(), strict=True):
        if thrust > points[-1][0] + 1e-6:
            points.append((thrust, throttle))
    return points


def _rounded(value: Any) -> Any:
    return [_rounded(each) for each in value] if isinstance(value, list) else float(f"{value:.4g}")


if __name__ == "__main__":
    result: Measurement | str
    try:
        result = ThrustStand(sys.stdin.buffer.read().decode()).measure()
    except InputError as error:
        result = str(error)
    except Exception as error:
        result = f"JSBSim says: {error}"
    sys.stdout.buffer.write(b"\0" + msgspec.json.encode(result))
