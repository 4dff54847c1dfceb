"""The quadrotor that firmware flies: four rotors and four legs, in JSBSim."""

import math
from collections.abc import Sequence

from swarmtag_core import columns as col
from swarmtag_core.frames import FOOT
from swarmtag_core.game.scenario import Airframe, Scenario
from swarmtag_sim.physics.aircraft import POUND_FORCE, aircraft, force, load, moment
from swarmtag_sim.physics.jsbsim_dynamics import STATE_PROPERTIES, Body
from swarmtag_sim.physics.stability import check_airframe, diverged, top_speed
from swarmtag_sim.physics.weather import FIRST_DRAW, Draw

# Forward, right and the sense of its yaw torque, in the order of both firmwares' X frame.
ROTORS = ((1, 1, 1), (-1, -1, 1), (1, -1, -1), (-1, 1, -1))
LEG_FREQUENCY, LEG_DAMPING = 35.0, 0.7  # rad/s: soft enough for steps of 5 ms
CLEAR_OF_GROUND = 5.0  # m


def four_rotor_aircraft(airframe: Airframe) -> str:
    """It takes `command/rotor-N` in pounds of thrust."""
    reach = airframe.arm / math.sqrt(2)
    inputs = "".join(f"<property>command/rotor-{n}</property>" for n in range(len(ROTORS)))
    lags = thrusts = ""
    torque = {1: "", -1: ""}
    for n, (forward, right, sense) in enumerate(ROTORS):
        lags += f"""<lag_filter name="motors/rotor-{n}">
          <input>command/rotor-{n}</input> <c1>{1 / airframe.motor_lag}</c1>
        </lag_filter>"""
        pounds = f"<p>motors/rotor-{n}</p>"
        thrusts += force(f"rotor-{n}", "BODY", (0, 0, -1), pounds, forward * reach, right * reach)
        torque[sense] += pounds
    yaw = f"""<product>
      <value>{airframe.rotor_torque_ratio / FOOT}</value>
      <difference> <sum>{torque[1]}</sum> {torque[-1]} </difference>
    </product>"""
    controls = f'{inputs}<channel name="motors">{lags}</channel>'
    return aircraft(airframe, controls, thrusts + moment("yaw", (0, 0, 1), yaw), _legs(airframe))


def _stance(airframe: Airframe) -> float:
    """How far out the feet are: so far that any body rocks on them about as fast as it bounces."""
    return 1.4 * math.sqrt(min(airframe.inertia[:2]) / airframe.mass)


def _legs(airframe: Airframe) -> str:
    stance, load_per_leg = _stance(airframe), airframe.mass / len(ROTORS)
    return "".join(
        f"""<contact type="STRUCTURE" name="leg-{n}">
          <location unit="M">
            <x>{-forward * stance}</x> <y>{right * stance}</y> <z>{-stance / 2}</z>
          </location>
          <static_friction>1.0</static_friction> <dynamic_friction>0.8</dynamic_friction>
          <spring_coeff unit="N/M">{load_per_leg * LEG_FREQUENCY**2}</spring_coeff>
          <damping_coeff unit="N/M/SEC">
            {load_per_leg * 2 * LEG_DAMPING * LEG_FREQUENCY}
          </damping_coeff>
        </contact>"""
        for n, (forward, right, _) in enumerate(ROTORS)
    )


class Quadrotor:
    """It starts on its legs at the place and heading of `spawn`, and runs `step` s at a time.

    These methods run hundreds of times per simulated second, so their loops are written out.
    """

    gps_error: Sequence[float] = (0.0, 0.0, 0.0)  # m by which `state` is off
    gps_delay = 0.0  # s

    def __init__(
        self, scenario: Scenario, spawn: Sequence[float], step: float, draw: Draw = FIRST_DRAW
    ) -> None:
        check_airframe(scenario)
        self._airframe = airframe = scenario.airframe
        self._top_speed = top_speed(scenario, airframe)
        (fdm,) = load(four_rotor_aircraft(airframe), 1, step, grounded=True)
        body = Body(fdm, scenario)
        body.place(_stance(airframe) / 2, spawn[col.YAW], draw)
        self.run, self.blow, self._follow_gusts = fdm.run, body.blow, body.follow_gusts
        self._north, self._east = float(spawn[col.NORTH]), float(spawn[col.EAST])
        self._full_thrust = airframe.rotor_thrust / POUND_FORCE
        self._per_pound = POUND_FORCE / airframe.mass
        self._rotors = [body.node(f"command/rotor-{n}").set_double_value for n in range(4)]
        self._state = [body.node(name).get_double_value for name in STATE_PROPERTIES]
        self._rates = self._state[col.RATES]
        self._forces = [body.node(f"forces/fb{axis}-total-lbs").get_double_value for axis in "xyz"]
        self._feels_ground = body.node("simulation/models/FGGroundReactions/enabled")

    def drive(self, first: float, second: float, third: float, fourth: float) -> None:
        """Set the motors' signals, from 0 to 1. A rotor's thrust is the square of its signal."""
        a, b, c, d = self._rotors
        full = self._full_thrust
        a(full * first * first)
        b(full * second * second)
        c(full * third * third)
        d(full * fourth * fourth)

    def state(self) -> tuple[float, ...]:
        """[STATE_SIZE], but with yaw from 0 to 2 pi. Raises `RunError` if the flight diverged."""
        north, east, up, v_north, v_east, v_down, roll, pitch, yaw, p, q, r = self._state
        velocity = v_north() * FOOT, v_east() * FOOT, v_down() * FOOT
        if not math.hypot(*velocity) < self._top_speed:
            raise diverged(self._airframe)
        return (
            north() * FOOT + self._north, east() * FOOT + self._east, up() * -FOOT,
            *velocity, roll(), pitch(), yaw(), p(), q(), r(),
        )  # fmt: skip

    def rates(self) -> tuple[float, float, float]:
        p, q, r = self._rates
        return p(), q(), r()

    def specific_force(self) -> tuple[float, float, float]:
        """What an accelerometer feels, in m/s2."""
        x, y, z = self._forces
        per_pound = self._per_pound
        return x() * per_pound, y() * per_pound, z() * per_pound

    def look_ahead(self, seconds: float) -> tuple[float, ...]:
        """The state. The legs, which are costly, are left out if they cannot touch so soon."""
        self._follow_gusts()
        state = Quadrotor.state(self)  # the truth, whatever a subclass adds
        drop = (max(state[col.V_DOWN], 0) + 20 * seconds) * seconds
        self._feels_ground.set_double_value(-state[col.DOWN] - drop < CLEAR_OF_GROUND)
        return state
