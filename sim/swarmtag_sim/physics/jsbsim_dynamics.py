"""A fleet of vehicles with a rate loop, one JSBSim instance each."""

import math
from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any

import jsbsim
import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.frames import FOOT, wrap_angle
from swarmtag_core.game.scenario import Airframe, Scenario
from swarmtag_sim.physics import thrust_stand
from swarmtag_sim.physics.aircraft import load, lumped_aircraft
from swarmtag_sim.physics.multirotor import open_multirotor
from swarmtag_sim.physics.stability import diverged, top_speed
from swarmtag_sim.physics.weather import GUST_STEP, TURBULENCE, Draw, draw_gusts

STEP = 0.02  # s, at most
# Training's step. A command acts one step late, and integrating the attitude by Adams-Bashforth
# in place of Euler's rule wins half a step back. So the rate lags stay what they are at STEP.
COARSE_STEP, ADAMS_BASHFORTH = 2 * STEP, 3
COARSE_OVERSHOOT = 1.35  # of a rate's error, closed in one step: it rings out within a decision
SPIN_UP = 10  # motor lags, in which rotors at rest reach the speed of a hover
MILSPEC = 3  # JSBSim's number for Dryden's turbulence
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
_INPUTS = col.COMMAND_SIZE + 2  # of one period: the command, then the wind
_UNITS = np.array(list(STATE_PROPERTIES.values()))


class Body:
    """One JSBSim instance. It always starts at the site; its start in the arena is added on."""

    def __init__(self, fdm: jsbsim.FGFDMExec, scenario: Scenario) -> None:
        self.fdm = fdm
        self._scenario, self._wind = scenario, (scenario.wind.north, scenario.wind.east)
        self._gusts = np.zeros((0, 2))
        self._write_gust = [
            self.node(f"atmosphere/gust-{way}-fps").set_double_value for way in ("north", "east")
        ]
        self._height = math.nan
        self._readers = [self.node(name).get_double_value for name in STATE_PROPERTIES]

    def node(self, name: str) -> jsbsim.FGPropertyNode:
        node = self.fdm.get_property_manager().get_node(name)
        if node is None:
            raise KeyError(f"JSBSim has no property {name}")
        return node

    def place(self, height: float, yaw: float, draw: Draw, spin_up: float = 0.0) -> None:
        """Its rotors, which a reset stops, first run for `spin_up` seconds."""
        fdm = self.fdm
        # JSBSim sets a height by iteration from the last one, which leaves a trace in the result.
        if height != self._height:
            fdm["ic/h-agl-ft"], self._height = height / FOOT, height
        fdm["ic/psi-true-rad"] = yaw
        fdm.reset_to_initial_conditions(0)
        if spin_up:
            fdm["simulation/models/FGPropagate/enabled"] = 0
            for _ in range(math.ceil(spin_up / fdm.get_delta_t())):
                fdm.run()
            fdm["simulation/models/FGPropagate/enabled"] = 1
            fdm.set_sim_time(0)
            fdm.run_ic()  # or the integrators would remember a free fall
        self._set_wind()  # a reset stills the air
        if (wind := self._scenario.wind).turbulence:
            fdm["atmosphere/turb-type"] = MILSPEC
            fdm["atmosphere/turbulence/milspec/severity"] = 1  # below 1,000 ft, only a switch
            fdm["atmosphere/turbulence/milspec/windspeed_at_20ft_AGL-fps"] = (
                10 * wind.turbulence / FOOT
            )
            fdm["simulation/randomseed"] = int(draw.generator(TURBULENCE).integers(2**31))
        if wind.gust:
            self._gusts = draw_gusts(wind, self._scenario.clock.duration, draw.seed, draw.episode)

    def follow_gusts(self) -> None:
        """Blow the gust that is due. JSBSim's own 1 - cos gust would outlast a reset."""
        if rows := len(self._gusts):
            row = int(self.fdm.get_sim_time() / GUST_STEP + 1e-6) % rows
            north, east = self._gusts[row].tolist()
            self._write_gust[0](north / FOOT)
            self._write_gust[1](east / FOOT)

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


def _aircraft(airframe: Airframe) -> str:
    if airframe.file:
        return open_multirotor(airframe).with_rate_loop(airframe)
    return lumped_aircraft(airframe)


