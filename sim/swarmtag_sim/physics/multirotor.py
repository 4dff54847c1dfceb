"""A user's JSBSim multirotor, behind the same inputs as the aircraft that are made from figures.

A mixer turns those inputs into lift and moments, shares these out among its engines, and gives
each the throttle at which it made that thrust on the rig.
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
from swarmtag_sim.physics import rig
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


class Multirotor(NamedTuple):
    body: str  # XML
    sha256: str
    rig: rig.Measurement

    def with_rate_loop(self, airframe: Airframe) -> str:
        """As `lumped_aircraft`. The loop cancels the air's moments, as an integrator would."""
        lift = f"""<product>
          <value>{airframe.weight / POUND_FORCE}</value>
          <sum> <value>1</value> <p>command/extra-thrust</p> </sum>
        </product>"""
        moments = [
            f"""<difference>
              {loop} <p>moments/{axis}-aero-lbsft</p> <p>moments/{axis}-external-lbsft</p>
            </difference>"""
            for axis, loop in zip("lmn", rate_loop(airframe), strict=True)
        ]
        demands = "".join(
            f'<fcs_function name="demand/{axis}"> <function>{value}</function> </fcs_function>'
            for axis, value in zip(rig.AXES, (lift, *moments), strict=True)
        )
        mixing = self._mix([f"demand/{axis}" for axis in rig.AXES], np.eye(len(rig.AXES)))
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
        return whole_aircraft(self.body, controls, legs(airframe, self.rig.centre))

    def _mix(self, inputs: Sequence[str], effects: np.ndarray) -> str:
        """`effects` is [AXES, inputs]."""
        xml = ""
        for engine, shares in enumerate((self.rig.mixer @ effects).tolist()):
            thrust = "".join(
                f"<product> <value>{share}</value> <p>{name}</p> </product>"
                for share, name in zip(shares, inputs, strict=True)
            )
            curve = "".join(
                f"{pounds} {throttle}\n" for pounds, throttle in self.rig.curves[engine]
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


_measure = lru_cache(maxsize=8)(rig.measure)
