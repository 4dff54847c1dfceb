"""ArduCopter, as seen over MAVLink."""

from swarmtag_core.firmware.interface import Mode, Parameter, command_timeout, rate_gains
from swarmtag_core.game.scenario import Scenario
from swarmtag_core.mavlink import mav

# GUIDED, BRAKE and LAND. LOITER would obey a throttle stick.
MODES: dict[Mode, int] = {"commanded": 4, "hold": 17, "land": 9}
THRUST_AS_THRUST = 8
BRAKE_OR_LAND = 7  # it lands only if it has no position
CONTINUE_IF_LANDING = 8
EKF3, GROUND_TRUTH = 3, 10  # of AHRS_EKF_TYPE
MIXER = (0.5, 0.5, 0.5)
YAW_LOOP_LEAD = 3.0  # how many times quicker than the airframe's yaw lag the inner loop is


def _metres(name: str, old_name: str, value: float) -> Parameter:
    """Release 4.7.0 renamed these, and went from centimetres and centidegrees to SI and degrees."""
    return Parameter(name, value, old_name, old_scale=100)


class ArduPilot:
    name = "ardupilot"
    title = "ArduCopter"
    stack = "ArduPilot"
    autopilot_type = mav.MAV_AUTOPILOT_ARDUPILOTMEGA
    needs_take_off_command = True
    watches_heartbeat = True
    ground_truth: Parameter | None = Parameter("AHRS_EKF_TYPE", GROUND_TRUTH)

    def motors(self) -> list[Parameter]:
        return [
            Parameter("MOT_THST_EXPO", 1.0),
            Parameter("MOT_SPIN_MIN", 0.0),
            Parameter("MOT_SPIN_MAX", 1.0),
            Parameter("MOT_BAT_VOLT_MAX", 0.0),
        ]

    def parameters(self, scenario: Scenario) -> list[Parameter]:
        return [
            Parameter("GUID_OPTIONS", THRUST_AS_THRUST),  # else it means a rate of climb
            Parameter("GUID_TIMEOUT", command_timeout(scenario)),
            Parameter("ATC_ANGLE_BOOST", 0),  # else thrust grows with tilt
            *self.motors(),
        ]

    def failsafe(self, scenario: Scenario, vehicle: int) -> list[Parameter]:
        """After GUID_TIMEOUT it only levels. So its agent is made its ground station."""
        return [
            Parameter("MAV_GCS_SYSID", vehicle, "SYSID_MYGCS"),
            Parameter("FS_GCS_ENABLE", BRAKE_OR_LAND),
            Parameter("FS_GCS_TIMEOUT", command_timeout(scenario)),
            Parameter("FS_OPTIONS", CONTINUE_IF_LANDING),
        ]

    def tuning(self, scenario: Scenario) -> list[Parameter]:
        airframe = scenario.airframe
        roll, pitch, yaw = rate_gains(airframe, MIXER)
        gains = {"RLL": roll, "PIT": pitch, "YAW": yaw * YAW_LOOP_LEAD}
        return [
            Parameter("FRAME_CLASS", 1),
            Parameter("FRAME_TYPE", 1),  # X
            Parameter("MOT_SPIN_ARM", 0.0),
            Parameter("MOT_THST_HOVER", airframe.hover_throttle),
            Parameter("MOT_HOVER_LEARN", 0),
            *(Parameter(f"ATC_RAT_{axis}_P", gain) for axis, gain in gains.items()),
            *(Parameter(f"ATC_RAT_{axis}_I", gain / 5) for axis, gain in gains.items()),
            *(Parameter(f"ATC_RAT_{axis}_D", 0.0) for axis in gains),
            *(Parameter(f"ATC_RAT_{axis}_FLTT", 0.0) for axis in gains),
            Parameter("ATC_RAT_YAW_FLTE", 0.0),
            Parameter("INS_GYRO_FILTER", 60),
            # Rates are summed into an attitude, which a slow loop would overshoot to catch up
            # with. So the yaw loop is quick, and the airframe's lag shapes the command.
            Parameter("ACRO_RP_RATE_TC", 0.5 / airframe.rate_gain[0]),
            Parameter("PILOT_Y_RATE_TC", 1 / airframe.rate_gain[2]),
            # From 4.7 this limits jerk too, and a low one would add 50 ms to that lag.
            _metres("ATC_ACC_Y_MAX", "ATC_ACCEL_Y_MAX", 720.0),
            # Staging and landing take as long as play, unless they are brisk.
            _metres("ATC_ANGLE_MAX", "ANGLE_MAX", 50.0),
            _metres("WP_SPD", "WPNAV_SPEED", 16.0),
            _metres("WP_SPD_UP", "WPNAV_SPEED_UP", 8.0),
            _metres("WP_SPD_DN", "WPNAV_SPEED_DN", 5.0),
            _metres("WP_ACC", "WPNAV_ACCEL", 5.0),
            _metres("WP_ACC_Z", "WPNAV_ACCEL_Z", 4.0),
            _metres("LAND_SPD_MS", "LAND_SPEED", 1.0),
            _metres("LAND_SPD_HIGH_MS", "LAND_SPEED_HIGH", 7.0),
            _metres("LAND_ALT_LOW_M", "LAND_ALT_LOW", 2.0),
            # There is no radio, and its missing sticks read as hard over.
            Parameter("FS_THR_ENABLE", 0),
            Parameter("LAND_REPOSITION", 0),
            Parameter("PILOT_Y_RATE", 0.0),
        ]

    def encode_parameter(self, value: int | float) -> tuple[float, int]:
        return float(value), mav.MAV_PARAM_TYPE_REAL32

    def decode_parameter(self, value: float, kind: int) -> int | float:
        return value

    def mode_request(self, mode: Mode) -> tuple[int, int]:
        return MODES[mode], 0

    def mode_of(self, custom: int) -> Mode | None:
        return next((mode for mode, number in MODES.items() if number == custom), None)
