"""What a whole match costs on the built-in autopilot, with its recording on.

    python benchmarks/live.py [start] [lockstep] [real-time] [large]

`champion` flies both teams, with a cone too short to tag. So every vehicle stays in play and
decides at every step, which is the worst case.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import psutil
from process_tree import Match, cpu_seconds

from swarmtag_core.game.scenario import load_scenario

PLAY = 30  # s


def start(folder):
    command = [Path(sys.executable).with_name("swarmtag"), "--help"]
    seconds = []
    for _ in range(11):
        began = time.perf_counter()
        subprocess.run(command, capture_output=True, check=True)
        seconds.append(time.perf_counter() - began)
    print(f"--help: {np.median(seconds):.3f} s")


def without_tags(folder, name):
    scenario = load_scenario(name).changed(tag={"range": 0.01}, clock={"duration": PLAY + 2})
    (folder / "scenario.toml").write_bytes(msgspec.toml.encode(scenario))
    return folder / "scenario.toml"


def lockstep(folder):
    match = Match(folder / "run", without_tags(folder, "paper"), "--speed", "max", "--episodes", 3)
    print(f"8v16 in lockstep: play after {match.reach_play():.1f} s,", end=" ")
    result = match.finish()
    print(f"{result['sim_seconds'] / result['wall_seconds']:.1f} x real time")


def real_time(folder, name="paper"):
    match = Match(folder / "run", without_tags(folder, name))
    match.reach_play()
    before = match.measure(cpu_seconds)
    time.sleep(PLAY)
    after = match.measure(cpu_seconds)
    memory = match.measure(lambda pid: psutil.Process(pid).memory_full_info().pss)
    cores = {kind: (sum(after[kind]) - sum(before[kind])) / PLAY for kind in after}
    result, vehicles = match.finish(), len(after["agent"])
    print(
        f"{vehicles} vehicles at real time: {sum(cores.values()):.3f} cores "
        f"({', '.join(f'{kind} {share:.3f}' for kind, share in cores.items())}), "
        f"{cores['agent'] / vehicles * 200:.2f} ms a decision, "
        f"{sum(map(sum, memory.values())) / 1e6:.0f} MB, "
        f"{result['missed_decisions']} of {vehicles * result['sim_seconds'] * 5:.0f} missed, "
        f"{result['sim_seconds'] / result['wall_seconds']:.3f} x real time"
    )


def large(folder):
    real_time(folder, "large")


def main(names):
    parts = {"start": start, "lockstep": lockstep, "real-time": real_time, "large": large}
    for name in names or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main(sys.argv[1:])
