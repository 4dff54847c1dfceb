"""Arming, modes and failsafes, as strict as PX4's. It has no socket and no clock."""

import math
from collections.abc import Sequence
from typing import Literal

from swarmtag_core import columns as col
from swarmtag_core.firmware import px4
from swarmtag_core.firmware.interface import Mode
from swarmtag_core.frames import Fix, Vector
from swarmtag_core.game.limits import Command
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.mavlink import Message, mav
from swarmtag_sim.builtin import guidance
from swarmtag_sim.builtin.navigator import Navigator, Waypoint, route_home, route_up
from swarmtag_sim.builtin.parameters import DEFAULTS
from swarmtag_sim.builtin.setpoints import READERS, AttitudeSetpoint, Setpoint, SetpointError

type FlightMode = Mode | Literal["take-off", "return"]

MODES: dict[FlightMode, tuple[int, int]] = {"take-off": (4, 2), "return": (4, 5)}
MODES.update(px4.MODES.items())
LANDING_MODES = ("land", "return")
ON_LOSS: dict[float, FlightMode] = {3: "return", px4.HOLD_ON_LOSS: "hold"}  # by COM_OBL_RC_ACT
BOOT_SECONDS = 1.0  # before it will arm
MOTORS_OFF: Command = (0.0, 0.0, 0.0, 0.0)


