#!/bin/sh
# Four vehicles on PX4, from $SWARMTAG_PX4 or the PATH.
# It takes any option of `swarmtag sitl`, such as --vehicles 24.
PATH="$(dirname "$0")/../.venv/bin:$PATH"
exec python -m swarmtag sitl --autopilot px4 --vehicles 4 "$@"
