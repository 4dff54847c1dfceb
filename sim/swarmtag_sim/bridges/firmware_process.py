"""A firmware process and its working folder, which are gone once this process is, however so."""

import secrets
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

LAST_LINES = 8

# It learns the firmware's process group, and waits until nobody holds its input open. The whole
# group is killed: PX4's start-up script would go on, and each line of it makes a lock file. Asked
# politely, either firmware would wait for a clock that has stopped.
CLEANER = """trap '' INT TERM HUP
read group && { read _; kill -s KILL -- "-$group"; }
rm -rf -- "$@"
"""
# The firmware names itself to the cleaner, so that there is no moment at which it is unknown.
STARTER = 'echo $$; exec "$@" >&2'


class FirmwareProcess:
    """`litter` are the files that it makes outside its working folder, `home`."""

    _process: subprocess.Popen[bytes]

    def __init__(self, log: Path, litter: Iterable[str] = ()) -> None:
        # PX4's scripts would stumble over a space in the name of the run's folder.
        self.home = Path(tempfile.gettempdir(), f"swarmtag-{secrets.token_hex(8)}")
        self._log = log
        self._cleaner = subprocess.Popen(
            ["/bin/sh", "-c", CLEANER, "cleaner", self.home, *litter],
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.home.mkdir(0o700)

    def start(self, command: list[str], stdin: Any = subprocess.DEVNULL, **options: Any) -> None:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        with self._log.open("ab") as log:
            self._log_start = log.tell()  # after a restart of the simulator, the log goes on
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", STARTER, "swarmtag", *command], cwd=self.home, stdin=stdin,
                stdout=self._cleaner.stdin, stderr=log, process_group=0, **options,
            )  # fmt: skip

    def close(self) -> None:
        self._cleaner.communicate()
        if hasattr(self, "_process"):
            self._process.wait()

    def ending(self, patience: float = 0.0) -> str:
        """How it has ended, if it has, within so many seconds."""
        try:
            status = self._process.wait(patience)
        except subprocess.TimeoutExpired:
            return ""
        return f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"

    def output(self) -> list[str]:
        text = self._log.read_bytes()[self._log_start :].decode(errors="replace")
        return [line for line in text.splitlines() if line]

    def last_output(self) -> str:
        lines = "".join(f"\n  {line}" for line in self.output()[-LAST_LINES:])
        return f" Its last output, from {self._log}:{lines}" if lines else ""
