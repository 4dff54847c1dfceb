"""Flashes that are killed or meet a full disk. The tests run a few, the benchmark hundreds."""

import os
import random
import time
from collections import Counter

from swarmtag_models.policies import load_policy

NAMES = ("hover", "evader", "chaser")
KINDS = ("ground killed", "board killed", "disk full")
DISK = "4M"
PAGE = 4096


def suffer(lab, host, count, seed=0):
    """Go on until `count` flashes have been cut short, and count each kind's outcomes.

    It fails unless the board starts the old or the new model after each.
    """
    rng, outcomes = random.Random(seed), Counter()
    hashes = {name: load_policy(name).sha256 for name in NAMES}
    lab.cli("flash", NAMES[0])
    old = NAMES[0]
    while (number := outcomes.total()) < count:
        kind, new = KINDS[number % len(KINDS)], rng.choice([n for n in NAMES if n != old])
        install = rng.random() < 0.2
        if kind == "disk full":
            _fill(host, leaving=PAGE * rng.randrange(200 if install else 8))
        flash = lab.start("flash", new, *["--reset"] * install)
        if kind != "disk full":
            # Most of a flash is spent on imports, so the kill is timed from its first write.
            watched = host.root / ("programs" if install else "models")
            before = set(watched.iterdir())
            while flash.poll() is None and set(watched.iterdir()) <= before:
                time.sleep(0.001)
            time.sleep(rng.uniform(0, 1.5 if install else 0.02))
            (flash.kill if kind == "ground killed" else host.kill_all)()
        _, said = flash.communicate()
        assert "Traceback" not in said, said
        while host.processes():
            time.sleep(0.01)

        started = host.start_model()  # with the disk still full
        assert started in (hashes[old], hashes[new])
        assert flash.returncode != 0 or started == hashes[new]
        assert not host.record()["fell_back"]
        if flash.returncode != 0:
            work = "set-up" if install else "flash"
            outcomes[kind, work, "new" if started == hashes[new] else "old"] += 1
        old = new if started == hashes[new] else old
        (host.home / "filler").unlink(missing_ok=True)
    return outcomes


def _fill(host, leaving):
    disk = os.statvfs(host.home)
    (host.home / "filler").write_bytes(bytes(max(disk.f_bavail * disk.f_frsize - leaving, 0)))
