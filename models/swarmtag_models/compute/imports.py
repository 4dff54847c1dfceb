import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def quick_imports() -> Iterator[None]:
    """Pauses the garbage collector, whose passes take a third of the time to import torch."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # to the oldest generation, without a pass over them
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
