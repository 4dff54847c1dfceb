#!/bin/sh
# Four vehicles on the built-in autopilot.
# It takes any option of `swarmtag sitl`, such as --vehicles 24.
PATH="$(dirname "$0")/../.venv/bin:$PATH"
exec python -m swarmtag sitl --autopilot builtin --vehicles 4 "$@"
