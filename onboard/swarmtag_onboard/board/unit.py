"""The two ways to run the agent: as a systemd user unit, or bare on a board with no systemd."""

import contextlib
import ctypes
import os
import signal
import subprocess
import sys
from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_core.storage.files import write_whole
from swarmtag_onboard.board import RUN

NAME = "swarmtag.service"
VARIABLE = "SWARMTAG_ASSIGNMENT"  # not a file, so that an agent starts on a full disk
PR_SET_PDEATHSIG = 1


def runtime_folder() -> Path | None:
    """That of this user's systemd, if the login has one."""
    folder = os.environ.get("XDG_RUNTIME_DIR")
    return Path(folder) if folder and Path(folder, "systemd/private").exists() else None


def install() -> None:
    if not runtime_folder():
        return
    if os.geteuid() == 0:
        raise InputError("The agent must not run as root. Give this host another User in SSH.")
    text = Path(__file__).with_name(NAME).read_bytes()
    path = Path.home() / ".config/systemd/user" / NAME
    if not path.exists() or path.read_bytes() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, text)
        _systemctl("daemon-reload")


class Unit:
    """systemd starts the agent again if it dies or its watchdog goes unfed."""

    def __init__(self, assignment: str, runtime: Path) -> None:
        install()
        self._log = runtime / "swarmtag.log"
        self._log.write_bytes(b"")
        _systemctl("set-environment", f"{VARIABLE}={assignment}")
        with contextlib.suppress(InputError):  # it is not loaded before its first start
            _systemctl("reset-failed", NAME)
        _systemctl("restart", "--no-block", NAME)

    def is_running(self) -> bool:
        state = _systemctl("show", "--property=ActiveState,Job", NAME).split()
        return "Job=" not in state or not {"ActiveState=inactive", "ActiveState=failed"} & {*state}

    def stop(self) -> None:
        _systemctl("stop", NAME)
        _systemctl("unset-environment", VARIABLE)
        sys.stderr.write(self._log.read_text(errors="replace"))


class Child:
    """It has no watchdog, and ends with this process."""

    def __init__(self, assignment: str) -> None:
        self._process = subprocess.Popen(
            [RUN, "-m", "swarmtag_onboard.board.service"],
            env=os.environ | {VARIABLE: assignment},
            stdin=subprocess.DEVNULL,
            stdout=sys.stderr,
            preexec_fn=lambda: ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL),
        )

    def is_running(self) -> bool:
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()


def start_agent(assignment: str) -> Unit | Child:
    runtime = runtime_folder()
    return Unit(assignment, runtime) if runtime else Child(assignment)


def _systemctl(*arguments: str) -> str:
    done = subprocess.run(["systemctl", "--user", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"`systemctl --user {arguments[0]}` failed there: {done.stderr.strip()}")
    return done.stdout
