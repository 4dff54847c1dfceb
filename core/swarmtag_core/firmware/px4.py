"""PX4, as seen over MAVLink."""

import math
import struct

from swarmtag_core.firmware.interface import Mode, Parameter, command_timeout, rate_gains
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.mavlink import mav

MODES: dict[Mode, tuple[int, int]] = {"commanded": (6, 0), "hold": (4, 3), "land": (4, 6)}
HOLD_ON_LOSS = 5
NO_STICKS = 4
GPS_DELAY = 10  # ms, of the simulated GPS, unless the scenario gives it more
MIXER = (math.sqrt(0.5), math.sqrt(0.5), 1.0)


def custom_mode(mode: Mode) -> int:
    main, sub = MODES[mode]
    return main << 16 | sub << 24


class Px4:
    name = "px4"
    title = "PX4"
    stack = "PX4 Pro"
    autopilot_type = mav.MAV_AUTOPILOT_PX4
    needs_take_off_command = False
    watches_heartbeat = False
    ground_truth: Parameter | None = None

    def motors(self) -> list[Parameter]:
        return [Parameter("THR_MDL_FAC", 1.0)]

    def parameters(self, scenario: Scenario) -> list[Parameter]:
        return [
            *self.motors(),
            Parameter("COM_OF_LOSS_T", command_timeout(scenario)),
            Parameter("COM_OBL_RC_ACT", HOLD_ON_LOSS),
        ]

    def failsafe(self, scenario: Scenario, vehicle: int) -> list[Parameter]:
        return []

    def tuning(self, scenario: Scenario) -> list[Parameter]:
        airframe = scenario.airframe
        gains = dict(zip(("ROLL", "PITCH", "YAW"), rate_gains(airframe, MIXER), strict=True))
        # A file's rotors meet moments that change with airspeed, so it gets PX4's stock ratio.
        integral = 4 / 3 if airframe.file else 1 / 5
        reach = airframe.arm / math.sqrt(2)
        delay = round(scenario.navigation.gps_delay * 1000) if scenario.navigation else 0
        return [
            *(Parameter(f"CA_ROTOR{n}_PX", x * reach) for n, x in enumerate((1, -1, 1, -1))),
            *(Parameter(f"CA_ROTOR{n}_PY", y * reach) for n, y in enumerate((1, -1, -1, 1))),
            Parameter("MPC_THR_HOVER", airframe.hover_throttle),
            *(Parameter(f"MC_{axis}RATE_P", gain) for axis, gain in gains.items()),
            *(Parameter(f"MC_{axis}RATE_I", gain * integral) for axis, gain in gains.items()),
            *(Parameter(f"MC_{axis}RATE_D", 0.0) for axis in gains),
            Parameter("MC_YAW_TQ_CUTOFF", 0.0, optional=True),  # from 1.16; yaw would overshoot
            Parameter("SENS_GPS0_DELAY", delay or GPS_DELAY, "EKF2_GPS_DELAY", needs_restart=True),
            Parameter("SENS_BOARD_ROT", 0, needs_restart=True),  # it turns simulated sensors too
            # Staging and landing take as long as play, unless they are brisk.
            Parameter("MPC_TILTMAX_AIR", 50.0),
            Parameter("MPC_XY_VEL_MAX", 16.0),
            Parameter("MPC_XY_P", 0.5),
            Parameter("MPC_Z_VEL_MAX_UP", 8.0),
            Parameter("MPC_Z_VEL_MAX_DN", 4.0),
            Parameter("MPC_Z_V_AUTO_DN", 4.0),
            Parameter("MPC_LAND_ALT1", 4.0),
            Parameter("MPC_LAND_ALT2", 2.0),
            Parameter("MPC_LAND_SPEED", 1.0),
            Parameter("MPC_TKO_RAMP_T", 1.0),
            Parameter("COM_DISARM_LAND", 0.5),
            Parameter("COM_RC_IN_MODE", NO_STICKS),
        ]

    # An integer travels as its own four bytes in the float field.
    def encode_parameter(self, value: int | float) -> tuple[float, int]:
        if isinstance(value, float):
            return value, mav.MAV_PARAM_TYPE_REAL32
        return struct.unpack("<f", struct.pack("<i", value))[0], mav.MAV_PARAM_TYPE_INT32

    def decode_parameter(self, value: float, kind: int) -> int | float:
        if kind == mav.MAV_PARAM_TYPE_REAL32:
            return value
        return struct.unpack("<i", struct.pack("<f", value))[0]

    def mode_request(self, mode: Mode) -> tuple[int, int]:
        return MODES[mode]

    def mode_of(self, custom: int) -> Mode | None:
        return next((mode for mode in MODES if custom_mode(mode) == custom), None)
