"""How soon a swarm can arm: `swarmtag sitl`, beside a plain loop. Give it a quiet machine.

    unshare -n sh -c 'ip link set lo up; python benchmarks/firmware_start.py ardupilot|px4 [COUNT]'

The loop gives each process the command line that upstream's launcher does, and the firmware's own
physics: sim_vehicle.py's `+` model, and SIH under PX4's sitl_multiple_run.sh. It leaves out their
build, pauses and MAVProxy. Those processes listen on every interface, hence the namespace.
ArduCopter must be in its source tree, which has the parameters that sim_vehicle.py gives it.

On both sides a vehicle is ready when it passes its arming checks in a mode that needs a position.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import psutil

from swarmtag.live.firmware_choices import find_program
from swarmtag_core.firmware import BY_NAME
from swarmtag_core.frames import SITE_LATITUDE, SITE_LONGITUDE
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.requests import Requests
from swarmtag_sim.bridges.firmware_process import FirmwareProcess
from swarmtag_sim.bridges.relay import passes_arming_checks

HEARD = {mav.MAVLINK_MSG_ID_HEARTBEAT, mav.MAVLINK_MSG_ID_SYS_STATUS}
PATIENCE = 300.0  # s


def start_plainly(stack: ExitStack, autopilot: str, n: int, folder: Path) -> Link:
    program = find_program(autopilot)
    if autopilot == "px4":
        command = [program, "-i", n, "-d", program.parents[1] / "etc"]
        litter, address = [f"/tmp/px4_lock-{n}", f"/tmp/px4-sock-{n}"], f"udpout:{{}}:{14580 + n}"
    else:
        defaults = program.parents[3] / "Tools/autotest/default_params/copter.parm"
        command = [
            *(program, "--model", "+", "--speedup", 1, "--slave", 0, "--defaults", defaults),
            *(f"-I{n}", "--home", f"{SITE_LATITUDE},{SITE_LONGITUDE},0,0", "--sysid", n + 1),
        ]
        litter, address = [], f"tcp:{{}}:{5760 + 10 * n}"
    process = stack.enter_context(closing(FirmwareProcess(folder / f"{n}.log", litter)))
    process.start(list(map(str, command)), env=os.environ | {"PX4_SIM_MODEL": "sihsim_quadx"})
    return stack.enter_context(closing(Link(address.format("127.0.0.1"), 255, 190, HEARD, HEARD)))


def is_ready(link: Link, autopilot: str, vehicle: int) -> bool:
    firmware, requests = BY_NAME[autopilot], Requests(vehicle)
    heard = {message.get_type(): message for message in link.receive()}
    asked = [requests.heartbeat(), *(requests.stream(message, 4) for message in HEARD)]
    if len(heard) < len(HEARD):
        link.send(asked)
    elif not firmware.mode_of(heard["HEARTBEAT"].custom_mode):
        link.send([requests.mode(firmware, "commanded" if autopilot == "ardupilot" else "hold")])
    else:
        return passes_arming_checks(heard["SYS_STATUS"])
    return False


def plain_loop(autopilot: str, count: int, folder: Path) -> float:
    began = time.monotonic()
    with ExitStack() as stack:
        waiting = {n + 1: start_plainly(stack, autopilot, n, folder) for n in range(count)}
        while waiting := {
            v: link for v, link in waiting.items() if not is_ready(link, autopilot, v)
        }:
            if time.monotonic() - began > PATIENCE:
                sys.exit(f"The plain loop's vehicles {list(waiting)} never became ready.")
            time.sleep(0.25)
        return time.monotonic() - began


def ours(autopilot: str, count: int, folder: Path) -> float:
    command = [sys.executable, "-m", "swarmtag", "sitl", f"--autopilot={autopilot}", "--headless"]
    command += [f"--vehicles={count}", f"--out={folder}", "--seconds=0.2", "--json"]
    began = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as swarm:
        assert len(json.loads(swarm.stdout.readline())["vehicles"]) == count
        return time.monotonic() - began


def main(autopilot: str, count: str = "24") -> None:
    if any(state.isup for name, state in psutil.net_if_stats().items() if name != "lo"):
        sys.exit(__doc__)
    seconds = {}
    with tempfile.TemporaryDirectory() as folder:
        for start in (ours, plain_loop):
            seconds[start] = start(autopilot, int(count), Path(folder, start.__name__))
            print(f"{start.__name__:>10}: {seconds[start]:.1f} s", flush=True)
    print(f"{'ratio':>10}: {seconds[ours] / seconds[plain_loop]:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
