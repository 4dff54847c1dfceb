#!/bin/sh
# Four vehicles on ArduCopter, from $SWARMTAG_ARDUPILOT or the PATH.
# It takes any option of `swarmtag sitl`, such as --vehicles 24.
PATH="$(dirname "$0")/../.venv/bin:$PATH"
exec python -m swarmtag sitl --autopilot ardupilot --vehicles 4 "$@"
