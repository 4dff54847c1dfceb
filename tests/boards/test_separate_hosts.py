"""`sim`, `ground` and `agent`, started by hand on four hosts, in real time."""

import subprocess
import sys
import time
from contextlib import closing

import tomli_w

from swarmtag_models.policies import policy_path
from swarmtag_sim.bridges.relay import End
from swarmtag_sim.bridges.terminal import Terminal

from .lab import GROUND, inside

SIMULATOR = "10.77.0.1"


def test_agents_fly_over_udp_tcp_and_serial(isolation, lab_apart, cli, autopilot):
    lab = lab_apart
    simulator, *boards = (inside(lab.add().sshd) for _ in range(3))
    near, far = (lab.enter_context(closing(Terminal())) for _ in range(2))
    links = [f"udpout:{SIMULATOR}:14001", f"tcp:{SIMULATOR}:14002", f"serial:{near.path}:921600"]
    vehicles = [
        {"id": number, "team": "red" if number < 3 else "blue", "host": f"h{number}", "link": link}
        for number, link in enumerate(links, 1)
    ]
    vehicles[2]["far_end"] = f"serial:{far.path}:921600"
    fleet = {"ground": GROUND, "simulator": SIMULATOR, "vehicle": vehicles}
    lab.fleet.write_text(tomli_w.dumps(fleet))
    (lab.folder / "near.toml").write_text(
        "start = {front = 25, low = 18, high = 19, position_jitter = 0}"
    )

    def start(host, *arguments):
        command = [*host, sys.executable, "-m", "swarmtag", *map(str, arguments)]
        process = subprocess.Popen(command, cwd=lab.folder, env=lab.environment)
        lab.callback(process.wait)
        lab.callback(process.terminate)

    hubs = ("--simulator", f"tcp://{SIMULATOR}:15001", "--ground", f"tcp://{GROUND}:15002")
    for number, link in enumerate(links, 1):
        cli(
            "keys",
            "--vehicle",
            number,
            "--out",
            keys := lab.folder / f"{number}",
            env=lab.environment,
        )
        own = ("--vehicle", number, "--link", link, "--keys", keys)
        start(
            boards[number % 2],
            "agent",
            *own,
            *hubs,
            "--model",
            policy_path("chaser" if number < 3 else "hover"),
        )
    choices = (
        "near.toml",
        "--teams",
        "2v1",
        "--red",
        "chaser",
        "--blue",
        "hover",
        "--autopilot",
        autopilot,
    )
    start(simulator, "sim", *choices, "--fleet", lab.fleet)
    ground, (one, other) = (
        lab.start(
            "ground",
            *choices,
            "--headless",
            "--expect",
            "red.tags==1",
            "--expect",
            "dropped_agents==0",
        ),
        (End(near), End(far)),
    )
    while ground.poll() is None:
        other.write(one.read())
        one.write(other.read())
        time.sleep(0.002)
    assert ground.returncode == 0, ground.communicate()
