"""What a flashed board runs: its model store, its agent's service, and its end of SSH."""

from pathlib import Path

# The installer, which runs before this package is there, knows these names too.
ROOT = Path.home() / ".local/share/swarmtag"
PROGRAM = ROOT / "program"  # a link to the live one
RUN = PROGRAM / "run"  # the board's Python, with the program and its libraries on its path

# Each is true while a process holds a lock on it, so none outlives a crash or needs the disk.
RUNNING, ARMED = ROOT / "running.lock", ROOT / "armed.lock"
