"""The vehicle that firmware flies, by the signals of four motors, in JSBSim."""

import math
from collections.abc import Sequence

from swarmtag_core import columns as col
from swarmtag_core.frames import FOOT
from swarmtag_core.game.scenario import Scenario
from swarmtag_sim.physics.aircraft import POUND_FORCE, four_rotor_aircraft, load, stance
from swarmtag_sim.physics.jsbsim_dynamics import STATE_PROPERTIES, Body
from swarmtag_sim.physics.multirotor import open_multirotor
from swarmtag_sim.physics.stability import check_airframe, diverged, top_speed
from swarmtag_sim.physics.weather import FIRST_DRAW, Draw

CLEAR_OF_GROUND = 5.0  # m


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
        if airframe.file:
            xml = open_multirotor(airframe).with_four_signals(airframe)
        else:
            xml = four_rotor_aircraft(airframe)
        (fdm,) = load(xml, 1, step, grounded=True, powered=bool(airframe.file))
        body = Body(fdm, scenario)
        body.place(stance(airframe) / 2, spawn[col.YAW], draw)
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