class JsbsimDynamics:
    """JSBSim cannot save an instance, so a copy flies each body again from where it was placed.

    That repeats bit for bit. The inputs are kept for as many periods as an episode has steps.
    """

    def __init__(
        self, scenario: Scenario, airframes: Sequence[Airframe], period: float, coarse: bool = False
    ) -> None:
        count, self._airframes = len(airframes), airframes
        lumped = COARSE_STEP if coarse else STEP
        longest = np.array(
            [thrust_stand.STEP if airframe.file else lumped for airframe in airframes]
        )
        steps = np.ceil(period / longest - 1e-9).astype(int)
        self.states = np.zeros((count, col.STATE_SIZE))
        self._scenario, self._steps = scenario, [range(each) for each in steps]
        self._step = dict(zip(airframes, (period / steps).tolist(), strict=True))
        self._top_speed = max(top_speed(scenario, airframe) for airframe in set(airframes))
        self._starts = np.zeros_like(self.states)
        self._thrust_factor, self._quickness = np.ones(count), np.ones(count)
        self._wind = np.full((count, 2), (scenario.wind.north, scenario.wind.east), float)
        self._draws = [Draw(0, 0, vehicle) for vehicle in range(count)]
        self._histories = [array("d") for _ in range(count)]
        self._longest_history = scenario.clock.steps * _INPUTS
        # A rate loop that closes more than its whole error in one step would ring.
        self._is_coarse = period / steps > STEP + 1e-9
        top_gain = np.where(self._is_coarse, COARSE_OVERSHOOT, 1) * steps / period
        self._max_quickness = top_gain / np.array([max(a.rate_gain) for a in airframes])
        self._load()

    def __getstate__(self) -> dict[str, Any]:
        if any(len(history) > self._longest_history for history in self._histories):
            raise InputError("JSBSim cannot be copied after more steps than an episode has.")
        return {k: v for k, v in vars(self).items() if k not in ("_bodies", "_writers")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._load()
        for vehicle, history in enumerate(self._histories):
            self._restart(vehicle)
            for inputs in np.reshape(history, (-1, _INPUTS)).tolist():
                self._fly(vehicle, *inputs)

    def place(
        self,
        vehicles: np.ndarray,
        states: np.ndarray,
        lag_factor: np.ndarray | float = 1.0,
        thrust_factor: np.ndarray | float = 1.0,
        draws: Sequence[Draw] = (),
    ) -> None:
        self.states[vehicles] = self._starts[vehicles] = states
        self._thrust_factor[vehicles] = thrust_factor
        self._quickness[vehicles] = np.minimum(1 / lag_factor, self._max_quickness[vehicles])
        for vehicle, draw in zip(vehicles, draws, strict=False):
            self._draws[vehicle] = draw
        for vehicle in vehicles:
            self._histories[vehicle] = array("d")
            self._restart(vehicle)

    def blow(self, wind: np.ndarray) -> None:
        self._wind[:] = wind

    def advance(self, commands: np.ndarray, flying: np.ndarray) -> None:
        vehicles = np.flatnonzero(flying)
        inputs = np.concatenate([commands[vehicles], self._wind[vehicles]], axis=1)
        inputs[:, col.THRUST] = inputs[:, col.THRUST] * self._thrust_factor[vehicles] - 1
        readings = []
        for vehicle, row in zip(vehicles.tolist(), inputs.tolist(), strict=True):
            if len(history := self._histories[vehicle]) <= self._longest_history:
                history.fromlist(row)
            readings.append(self._fly(vehicle, *row))
        states = to_states(readings, self._starts[vehicles])
        if not (speeds := np.abs(states[:, col.VELOCITY])).max(initial=0) < self._top_speed:
            raise diverged(self._airframes[vehicles[speeds.max(axis=1).argmax()]])
        states[:, col.DOWN] += self._starts[vehicles, col.DOWN] + HEIGHT
        self.states[vehicles] = states

    def _load(self) -> None:
        instances = {
            airframe: load(
                _aircraft(airframe), count, self._step[airframe], False, bool(airframe.file)
            )
            for airframe, count in Counter(self._airframes).items()
        }
        self._bodies = [Body(next(instances[a]), self._scenario) for a in self._airframes]
        self._writers = [
            [body.node(f"command/{name}").set_double_value for name in (*"pqr", "extra-thrust")]
            for body in self._bodies
        ]

    def _restart(self, vehicle: int) -> None:
        body = self._bodies[vehicle]
        for write in self._writers[vehicle]:
            write(0.0)
        airframe = self._airframes[vehicle]
        spin_up = SPIN_UP * airframe.motor_lag if airframe.file else 0.0
        body.place(HEIGHT, self._starts[vehicle, col.YAW], self._draws[vehicle], spin_up)
        body.fdm["command/quickness"] = self._quickness[vehicle]
        if self._is_coarse[vehicle]:
            body.fdm["simulation/integrator/position/rotational"] = ADAMS_BASHFORTH

    def _fly(
        self, vehicle: int, p: float, q: float, r: float, thrust: float, north: float, east: float
    ) -> list[float]:
        body = self._bodies[vehicle]
        write_p, write_q, write_r, write_thrust = self._writers[vehicle]
        write_p(p)
        write_q(q)
        write_r(r)
        write_thrust(thrust)
        body.blow(north, east)
        body.follow_gusts()
        run = body.fdm.run
        for _ in self._steps[vehicle]:
            run()
        return body.read()
