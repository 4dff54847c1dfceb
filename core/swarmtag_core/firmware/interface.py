"""All that differs between autopilots, as seen over MAVLink."""

import math
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, Protocol

from swarmtag_core.game.scenario import Airframe, Scenario

# `commanded` is the mode that follows an agent: ArduPilot's GUIDED and PX4's OFFBOARD.
Mode = Literal["commanded", "hold", "land"]


class Parameter(NamedTuple):
    name: str
    value: int | float
    old_name: str | None = None  # in earlier releases
    old_scale: int = 1  # the old units in one of the new
    optional: bool = False  # whether some releases or builds lack it
    needs_restart: bool = False  # whether it is read only at start-up

    @property
    def spellings(self) -> dict[str, int | float]:
        """The value under each of its names."""
        old = {self.old_name: self.value * self.old_scale} if self.old_name else {}
        return {self.name: self.value} | old


class Firmware(Protocol):
    name: str
    title: str
    stack: str  # as QGroundControl's parameter files name it
    autopilot_type: int  # MAV_AUTOPILOT, in its heartbeat
    needs_take_off_command: bool  # else it climbs to a position target from the ground
    watches_heartbeat: bool  # whether it goes by its agent's heartbeat to tell that it has died
    ground_truth: Parameter | None  # the setting with which it flies on the truth, not an estimate

    def motors(self) -> list[Parameter]:
        """Those that make thrust linear in the throttle."""

    def parameters(self, scenario: Scenario) -> list[Parameter]:
        """Those on which the meaning and the safety of a command depend. An agent checks them."""

    def failsafe(self, scenario: Scenario, vehicle: int) -> list[Parameter]:
        """Any more that it needs to brake and hold when its agent dies."""

    def tuning(self, scenario: Scenario) -> list[Parameter]:
        """Those that fit it to the scenario's airframe. The simulator sets them."""

    def encode_parameter(self, value: int | float) -> tuple[float, int]:
        """The value and type fields of PARAM_SET."""

    def decode_parameter(self, value: float, kind: int) -> int | float: ...

    def mode_request(self, mode: Mode) -> tuple[int, int]:
        """Parameters 2 and 3 of MAV_CMD_DO_SET_MODE."""

    def mode_of(self, custom: int) -> Mode | None:
        """What a heartbeat's mode is to us, if anything."""


def with_chosen(ours: Iterable[Parameter], chosen: Mapping[str, float]) -> list[Parameter]:
    """A user's parameters, and those of ours that they leave alone."""
    kept = [parameter for parameter in ours if not chosen.keys() & parameter.spellings]
    return [Parameter(name, value) for name, value in chosen.items()] + kept


def command_timeout(scenario: Scenario) -> float:
    """Seconds without a command after which the autopilot must stop following the last one."""
    return max(0.5, 2.5 * scenario.clock.period)


def rate_gains(airframe: Airframe, mixer: tuple[float, float, float]) -> list[float]:
    """The P gains that give the airframe's rate lags.

    `mixer` is the share of a rotor's full thrust that one unit of each loop's output moves.
    """
    levers = (airframe.arm / math.sqrt(2),) * 2 + (airframe.rotor_torque_ratio,)
    return [
        gain * inertia / (4 * share * airframe.rotor_thrust * lever)
        for gain, inertia, share, lever in zip(
            airframe.rate_gain, airframe.inertia, mixer, levers, strict=True
        )
    ]
