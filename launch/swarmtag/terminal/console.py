"""Lines of news, warnings and progress bars."""

import html
import signal
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from rich.console import Console
from rich.progress import Progress

from swarmtag_core.errors import SwarmtagWarning

LOG_PERIOD, NOTEBOOK_PERIOD = 10.0, 0.25  # s between reports

IN_NOTEBOOK = Console().is_jupyter
console = Console(
    stderr=not IN_NOTEBOOK,
    highlight=False,
    markup=False,
    emoji=False,
    force_jupyter=False,
    force_terminal=False if IN_NOTEBOOK else None,  # a kernel sets FORCE_COLOR, as if it were one
)


def say(message: str) -> None:
    console.print(message, soft_wrap=True)


def warn(message: str) -> None:
    ours = (str(Path(__file__).parents[1]),)
    warnings.warn(message, SwarmtagWarning, skip_file_prefixes=ours)


class Advance(Protocol):
    def __call__(self, done: int, text: str = "", /) -> None: ...


@contextmanager
def progress_bar(total: int, title: str) -> Iterator[Advance]:
    """A bar in a terminal or a notebook, and in a log a line now and then."""
    show, period = (_notebook_bar(), NOTEBOOK_PERIOD) if IN_NOTEBOOK else (_log, LOG_PERIOD)
    shown_at = time.monotonic()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=total)

        def advance(done: int, text: str = "") -> None:
            nonlocal shown_at
            bar.update(task, completed=done, description=text or title)
            due = time.monotonic() - shown_at >= period or (IN_NOTEBOOK and done >= total)
            if bar.disable and due:
                shown_at = time.monotonic()
                show(min(done / total, 1), text or title)

        yield advance


def _log(share: float, text: str) -> None:
    say(f"{share:.0%}: {text}")


def _notebook_bar() -> Callable[[float, str], None]:
    """Plain HTML, where rich's own bar would need ipywidgets."""
    from IPython.display import display

    output = display({"text/plain": ""}, raw=True, display_id=True)

    def show(share: float, text: str) -> None:
        bar = f'<progress value="{share:.3f}"></progress> {html.escape(text)}'
        output.update({"text/html": bar, "text/plain": f"{share:.0%}: {text}"}, raw=True)

    return show


@contextmanager
def deferred_signals() -> Iterator[Callable[[], bool]]:
    """Ctrl-C and SIGTERM act only when the block ends. It is given whether one is waiting."""
    waiting: list[int] = []

    def defer(number: int, frame: object) -> None:
        waiting.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C does not wait

    on_main = threading.current_thread() is threading.main_thread()
    numbers = (signal.SIGINT, signal.SIGTERM) if on_main else ()
    before = {number: signal.signal(number, defer) for number in numbers}
    try:
        yield lambda: bool(waiting)
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if waiting:
        signal.raise_signal(waiting[0])
