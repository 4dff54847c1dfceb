"""MAVLink 2, on pymavlink's `common` dialect alone: `mavutil` is slow to load and to run."""

from pymavlink.dialects.v20 import common as mav

Message = mav.MAVLink_message

AUTOPILOT_COMPONENT = mav.MAV_COMP_ID_AUTOPILOT1
AGENT_COMPONENT = mav.MAV_COMP_ID_ONBOARD_COMPUTER

# The only masks that both firmwares take. Each drops or misreads others without a word.
RATES_AND_THRUST = mav.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE
POSITION_AND_YAW = 0b1001_1111_1000
