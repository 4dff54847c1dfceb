"""Starts child processes that do not run the user's script again.

multiprocessing would import `__main__` in each child, so a script that calls swarmtag would need
an `if __name__ == "__main__"` guard.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import context
from types import ModuleType
from typing import Any

_STARTING = threading.Lock()  # or a second thread would put the stand-in back as `__main__`


@contextmanager
def _without_main() -> Iterator[None]:
    with _STARTING:
        main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
        try:
            yield
        finally:
            sys.modules["__main__"] = main


class _SpawnProcess(context.SpawnProcess):
    start = _without_main()(context.SpawnProcess.start)


class _ForkServerProcess(context.ForkServerProcess):
    start = _without_main()(context.ForkServerProcess.start)


SPAWN: Any = context.SpawnContext()
SPAWN.Process = _SpawnProcess

# Forking from a server that has done the imports starts a process twenty times as fast. On macOS
# the system's libraries do not survive a fork.
PRELOADED: Any = SPAWN
if sys.platform == "linux":
    PRELOADED = context.ForkServerContext()
    PRELOADED.Process = _ForkServerProcess
