"""Starts a run's processes, notices when one ends or is stopped, and leaves none behind."""

import contextlib
import gc
import math
import multiprocessing
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Container, Iterable
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path

import psutil

from swarmtag_core.errors import InputError, RunError, SwarmtagError
from swarmtag_core.processes import PRELOADED
from swarmtag_core.storage.files import explained

GRACE = 5.0  # s between asking a process to end and killing it
STOPPED_TIMEOUT = 5  # looks, a second apart, that find a process stopped before it is ended
LAST_LINES = 12


class Supervisor(contextlib.ExitStack):
    """Each process writes to its own file in `logs`, and leads its own session."""

    def __init__(self, logs: Path, preload: Iterable[str] = ()) -> None:
        super().__init__()
        PRELOADED.set_forkserver_preload([__name__, *preload])
        with explained(logs):
            logs.mkdir(parents=True, exist_ok=True)
        self._logs = logs
        self._running: dict[int, BaseProcess] = {}  # by sentinel
        self._jobs: dict[str, tuple[object, ...]] = {}  # by name: the arguments of `_live`
        self._stopped: dict[int, int] = {}  # looks in a row
        self._next_look = 0.0
        self._pipes = self.enter_context(contextlib.ExitStack())  # they outlast the processes
        self.callback(lambda: _end(*self._running.values()))

    def pipe(self) -> tuple[Connection, Connection]:
        """The reading end and the writing end."""
        reader, writer = PRELOADED.Pipe(duplex=False)
        return self._pipes.enter_context(reader), self._pipes.enter_context(writer)

    def start(self, name: str, target: Callable[..., object], *arguments: object) -> None:
        with explained(log := self._log(name)):
            log.touch()
        self._jobs[name] = (log, dict(os.environ), target, arguments)
        self.start_again(name)

    def start_again(self, name: str) -> None:
        """As it was first started. Its log goes on."""
        process = PRELOADED.Process(target=_live, args=self._jobs[name], name=name)
        process.start()
        self._running[process.sentinel] = process

    def stop(self, names: Container[str]) -> None:
        chosen = [key for key, process in self._running.items() if process.name in names]
        _end(*map(self._running.pop, chosen))

    def pids(self) -> dict[str, int | None]:
        return {process.name: process.pid for process in self._running.values()}

    def watch(self, *others: Connection, until: float = math.inf) -> dict[str, SwarmtagError]:
        """Wait until a process ends, one of `others` can be read or the monotonic clock has passed
        `until`. Says how each one ended."""
        ready: list[object] = []
        while not (stopped := self._find_stopped()) and not ready and time.monotonic() < until:
            ready += wait([*others, *self._running], self._next_look - time.monotonic())
        ended = {}
        for sentinel in self._running.keys() & {*ready, *stopped}:
            process = self._running.pop(sentinel)
            name, (status,) = process.name, _end(process)
            ended[name] = self._explain(name, None if sentinel in stopped else status)
        return ended

    def _find_stopped(self) -> list[int]:
        """It goes by the system's word and counts looks, so that neither a slow process nor a
        suspended launcher is mistaken for one."""
        if time.monotonic() < self._next_look:
            return []
        self._next_look = time.monotonic() + 1
        self._stopped = {
            sentinel: self._stopped.get(sentinel, 0) + 1
            for sentinel, process in self._running.items()
            if _is_stopped(process)
        }
        return [sentinel for sentinel, looks in self._stopped.items() if looks > STOPPED_TIMEOUT]

    def _log(self, name: str) -> Path:
        return self._logs / f"{name.replace(' ', '-')}.log"

    def _explain(self, name: str, status: int | None) -> SwarmtagError:
        if status is None:
            how = f"was stopped, as by SIGSTOP, for {STOPPED_TIMEOUT} s, and so was ended"
            return RunError(f"The process '{name}' {how}.")
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        log = self._log(name)
        lines = log.read_text(errors="replace").splitlines()[-LAST_LINES:] if log.exists() else []
        if status == InputError.exit_status and lines:
            return InputError(f"{name.capitalize()}: {lines[-1]}")
        output = f" Its last output, from {log}:\n  " + "\n  ".join(lines) if lines else ""
        return RunError(f"The process '{name}' {how}.{output}")


def _is_stopped(process: BaseProcess) -> bool:
    try:
        return psutil.Process(process.pid).status() == psutil.STATUS_STOPPED
    except psutil.NoSuchProcess:
        return False


def _end(*processes: BaseProcess) -> list[int]:
    """Let each tidy up, then kill what is left of it and of its children. Returns each status."""
    for process in processes:
        process.terminate()
        _signal_group(process, signal.SIGCONT)
    deadline, statuses = time.monotonic() + GRACE, []
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        _signal_group(process, signal.SIGKILL)
        process.join()
        statuses.append(process.exitcode or 0)
        process.close()
    return statuses


def _signal_group(process: BaseProcess, number: int) -> None:
    if process.pid:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, number)


def _live(
    log: Path,
    environment: dict[str, str],
    target: Callable[..., object],
    arguments: tuple[object, ...],
) -> None:
    gc.freeze()  # a collection would copy every page that it shares with the others
    # Ctrl-C then reaches the launcher alone, which ends the rest in order. And where Linux shares
    # the processor by session, a browser would otherwise get as much as the whole swarm.
    os.setsid()
    os.environ.clear()  # the fork server's is that of the launcher's first run
    os.environ.update(environment)
    tempfile.tempdir = None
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
