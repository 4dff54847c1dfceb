"""A user's JSBSim multirotor, behind the same inputs as the aircraft that are made from figures.

A mixer turns those inputs into lift and moments, shares these out among its engines, and gives
each the throttle at which it made that thrust on the thrust stand.
"""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swarmtag_core.errors import InputError
from swarmtag_core.frames import FOOT
from swarmtag_core.game.scenario import Airframe
from swarmtag_sim.physics import thrust_stand
from swarmtag_sim.physics.aircraft import (
    POUND_FORCE,
    RATE_INPUTS,
    ROTOR_INPUTS,
    ROTORS,
    legs,
    rate_loop,
    whole_aircraft,
)
from swarmtag_sim.physics.aircraft_file import read_aircraft

TRIM_RATE = 5.0  # 1/s
MOST_TRIM = 0.3  # of the moment that the weight would have on a rotor's lever


class Multirotor(NamedTuple):
    body: str  # XML
    sha256: str
    measured: thrust_stand.Measurement

    def with_rate_loop(self, airframe: Airframe) -> str:
        """As `lumped_aircraft`."""
        demands = f"""<fcs_function name="demand/lift"> <function> <product>
          <value>{airframe.weight / POUND_FORCE}</value>
          <sum> <value>1</value> <p>command/extra-thrust</p> </sum>
        </product> </function> </fcs_function>"""
        levers = (airframe.arm, airframe.arm, airframe.rotor_torque_ratio)
        for axis, lever, loop in zip("lmn", levers, rate_loop(airframe), strict=True):
            most = MOST_TRIM * lever * airframe.weight / (POUND_FORCE * FOOT)
            demands += _trimmed(axis, loop, airframe.motor_lag, most)
        mixing = self._mix(
            [f"demand/{axis}" for axis in ("lift", *"lmn")], np.eye(len(thrust_stand.AXES))
        )
        controls = f'{RATE_INPUTS}<channel name="mixer">{demands}{mixing}</channel>'
        return whole_aircraft(self.body, controls)

    def with_four_signals(self, airframe: Airframe) -> str:
        """As `four_rotor_aircraft`: firmware takes it for the X quadrotor of its figures."""
        reach, torque = airframe.arm / np.sqrt(2) / FOOT, airframe.rotor_torque_ratio / FOOT
        effects = [
            (1, -right * reach, ahead * reach, spin * torque) for ahead, right, spin in ROTORS
        ]
        mixing = self._mix([f"command/rotor-{n}" for n in range(4)], np.transpose(effects))
        controls = f'{ROTOR_INPUTS}<channel name="mixer">{mixing}</channel>'
        return whole_aircraft(self.body, controls, legs(airframe, self.measured.centre))

    def _mix(self, inputs: Sequence[str], effects: np.ndarray) -> str:
        """`effects` is [AXES, inputs]."""
        xml = ""
        for engine, shares in enumerate((self.measured.mixer @ effects).tolist()):
            thrust = "".join(
                f"<product> <value>{share}</value> <p>{name}</p> </product>"
                for share, name in zip(shares, inputs, strict=True)
            )
            curve = "".join(
                f"{pounds} {throttle}\n" for pounds, throttle in self.measured.curves[engine]
            )
            xml += f"""
              <fcs_function name="mixer/thrust-{engine}">
                <function> <sum>{thrust}</sum> </function>
              </fcs_function>
              <fcs_function name="mixer/throttle-{engine}">
                <function> <table>
                  <independentVar>mixer/thrust-{engine}</independentVar>
                  <tableData>{curve}</tableData>
                </table> </function>
                <output>fcs/throttle-pos-norm[{engine}]</output>
              </fcs_function>"""
        return xml


def _trimmed(axis: str, loop: str, motor_lag: float, most: float) -> str:
    """The loop's moment, less the moment that nobody asked for: an autopilot's integrator.

    Without it, drag or airflow that acts a centimetre off the centre of gravity would overpower it.
    """
    return f"""
      <lag_filter name="trim/expected-{axis}">
        <input>demand/{axis}</input> <c1>{1 / motor_lag}</c1>
      </lag_filter>
      <summer name="trim/unasked-{axis}">
        <input>moments/{axis}-total-lbsft</input> <input>-trim/expected-{axis}</input>
        <clipto> <min>{-most}</min> <max>{most}</max> </clipto>
      </summer>
      <lag_filter name="trim/{axis}">
        <input>trim/unasked-{axis}</input> <c1>{TRIM_RATE}</c1>
      </lag_filter>
      <fcs_function name="demand/{axis}">
        <function> <difference> {loop} <p>trim/{axis}</p> </difference> </function>
      </fcs_function>"""


def open_multirotor(airframe: Airframe) -> Multirotor:
    body = read_aircraft(Path(airframe.file))
    sha256 = hashlib.sha256(body.encode()).hexdigest()
    if airframe.sha256 not in ("", sha256):
        raise InputError(
            f"{airframe.file} has changed since this scenario's figures were measured on it. Put "
            "it back, or name it in a scenario without sha256 and those figures."
        )
    try:
        return Multirotor(body, sha256, _measure(body))
    except InputError as error:
        raise InputError(f"{airframe.file}: {error}") from None


_measure = lru_cache(maxsize=8)(thrust_stand.measure)
