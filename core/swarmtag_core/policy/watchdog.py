"""Stops a model that runs too long. No signal can reach Python while ONNX Runtime is running."""

import threading
import time
import weakref

import onnxruntime

OVERSLEPT = 1.0  # s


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
