"""Starts a run's processes, notices when one ends, and leaves none behind."""

import contextlib
import gc
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

from swarmtag_core.errors import InputError, RunError, SwarmtagError
from swarmtag_core.processes import PRELOADED

GRACE = 5.0  # s between asking a process to end and killing it
LAST_LINES = 12


class Supervisor:
    """Each process writes to its own file in `logs`, and leads its own process group."""

    def __init__(self, logs: Path, preload: Iterable[str] = ()) -> None:
        self.context = PRELOADED
        self.context.set_forkserver_preload([__name__, *preload])
        self._logs = logs
        self._running: dict[int, BaseProcess] = {}  # by sentinel

    def __enter__(self) -> Supervisor:
        self._logs.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._running.values():
            process.terminate()
        deadline = time.monotonic() + GRACE
        for process in self._running.values():
            process.join(max(deadline - time.monotonic(), 0))
            _reap(process)

    def start(self, name: str, target: Callable[..., object], *arguments: object) -> None:
        process = self.context.Process(
            target=_live, args=(self._log(name), target, arguments), name=name
        )
        process.start()
        self._running[process.sentinel] = process

    def pids(self) -> dict[str, int | None]:
        return {process.name: process.pid for process in self._running.values()}

    def watch(self, *others: Any) -> dict[str, SwarmtagError]:
        """Wait until a process ends or one of `others` can be read. Says how each one ended."""
        ready = wait([*others, *self._running])
        ended = [self._running.pop(item) for item in ready if item in self._running]
        return {process.name: self._explain(process) for process in ended}

    def _log(self, name: str) -> Path:
        return self._logs / f"{name.replace(' ', '-')}.log"

    def _explain(self, process: BaseProcess) -> SwarmtagError:
        process.join()
        status, log = process.exitcode or 0, self._log(process.name)
        _reap(process)
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        lines = log.read_text(errors="replace").splitlines()[-LAST_LINES:] if log.exists() else []
        if status == InputError.exit_status and lines:
            return InputError(f"{process.name.capitalize()}: {lines[-1]}")
        output = f" Its last output, from {log}:\n  " + "\n  ".join(lines) if lines else ""
        return RunError(f"The process '{process.name}' {how}.{output}")


def _reap(process: BaseProcess) -> None:
    """Kill whatever is left of a process and of those that it started."""
    process.kill()
    if process.pid:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    process.join()


def _live(log: Path, target: Callable[..., object], arguments: tuple[object, ...]) -> None:
    gc.freeze()  # a collection would copy every page that it shares with the others
    os.setpgid(0, 0)  # Ctrl-C then reaches the launcher alone, which ends the rest in order
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    threading.Thread(target=_end_with_launcher, daemon=True).start()
    try:
        target(*arguments)
    except SwarmtagError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)


def _end_with_launcher() -> None:
    """The launcher cannot tidy up after SIGKILL, so each process watches for its end."""
    if launcher := multiprocessing.parent_process():
        launcher.join()
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)
        time.sleep(GRACE)
        os.killpg(0, signal.SIGKILL)
