"""A fleet of lumped quadrotors, one JSBSim instance each."""

import math

import jsbsim
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import wrap_angle
from swarmtag_core.game.scenario import Scenario, Wind
from swarmtag_sim.physics.aircraft import FOOT, load, lumped_aircraft

STEP = 0.02  # s, at most
HEIGHT = 60.0  # m at which every body of a fleet starts, so that an episode repeats bit for bit

# Each column of a state: its JSBSim property, and the factor to our unit.
STATE_PROPERTIES = {
    "position/from-start-neu-n-ft": FOOT,
    "position/from-start-neu-e-ft": FOOT,
    "position/h-agl-ft": -FOOT,
    "velocities/v-north-fps": FOOT,
    "velocities/v-east-fps": FOOT,
    "velocities/v-down-fps": FOOT,
    "attitude/phi-rad": 1.0,
    "attitude/theta-rad": 1.0,
    "attitude/psi-rad": 1.0,
    "velocities/p-rad_sec": 1.0,
    "velocities/q-rad_sec": 1.0,
    "velocities/r-rad_sec": 1.0,
}
_UNITS = np.array(list(STATE_PROPERTIES.values()))


class Body:
    """One JSBSim instance. It always starts at the site; its start in the arena is added on."""

    def __init__(self, fdm: jsbsim.FGFDMExec, wind: Wind) -> None:
        self.fdm = fdm
        self._wind = (wind.north, wind.east)
        self._height = math.nan
        self._readers = [self.node(name).get_double_value for name in STATE_PROPERTIES]

    def node(self, name: str) -> jsbsim.FGPropertyNode:
        node = self.fdm.get_property_manager().get_node(name)
        if node is None:
            raise KeyError(f"JSBSim has no property {name}")
        return node

    def place(self, height: float, yaw: float) -> None:
        fdm = self.fdm
        # JSBSim sets a height by iteration from the last one, which leaves a trace in the result.
        if height != self._height:
            fdm["ic/h-agl-ft"], self._height = height / FOOT, height
        fdm["ic/psi-true-rad"] = yaw
        fdm.reset_to_initial_conditions(0)
        self._set_wind()  # a reset stills the air

    def blow(self, north: float, east: float) -> None:
        if (north, east) != self._wind:
            self._wind = (north, east)
            self._set_wind()

    def _set_wind(self) -> None:
        self.fdm["atmosphere/wind-north-fps"] = self._wind[0] / FOOT
        self.fdm["atmosphere/wind-east-fps"] = self._wind[1] / FOOT

    def read(self) -> list[float]:
        return [read() for read in self._readers]


def to_states(readings: list[list[float]], starts: np.ndarray) -> np.ndarray:
    """States from `Body.read`, for bodies that were placed at the states `starts`."""
    states = np.reshape(readings, (-1, col.STATE_SIZE)) * _UNITS
    states[:, : col.DOWN] += starts[:, : col.DOWN]
    states[:, col.YAW] = wrap_angle(states[:, col.YAW])
    return states


class JsbsimDynamics:
    def __init__(self, scenario: Scenario, count: int, period: float) -> None:
        steps = math.ceil(period / STEP - 1e-9)
        self.states = np.zeros((count, col.STATE_SIZE))
        self._starts = np.zeros_like(self.states)
        self._thrust_factor = np.ones(count)
        self._steps = range(steps)
        # A rate loop that closes more than its whole error in one step would ring.
        self._max_quickness = steps / period / max(scenario.airframe.rate_gain)
        instances = load(lumped_aircraft(scenario.airframe), count, period / steps)
        self._bodies = [Body(fdm, scenario.wind) for fdm in instances]
        self._writers = [
            [body.node(f"command/{name}").set_double_value for name in (*"pqr", "extra-thrust")]
            for body in self._bodies
        ]

    def place(
        self,
        vehicles: np.ndarray,
        states: np.ndarray,
        lag_factor: np.ndarray | float = 1.0,
        thrust_factor: np.ndarray | float = 1.0,
    ) -> None:
        self.states[vehicles] = self._starts[vehicles] = states
        self._thrust_factor[vehicles] = thrust_factor
        quickness = np.minimum(np.ones(len(vehicles)) / lag_factor, self._max_quickness)
        for vehicle, state, factor in zip(vehicles, states, quickness, strict=True):
            body = self._bodies[vehicle]
            for write in self._writers[vehicle]:
                write(0.0)
            body.place(HEIGHT, state[col.YAW])
            body.fdm["command/quickness"] = factor

    def blow(self, wind: np.ndarray) -> None:
        for body, (north, east) in zip(self._bodies, wind.tolist(), strict=True):
            body.blow(north, east)

    def advance(self, commands: np.ndarray, flying: np.ndarray) -> None:
        vehicles = np.flatnonzero(flying)
        inputs = commands[vehicles].astype(float)
        inputs[:, col.THRUST] = inputs[:, col.THRUST] * self._thrust_factor[vehicles] - 1
        readings = []
        for vehicle, (p, q, r, thrust) in zip(vehicles.tolist(), inputs.tolist(), strict=True):
            body = self._bodies[vehicle]
            write_p, write_q, write_r, write_thrust = self._writers[vehicle]
            write_p(p)
            write_q(q)
            write_r(r)
            write_thrust(thrust)
            run = body.fdm.run
            for _ in self._steps:
                run()
            readings.append(body.read())
        self.states[vehicles] = to_states(readings, self._starts[vehicles])
        self.states[vehicles, col.DOWN] += self._starts[vehicles, col.DOWN] + HEIGHT