class Commander:
    """Its backend keeps `state`, `airborne` and `now` up to date. Requests return a MAV_RESULT."""

    def __init__(self, scenario: Scenario, origin: Fix, state: Sequence[float]) -> None:
        self.state, self.airborne, self.now = state, False, 0.0
        self.origin, self.home = origin, self._ground_below()
        self.armed = False
        self.mode: FlightMode = "hold"
        self.navigator = Navigator()
        self.parameters = dict(DEFAULTS)
        self.remarks: set[str] = set()  # warnings, for STATUSTEXT
        self._scenario, self._hover_throttle = scenario, scenario.airframe.hover_throttle
        self._wants_offboard = False  # it returns to that when a failsafe clears
        self._setpoint: Setpoint | None = None
        self._setpoint_at = -math.inf
        self._busy_at = 0.0
        self._tumbling = False

    @property
    def arming_problem(self) -> str:
        if self.now < BOOT_SECONDS:
            return "the estimator is not ready"
        return "this mode does not allow it" if self.mode in LANDING_MODES else ""

    def take_setpoint(self, message: Message) -> None:
        try:
            self._setpoint = READERS[message.id](message, self.state, self.origin)
        except SetpointError as error:
            self.remarks.add(str(error))
        else:
            self._setpoint_at = self.now

    def request_mode(self, mode: FlightMode) -> int:
        """Like PX4, it acknowledges an OFFBOARD that it does not enter."""
        if mode != "commanded" or self._has_setpoint():
            self._wants_offboard = mode == "commanded"
            self._enter(mode)
        return mav.MAV_RESULT_ACCEPTED

    def request_take_off(self, height: float) -> int:
        self.request_mode("take-off")
        if math.isfinite(height):
            self.navigator = Navigator(self._route_up(height))
            if height <= -self.state[col.DOWN]:
                self.remarks.add("Already higher than takeoff altitude")
        return mav.MAV_RESULT_ACCEPTED

    def request_reposition(self, position: Vector, yaw: float, speed: float) -> int:
        self.request_mode("hold")
        if self.armed:
            self.navigator = Navigator([Waypoint(position)], yaw)
            self.navigator.speed = speed
        return mav.MAV_RESULT_ACCEPTED

    def request_arming(self) -> int:
        if self.arming_problem:
            return self.reject(f"Arming denied: {self.arming_problem}")
        if not self.airborne:
            self.home = self._ground_below()
        self.armed, self._busy_at = True, self.now
        return mav.MAV_RESULT_ACCEPTED

    def request_disarming(self, forced: bool) -> int:
        if self.airborne and not forced:
            return self.reject("Disarming denied: not landed")
        self._disarm()
        return mav.MAV_RESULT_ACCEPTED

    def reject(self, reason: str) -> int:
        self.remarks.add(reason)
        return mav.MAV_RESULT_TEMPORARILY_REJECTED

    def control(self) -> Command:
        """Body rates, and thrust in weights."""
        if self._wants_offboard:
            self._watch_setpoints()
        if self.airborne:
            self._busy_at = self.now
        elif self.mode in LANDING_MODES or self._has_idled():
            self._disarm()
        if not self.armed:
            return MOTORS_OFF

        state, navigator = self.state, self.navigator
        setpoint = self._setpoint if self.mode == "commanded" else None
        if isinstance(setpoint, AttitudeSetpoint):
            return *setpoint.body_rates(state), self._thrust(setpoint.throttle)
        if not (self.airborne or setpoint or navigator.route):
            return MOTORS_OFF
        if self._is_tumbling():
            return guidance.recover(state)
        if setpoint:
            velocity, yaw = setpoint.wanted_velocity(state), setpoint.wanted_yaw(state)
            return guidance.steer(state, velocity, yaw, self._scenario, brisk=True)
        if self.mode == "take-off" and navigator.has_arrived(state):
            self.mode = "hold"
        if self.mode == "land":
            velocity = guidance.descent(state)
        else:
            velocity = navigator.wanted_velocity(state, self.parameters["MPC_XY_CRUISE"])
        return guidance.steer(state, velocity, navigator.wanted_yaw(state), self._scenario)

    def _enter(self, mode: FlightMode) -> None:
        route = []
        if mode == "take-off":
            route = self._route_up(self.parameters["MIS_TAKEOFF_ALT"] - self.state[col.DOWN])
        elif mode == "return":
            route = route_home(self.state, self.home, self.parameters["RTL_RETURN_ALT"])
        self.mode, self.navigator = mode, Navigator(route)

    def _disarm(self) -> None:
        """The flight's route ends with it, so that the vehicle can arm again and stays put."""
        if self.armed and self.mode != "commanded":
            self._enter("hold")
        self.armed = False

    def _route_up(self, height: float) -> list[Waypoint]:
        return route_up(self.state, height, self.parameters["MPC_TKO_SPEED"])

    def _ground_below(self) -> Vector:
        return self.state[col.NORTH], self.state[col.EAST], 0.0

    def _has_idled(self) -> bool:
        return 0 < self.parameters["COM_DISARM_PRFLT"] < self.now - self._busy_at

    def _has_setpoint(self) -> bool:
        return self.now - self._setpoint_at <= self.parameters["COM_OF_LOSS_T"]

    def _watch_setpoints(self) -> None:
        if self._has_setpoint():
            self.mode = "commanded"
        elif self.mode == "commanded":
            self._enter(ON_LOSS.get(self.parameters["COM_OBL_RC_ACT"], "land"))
            self.remarks.add("Failsafe activated: no offboard signal")

    def _is_tumbling(self) -> bool:
        """From when it is upside down until the position loop can take over."""
        roll, pitch = abs(self.state[col.ROLL]), abs(self.state[col.PITCH])
        self._tumbling = roll > math.pi / 2 or (
            self._tumbling and max(roll, pitch) > guidance.MAX_TILT
        )
        return self._tumbling

    def _thrust(self, throttle: float) -> float:
        """A rotor's thrust is the square of its signal. THR_MDL_FAC is how much PX4 expects so."""
        throttle, curve = min(max(throttle, 0.0), 1.0), self.parameters["THR_MDL_FAC"]
        signal = throttle
        if 0 < curve <= 1:
            signal = (math.sqrt((1 - curve) ** 2 + 4 * curve * throttle) - 1 + curve) / (2 * curve)
        return signal**2 / self._hover_throttle
