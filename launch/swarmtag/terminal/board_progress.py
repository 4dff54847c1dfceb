"""Shows what each board is doing, while `flash`, `rollback` or `boards` runs."""

import asyncio
import contextlib
from collections.abc import Callable, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from rich.live import Live
from rich.text import Text

from swarmtag.terminal.console import console, say
from swarmtag_core.errors import SwarmtagError
from swarmtag_ground.flashing.board import Board

REFRESH = 0.2  # s
FINAL_STEPS = ("switched", "unchanged", "checked", "failed")


class Interrupted(SwarmtagError):
    exit_status = 130


def run_with_progress(
    boards: Sequence[Board], work: Coroutine[Any, Any, None], stopping: Callable[[], bool]
) -> None:
    """A stop waits for any switch that is under way, so that the report can say what was done."""

    async def watch() -> None:
        task, steps = asyncio.create_task(work), dict[Board, str]()
        with Live(console=console, transient=True, auto_refresh=False) as live:
            while not task.done():
                await asyncio.wait([task], timeout=REFRESH)
                news = {board: board.step for board in boards if steps.get(board) != board.step}
                steps |= news
                if console.is_terminal:
                    live.update(Text("\n".join(by_label(steps))), refresh=True)
                elif news:
                    say("\n".join(by_label(news)))
                if stopping() and not any(b.in_doubt and not b.error for b in boards):
                    task.cancel()
                    break
        with contextlib.suppress(asyncio.CancelledError):
            await task
        for board in boards:
            if board.step not in FINAL_STEPS:
                board.error, board.step = Interrupted("Stopped."), "stopped"

    with ThreadPoolExecutor(1) as thread:  # a notebook's own thread has an event loop already
        thread.submit(asyncio.run, watch()).result()


def hosts_by_label(labels: Mapping[Board, str]) -> dict[str, str]:
    return {
        label: ", ".join(board.host for board in labels if labels[board] == label)
        for label in dict.fromkeys(labels.values())
    }


def by_label(labels: Mapping[Board, str]) -> list[str]:
    return [f"{label}: {hosts}" for label, hosts in hosts_by_label(labels).items()]
