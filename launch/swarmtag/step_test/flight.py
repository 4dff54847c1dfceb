"""Flies the script: on a physics model directly, or through the agent's pilot and an autopilot."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil

from swarmtag.live import planning, ports
from swarmtag.step_test.response import Measurements, Response, measure, measure_stop, thrust_bias
from swarmtag.step_test.script import ABANDONED, PATIENCE, PERIOD, Script
from swarmtag_core import columns as col
from swarmtag_core.errors import RunError
from swarmtag_core.firmware import parameters
from swarmtag_core.frames import to_fix
from swarmtag_core.game.scenario import Navigation, Scenario
from swarmtag_core.live.fleet import Fleet
from swarmtag_core.live.messages import NO_EPISODE, Direction, MatchPhase, Orders, Tick
from swarmtag_core.live.plan import AutopilotName, FirmwareChoices
from swarmtag_core.live.sockets import is_loopback
from swarmtag_core.mavlink import AGENT_COMPONENT, AUTOPILOT_COMPONENT, mav
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.requests import Requests
from swarmtag_onboard.autopilot import HEARD, STREAMS
from swarmtag_onboard.pilot import News, Pilot
from swarmtag_sim.live.backend_factory import make_backend
from swarmtag_sim.live.simulator import draw_origin
from swarmtag_sim.physics import Physics, make_dynamics
from swarmtag_sim.physics.weather import Draw
from swarmtag_sim.senses.navigation import NavigationErrors

VERSION = mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION
HEIGHT = 30.0  # m


def fly_model(scenario: Scenario, physics: Physics) -> Response:
    return _measure(_run_model(scenario, physics), scenario)


def _measure(script: Script, scenario: Scenario) -> Response:
    """A file's propellers lose thrust with airspeed. Training has that too, so it is no bias."""
    trained = thrust_bias(_run_model(scenario, "jsbsim"), scenario) if scenario.airframe.file else 0
    return measure(script, scenario, trained)


def _run_model(scenario: Scenario, physics: Physics) -> Script:
    dynamics, script = make_dynamics(physics, scenario, 1, PERIOD), Script()
    start = np.zeros((1, col.STATE_SIZE))
    start[:, col.DOWN] = -HEIGHT
    dynamics.place(np.array([0]), start)
    script.truth.append(dynamics.states[0].copy())
    while not script.over:
        dynamics.advance(
            np.array([script.decide(dynamics.states[0], b"").command]), np.array([True])
        )
        script.truth.append(dynamics.states[0].copy())
    return script


def fly_autopilot(
    scenario: Scenario,
    autopilot: AutopilotName,
    firmware: FirmwareChoices,
    folder: Path,
) -> Measurements:
    script = Script()
    with ExitStack() as stack:
        flight = Flight(stack, scenario, autopilot, firmware, folder)
        flight.until("arm", "staging", lambda: flight.pilot.autopilot.armed)
        armed_after = flight.time
        flight.until("reach its start", "staging", lambda: flight.pilot.phase == "at start")
        while not script.over:
            script.truth.append(flight.state)
            foreseen = flight.foreseen_errors
            flight.step("play", script)
            if not flight.pilot.decision:
                raise RunError(f"The test was broken off: {flight.pilot.problem or 'it is down'}.")
            script.estimates[-1] -= foreseen
        script.truth.append(flight.state)
        abandoned = script.truth[-2:]
        for _ in range(round(ABANDONED / PERIOD) - 1):
            flight.coast()
            abandoned.append(flight.state)
        flight.restart_agent()
        flight.until("obey a new agent", "staging", lambda: flight.pilot.phase == "at start")
        on_ground_truth = flight.is_on_ground_truth()
        flight.until("land", "landing", lambda: not flight.pilot.autopilot.armed)
        open_ports = _open_ports()
    return Measurements(
        _measure(script, scenario),
        flight.version,
        open_ports,
        armed_after,
        on_ground_truth,
        measure_stop(np.array(abandoned)),
    )


