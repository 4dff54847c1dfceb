"""Whether matches survive random faults, and whether rematches grow any process.

python benchmarks/endurance.py faults [MATCHES [FIRST_SEED]]
python benchmarks/endurance.py rematches [MINUTES]
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np
import psutil
from process_tree import Match

from swarmtag_core import columns as col
from swarmtag_core.live.messages import unpack_array
from swarmtag_ground.recording.reader import Recording

HANG = 120  # s of wall time
NEAR_GROUND, CRASH = 2.0, 3.0  # m, and m/s there


def draw_faults(rng):
    def when():
        start = rng.uniform(0, 40)
        end = rng.choice([start + rng.uniform(0.2, 3), start + rng.uniform(3, 40), 3600])
        team = rng.choice(["red", "blue", "both"])
        return {"start": start, "end": end, "team": team, "share": rng.choice([0.3, 0.6, 1])}

    def link():
        name, loss = rng.choice(["autopilot", "simulator", "ground", "all"]), rng.random()
        delay, jitter = rng.choice([0, 0.1, 0.5, 2]), rng.choice([0, 0.1, 0.5])
        return {"link": name, "loss": rng.choice([0, loss, 1]), "delay": delay, "jitter": jitter}

    kinds = {
        "link": link,
        "sensor": lambda: {"dropout": rng.random()},
        "wind": lambda: {"north": rng.uniform(-8, 8), "east": rng.uniform(-8, 8)},
        "kill": dict,
    }
    faults = {}
    for kind in rng.choices(list(kinds), [3, 1, 1, 1], k=rng.randint(1, 5)):
        faults.setdefault(kind, []).append(when() | kinds[kind]())
    return faults


def hardest_landing(folder):
    """The greatest speed near the ground after play began, m/s."""
    steps = (step.snapshot for step in Recording(folder).steps() if step.snapshot)
    states = np.concatenate(
        [unpack_array(step.states, col.STATE_SIZE) for step in steps if step.episode >= 0]
    )
    low = states[-states[:, col.DOWN] < NEAR_GROUND]
    return np.linalg.norm(low[:, col.VELOCITY], axis=1).max(initial=0)


def faults(matches=200, first_seed=0):
    failsafes, landings = 0, {}
    for seed in range(first_seed, first_seed + matches):
        rng = random.Random(seed)
        with tempfile.TemporaryDirectory() as folder:
            scenario, teams = Path(folder, "s.toml"), f"{rng.randint(1, 3)}v{rng.randint(1, 4)}"
            scenario.write_bytes(msgspec.toml.encode({"faults": draw_faults(rng)}))
            options = ("--teams", teams, "--seed", seed, "--speed", "max")
            match = Match(Path(folder, "run"), scenario, *options)
            result = match.finish(HANG)
            if not (match.folder / "result.json").exists() or result["episodes"] != 1:
                sys.exit(f"Seed {seed} lost its result.")
            failsafes += result["failsafes"]
            landings[seed] = hardest_landing(match.folder)
        print(f"seed {seed}: {landings[seed]:.1f} m/s near the ground", file=sys.stderr)
    crashes = [seed for seed, speed in landings.items() if speed > CRASH]
    print(
        f"{matches} matches ended with a result, after {failsafes} failsafes. At most "
        f"{max(landings.values()):.1f} m/s near the ground; seeds above {CRASH:g}: {crashes}"
    )


def rematches(minutes=60):
    def memory(pid):
        return psutil.Process(pid).memory_info().rss

    with tempfile.TemporaryDirectory() as folder:
        match = Match(Path(folder, "run"), "--teams", "2v3", "--episodes", 10_000)
        match.reach_play()
        match.reach_play()  # by now every path has run once
        before, began, episodes = match.measure(memory), time.monotonic(), 0
        while time.monotonic() - began < minutes * 60:
            match.reach_play()
            episodes += 1
        after = match.measure(memory)
        match.launcher.terminate()
        match.launcher.wait()
    print(f"{episodes} rematches of 2v3 in {(time.monotonic() - began) / 60:.0f} minutes")
    for kind in before:
        growth = max(new / old - 1 for old, new in zip(before[kind], after[kind], strict=True))
        print(f"{kind:10} {max(after[kind]) / 1e6:4.0f} MB, grew by at most {growth:.1%}")


if __name__ == "__main__":
    {"faults": faults, "rematches": rematches}[sys.argv[1]](*map(int, sys.argv[2:]))
