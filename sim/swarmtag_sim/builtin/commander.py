"""Arming, modes and setpoints, as strict as PX4's. It has no socket and no clock."""

import math
from collections.abc import Sequence

from swarmtag_core import columns as col
from swarmtag_core.firmware.interface import Mode
from swarmtag_core.firmware.px4 import HOLD_ON_LOSS, MODES
from swarmtag_core.frames import Fix, Vector, from_fix
from swarmtag_core.game.limits import Command
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.mavlink import POSITION_AND_YAW, RATES_AND_THRUST, Message, mav
from swarmtag_sim.builtin import guidance

BOOT_SECONDS = 1.0  # before it will arm
IDLE_SECONDS = 10.0  # armed on the ground, before it disarms
MOTORS_OFF: Command = (0.0, 0.0, 0.0, 0.0)


class Commander:
    def __init__(self, scenario: Scenario, origin: Fix) -> None:
        self.armed = False
        self.mode: Mode = "hold"
        # PX4's own defaults, so that an agent which skipped its checks would fly badly here too.
        self.parameters: dict[str, int | float] = {
            "THR_MDL_FAC": 0.0,
            "COM_OF_LOSS_T": 1.0,
            "COM_OBL_RC_ACT": 0,
        }
        self.remarks: list[str] = []  # warnings, for STATUSTEXT
        self._scenario, self._origin = scenario, origin
        self._wanted_mode: Mode = "hold"  # it returns to this when a failsafe clears
        self._rates: Command | None = None  # the setpoint is either rates and throttle,
        self._target: tuple[Vector, float] | None = None  # or a position and a yaw
        self._setpoint_at = -math.inf
        self._busy_at = 0.0

    def take_setpoint(self, message: Message, now: float) -> None:
        self._setpoint_at, self._rates, self._target = now, None, None
        if message.get_type() == "SET_ATTITUDE_TARGET":
            rates = (message.body_roll_rate, message.body_pitch_rate, message.body_yaw_rate)
            usable = message.type_mask == RATES_AND_THRUST and math.isfinite(
                sum(rates) + message.thrust
            )
            self._rates = (*rates, message.thrust) if usable else MOTORS_OFF
        elif (
            message.type_mask == POSITION_AND_YAW
            and message.coordinate_frame == mav.MAV_FRAME_GLOBAL_INT
            and math.isfinite(message.alt + message.yaw)
        ):
            place = from_fix(self._origin, message.lat_int, message.lon_int, message.alt * 1000)
            self._target = (place, message.yaw)

    def request_mode(self, main: float, sub: float, now: float) -> int:
        """Returns a MAV_RESULT. Like PX4, it acknowledges an OFFBOARD that it does not enter."""
        mode = next((mode for mode, numbers in MODES.items() if numbers == (main, sub)), None)
        if mode is None:
            return mav.MAV_RESULT_DENIED
        if mode != "commanded" or self._has_setpoint(now):
            self.mode = self._wanted_mode = mode
        return mav.MAV_RESULT_ACCEPTED

    def request_arming(self, arm: bool, airborne: bool, now: float) -> int:
        if arm and now < BOOT_SECONDS:
            refusal = "Arming denied: the estimator is not ready"
        elif arm and self.mode == "land":
            refusal = "Arming denied: this mode does not allow it"
        elif airborne and not arm:
            refusal = "Disarming denied: not landed"
        else:
            self.armed, self._busy_at = arm, now
            return mav.MAV_RESULT_ACCEPTED
        self.remarks.append(refusal)
        return mav.MAV_RESULT_TEMPORARILY_REJECTED

    def control(self, state: Sequence[float], airborne: bool, now: float) -> Command:
        """Body rates, and thrust in weights."""
        if self._wanted_mode == "commanded":
            self._watch_setpoints(now)
        if airborne:
            self._busy_at = now
        elif self.mode == "land" or now - self._busy_at > IDLE_SECONDS:
            self.armed = False
        if not self.armed or (not airborne and self.mode != "commanded"):
            return MOTORS_OFF

        velocity, yaw = (0.0, 0.0, 0.0), state[col.YAW]
        if self.mode == "land":
            velocity = guidance.descent(state)
        elif self.mode == "commanded" and self._rates:
            roll, pitch, yaw, throttle = self._rates
            return roll, pitch, yaw, self._thrust(throttle)
        elif self.mode == "commanded" and self._target:
            velocity, yaw = guidance.velocity_to(state, self._target[0]), self._target[1]
        return guidance.steer(state, velocity, yaw, self._scenario, self.mode == "commanded")

    def _has_setpoint(self, now: float) -> bool:
        return now - self._setpoint_at <= self.parameters["COM_OF_LOSS_T"]

    def _watch_setpoints(self, now: float) -> None:
        if self._has_setpoint(now):
            self.mode = "commanded"
        elif self.mode == "commanded":
            self.mode = "hold" if self.parameters["COM_OBL_RC_ACT"] == HOLD_ON_LOSS else "land"
            self.remarks.append("Failsafe activated: no offboard signal")

    def _thrust(self, throttle: float) -> float:
        """A rotor's thrust is the square of its signal. THR_MDL_FAC is how much PX4 expects so."""
        throttle, curve = min(max(throttle, 0.0), 1.0), self.parameters["THR_MDL_FAC"]
        signal = throttle
        if 0 < curve <= 1:
            signal = (math.sqrt((1 - curve) ** 2 + 4 * curve * throttle) - 1 + curve) / (2 * curve)
        return signal**2 / self._scenario.airframe.hover_throttle
