"""The columns of every array that crosses a package, with their frames and units.

The arena's frame is north-east-down from the ground at its centre, so height is -DOWN. The body's
frame is front-right-down. Plain integers serve Numba, NumPy and torch alike.
"""

# A vehicle's state: m, m/s, rad (yaw within +-pi) and body rates in rad/s.
NORTH, EAST, DOWN = 0, 1, 2
V_NORTH, V_EAST, V_DOWN = 3, 4, 5
ROLL, PITCH, YAW = 6, 7, 8
ROLL_RATE, PITCH_RATE, YAW_RATE = 9, 10, 11
STATE_SIZE = 12
POSITION, VELOCITY = slice(NORTH, DOWN + 1), slice(V_NORTH, V_DOWN + 1)
ATTITUDE, RATES = slice(ROLL, YAW + 1), slice(ROLL_RATE, YAW_RATE + 1)

# What a vehicle knows of itself: its state, then these, in seconds.
HELD, TIME_LEFT = 12, 13
OWN_SIZE = 14

# A contact: POSITION and VELOCITY in the arena's frame, then these.
HEADING = 6  # rad
OPPONENT = 7  # 1, or 0 for a team-mate
CONTACT_SIZE = 8

# A marker, such as a flag or a goal: POSITION in the arena's frame, then these.
MARKER_RADIUS = 3  # m
MARKER_KIND = 4  # a small whole number, which the task chooses
MARKER_TEAM = 5  # from a task RED, BLUE or NOBODY; as sensed 1 for ours, -1 for theirs, else 0
MARKER_VALUE = 6  # the task's own, best within +-1
MARKER_PRESENT = 7  # from a task HIDDEN, IN_SIGHT or EVERYWHERE; as sensed 1, or 0 in an empty slot
MARKER_SIZE = 8
RED, BLUE = 0, 1
HIDDEN, IN_SIGHT, EVERYWHERE = 0, 1, 2  # from where a marker is sensed

# A pillar: NORTH and EAST of its axis, then these.
PILLAR_RADIUS = 2  # m
PILLAR_SIZE = 4

PRESENT = -1  # the last column of each optional input: 1, or 0 in an empty slot

# The rules as a policy is told them: the arena, then its team's limits, senses and cone.
RADIUS, FLOOR, CEILING = 0, 1, 2
MAX_ROLL_RATE, MAX_PITCH_RATE, MAX_YAW_RATE, MIN_THRUST, MAX_THRUST, MAX_TILT = 3, 4, 5, 6, 7, 8
SENSE_RANGE, TAG_RANGE, TAG_HALF_ANGLE, TAG_HOLD = 9, 10, 11, 12
RULES_SIZE = 13

# A command: body rates in rad/s, and thrust as a multiple of the weight.
COMMAND_ROLL, COMMAND_PITCH, COMMAND_YAW, THRUST = 0, 1, 2, 3
COMMAND_SIZE = 4

# The values of an array of play statuses, and of an array of vehicle indices.
IN_PLAY, TAGGED, LEFT_ARENA, WITHDRAWN = 0, 1, 2, 3
ABSENT = 4  # no part of this match, in an arena made for larger teams
NOBODY = -1
