"""`python -m swarmtag_onboard`: the agent, as a board runs it."""

import argparse
import sys

from swarmtag_core.errors import SwarmtagError
from swarmtag_core.live.plan import MAX_VEHICLES
from swarmtag_core.mavlink.transports import FORMS
from swarmtag_core.policy import CPU_PROVIDER
from swarmtag_onboard.agent import run_agent


def main() -> None:
    parser = argparse.ArgumentParser("python -m swarmtag_onboard", description="Fly one vehicle.")
    parser.add_argument("--vehicle", type=int, required=True, help="its MAVLink system id")
    parser.add_argument("--link", required=True, help=f"to the autopilot: {FORMS}")
    parser.add_argument("--simulator", required=True, metavar="tcp://HOST:PORT")
    parser.add_argument("--ground", required=True, metavar="tcp://HOST:PORT")
    parser.add_argument("--model", required=True, metavar="FILE.onnx")
    parser.add_argument("--provider", default=CPU_PROVIDER, help="of ONNX Runtime")
    parser.add_argument(
        "--keys",
        metavar="DIR",
        help="from `swarmtag keys`, for links between machines (default: $SWARMTAG_KEYS)",
    )
    options = parser.parse_args()
    if not 1 <= options.vehicle <= MAX_VEHICLES:
        parser.error(f"--vehicle must be from 1 to {MAX_VEHICLES}")
    try:
        run_agent(**vars(options))
    except SwarmtagError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
