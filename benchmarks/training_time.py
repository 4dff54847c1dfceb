"""Times `train --blue chaser` from the command to the model file, and scores it in JSBSim."""

import argparse
import resource
import shlex
import subprocess
import sys
import time
from pathlib import Path

import swarmtag

EPISODES = 100


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command, seed, out):
    words = [*command, "train", "--blue", "chaser", "--seed", str(seed), "--out", str(out)]
    started, cpu, metrics = time.perf_counter(), cpu_seconds(), out / "metrics.jsonl"
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.02)
        first = time.perf_counter() - started
    seconds, cpu = time.perf_counter() - started, cpu_seconds() - cpu
    if process.returncode:
        sys.exit(f"This failed: {shlex.join(words)}")
    run = swarmtag.TrainingRun(out)
    red = swarmtag.evaluate(red=run.policy("red"), blue="chaser", episodes=EPISODES, seed=seed).red
    last = run.table()[-1]
    print(
        f"{out.name}: {red.tags:.2f} tags in {seconds:.1f} s ({cpu:.0f} of CPU), first update "
        f"after {first:.1f} s, {last['samples'] / last['cpu_seconds']:,.0f} samples a CPU-second",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder for the runs")
    parser.add_argument("--seeds", type=int, nargs="+", default=range(101, 106))
    parser.add_argument("--beside", help="the command of another version, to time in turn")
    options = parser.parse_args()
    for seed in options.seeds:
        measure([sys.executable, "-m", "swarmtag"], seed, options.out / f"seed-{seed}")
        if options.beside:
            measure(shlex.split(options.beside), seed, options.out / f"beside-{seed}")
