"""How fast a match plays on real firmware, and where the CPU goes. Give it a quiet machine.

    python benchmarks/firmware.py ardupilot|px4 [TEAMS] [SECONDS]

Two teams of `chaser` whose cones are too short to tag play for that long, so that every vehicle
flies throughout. The simulator's figure covers the bridges, the referee and the relays.
"""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil


def cpu_seconds(folder: Path) -> Counter[str]:
    seconds: Counter[str] = Counter()
    for name, pid in json.loads((folder / "processes.json").read_text()).items():
        process = psutil.Process(pid)
        seconds[name.split()[0]] += sum(process.cpu_times()[:2])
        for child in process.children():
            seconds["firmware"] += sum(child.cpu_times()[:2])
    return seconds


def main(autopilot: str, teams: str = "8v16", seconds: str = "20") -> None:
    with tempfile.TemporaryDirectory() as name:
        scenario, folder = Path(name, "untagged.toml"), Path(name, "run")
        scenario.write_text(f"clock.duration = {float(seconds)}\ntag.range = 0.1\n")
        command = [
            *(sys.executable, "-m", "swarmtag", "match", scenario, "--out", folder),
            *("--red", "chaser", "--blue", "chaser", "--teams", teams, "--autopilot", autopilot),
            *("--speed", "max", "--headless", "--json"),
        ]
        began, marks = time.monotonic(), {}
        match = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for line in match.stderr:
            print(f"{time.monotonic() - began:6.1f} s  {line}", end="")
            if line.strip() in ("Play", "Landing"):
                marks[line.strip()] = cpu_seconds(folder)
        if match.wait():
            sys.exit(match.returncode)
        result = json.load(match.stdout)
    played = result["sim_seconds"]
    print(f"{played / result['wall_seconds']:.2f} x real time, {result['failsafes']} failsafes")
    costs = marks["Landing"] - marks["Play"]
    for part, spent in costs.items():
        print(f"{part:>10}: {spent / played:.3f} CPU-seconds per simulated second")
    print(f"The simulator costs {costs['simulator'] / costs['firmware']:.2f} of the firmware's CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
