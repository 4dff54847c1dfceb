"""What the processes of a run cost. Linux only."""

import contextlib
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil


def cpu_seconds(pid):
    """Of all its threads, to the nanosecond."""
    total = 0
    for task in Path(f"/proc/{pid}/task").glob("*/schedstat"):
        with contextlib.suppress(OSError):
            total += int(task.read_text().split()[0])
    return total / 1e9


class Match:
    """A `swarmtag match` in the background, which keeps its run in `folder`."""

    def __init__(self, folder, *arguments):
        self.folder, self.began = Path(folder), time.perf_counter()
        command = [sys.executable, "-m", "swarmtag", "match", "--headless", "--json"]
        self.launcher = psutil.Popen(
            [*command, "--out", folder, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def reach_play(self):
        """Wait for the next episode's play. Returns the seconds since the command was given."""
        if not any(line.lower().strip().endswith("play") for line in self.launcher.stderr):
            sys.exit("The match ended before play.")
        return time.perf_counter() - self.began

    def measure(self, cost):
        """`cost(pid)` for each process, by the kind of process."""
        names = {pid: name for name, pid in self._pids().items()}
        costs = {"agent": [], "simulator": [], "ground": [], "launcher": []}
        for process in (self.launcher, *self.launcher.children(recursive=True)):
            costs[names.get(process.pid, "launcher").split()[0]].append(cost(process.pid))
        return costs

    def finish(self, seconds=None):
        stdout, stderr = self.launcher.communicate(timeout=seconds)
        if self.launcher.returncode:
            sys.exit(stderr)
        return json.loads(stdout)

    def _pids(self):
        return json.loads((self.folder / "processes.json").read_text())
