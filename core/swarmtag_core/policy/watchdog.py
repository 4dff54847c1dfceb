"""Stops a model that runs too long. No signal can reach Python while ONNX Runtime is running."""

import threading
import time
import weakref
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

import onnxruntime

OVERSLEPT = 1.0  # s
GRACE = 1.0  # s for a run to end once it is told to

T = TypeVar("T")


class Watchdog:
    """`with watchdog as options:` ends a run with those options after `patience` seconds.

    Its thread is never woken, but looks in when a run would be due, so that a run costs nothing.
    """

    def __init__(self, patience: float) -> None:
        self.patience = patience
        self.fired = False  # during the last run
        self._options = onnxruntime.RunOptions()
        self._began: float | None = None
        threading.Thread(target=Watchdog._watch, args=(weakref.ref(self),), daemon=True).start()

    def __enter__(self) -> onnxruntime.RunOptions:
        if self.fired:
            self.fired = self._options.terminate = False
        self._began = time.monotonic()
        return self._options

    def __exit__(self, *_: object) -> None:
        self._began = None

    def supervise(self, work: Callable[[], T]) -> T:
        """ONNX Runtime stops only between operations. So `work` is done in a thread, which is
        abandoned with a `TimeoutError` if one of its runs hangs inside an operation."""
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        overdue = False
        while not wait([future], GRACE).done:
            if overdue and self.fired:
                raise TimeoutError
            overdue = self.fired
        return future.result()

    @staticmethod
    def _watch(reference: "weakref.ref[Watchdog]") -> None:
        woke = 0.0  # from the last time that the whole process was stopped, as by Ctrl-Z
        while watchdog := reference():
            began, pause = watchdog._began, watchdog.patience
            if began is not None and (left := max(began, woke) + pause - time.monotonic()) > 0:
                pause = left
            elif began is not None:
                watchdog._options.terminate = watchdog.fired = True
            del watchdog  # so that the thread ends with it
            due = time.monotonic() + pause
            time.sleep(pause)
            if time.monotonic() - due > OVERSLEPT:
                woke = time.monotonic()