def _open_ports() -> list[str]:
    """Those of this process and its firmware that other machines could reach."""
    process = psutil.Process()
    sockets = [s for each in (process, *process.children()) for s in each.net_connections()]
    return [
        f"{s.laddr[0]}:{s.laddr[1]}" for s in sockets if s.laddr and not is_loopback(s.laddr[0])
    ]


class Flight:
    """One vehicle and its pilot in lockstep. This class plays the simulator and ground station."""

    def __init__(
        self,
        stack: ExitStack,
        scenario: Scenario,
        autopilot: AutopilotName,
        firmware: FirmwareChoices,
        folder: Path,
    ) -> None:
        self._scenario = scenario
        first_port = stack.enter_context(ports.claim_block(1))
        plan = planning.make_plan(
            self._scenario, {}, Fleet(), first_port, autopilot=autopilot, firmware=firmware
        )
        instance, spawn, self.origin = (
            plan.instances[0],
            np.zeros((1, col.STATE_SIZE)),
            draw_origin(),
        )
        self.backend = make_backend(plan, [instance], spawn, self.origin, folder, print)
        stack.callback(self.backend.close)
        sender = (instance.vehicle, AUTOPILOT_COMPONENT)
        link = Link(
            instance.link, instance.vehicle, AGENT_COMPONENT, {*HEARD, VERSION}, STREAMS, sender
        )
        self.link = stack.enter_context(closing(link))
        self.pilot, self.time = Pilot(instance.vehicle), 0.0
        self.version = ""
        self._errors = NavigationErrors(scenario.navigation or Navigation(), 1)
        self._errors.draw([0], [Draw(plan.seed, 0, 0)])
        self._start = (0.0, 0.0, -HEIGHT, 0.0)
        self.link.send([Requests(instance.vehicle).message(VERSION)])

    @property
    def state(self) -> np.ndarray:
        return self.backend.states[0].copy()

    @property
    def foreseen_errors(self) -> np.ndarray:
        """Those that training gives the estimate already, from the scenario's `[navigation]`."""
        return self._errors.estimate(self.time)[0]

    def restart_agent(self) -> None:
        """A new one, which is to climb a little from where the vehicle is."""
        self.link.receive()
        self.link.last_heard = None
        self.pilot = Pilot(self.pilot.vehicle)
        north, east, down = self.state[col.POSITION].tolist()
        self._start = (north, east, min(down, -HEIGHT) - 3, 0.0)

    def is_on_ground_truth(self) -> bool | None:
        autopilot = self.pilot.autopilot
        if not (setting := autopilot.firmware and autopilot.firmware.ground_truth):
            return None
        self.link.send([Requests(self.pilot.vehicle).read_parameter(setting.name)])
        self.until(f"give {setting.name}", "staging", lambda: setting.name in autopilot.parameters)
        return not parameters.unsettled([setting], autopilot.parameters)

    def until(self, what: str, phase: MatchPhase, is_done: Callable[[], bool]) -> None:
        deadline = self.time + PATIENCE
        while not is_done():
            self.step(phase, Script())
            if self.pilot.phase == "failed" or self.time > deadline:
                why = self.pilot.problem or f"it is still {self.pilot.phase}"
                raise RunError(f"The vehicle did not {what}: {why}.")

    def step(self, phase: MatchPhase, script: Script) -> None:
        for message in self.link.receive():
            self.pilot.autopilot.hear(message, self.time)
            if message.get_msgId() == VERSION:
                self.version = "{}.{}.{}".format(*message.flight_sw_version.to_bytes(4, "big"))
        episode = NO_EPISODE if phase == "staging" else 0
        gps = to_fix(self.origin, *self.state[col.POSITION] + self.backend.gps_errors[0])
        tick = Tick(self.time, True, episode, "in play", self.origin, gps)
        orders = Orders(Direction(phase, 0), self._scenario, "red", "", self._start)
        self.link.send(self.pilot.step(self.time, News(tick, 0.0, orders, 0.0), script))
        self.coast()

    def coast(self) -> None:
        self.backend.advance({})
        self.backend.speak(0)
        self.time += PERIOD
