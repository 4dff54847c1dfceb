"""Shows the progress and the outcome of `flash`, `rollback` and `boards`."""

import asyncio
import contextlib
import json
import signal
import sys
from collections.abc import Coroutine, Sequence
from typing import Any

import click
import msgspec
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from swarmtag.cli.report import console
from swarmtag_core.errors import InputError, RunError, SwarmtagError, printable
from swarmtag_core.game.scenario import TEAMS
from swarmtag_ground.flashing.board import Board
from swarmtag_ground.flashing.survey import drift

REFRESH = 0.2  # s
UNWRAPPED = 1000  # columns, so that a file or a pipe gets one line for each board
FINAL_STEPS = ("switched", "unchanged", "checked", "failed")


class Interrupted(SwarmtagError):
    exit_status = 130


def run_with_progress(boards: Sequence[Board], work: Coroutine[Any, Any, None]) -> None:
    """Ctrl-C waits for any switch that is under way, so that the report can say what was done."""

    async def watch() -> None:
        task, stop = asyncio.create_task(work), asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        steps: dict[Board, str] = {}
        with Live(console=console, transient=True, auto_refresh=False) as live:
            while not task.done():
                await asyncio.wait([task], timeout=REFRESH)
                news = {board: board.step for board in boards if steps.get(board) != board.step}
                steps |= news
                if console.is_terminal:
                    live.update(Text("\n".join(_by_label(steps))), refresh=True)
                elif news:
                    console.print("\n".join(_by_label(news)), soft_wrap=True)
                if stop.is_set() and not any(b.in_doubt and not b.error for b in boards):
                    task.cancel()
                    break
        with contextlib.suppress(asyncio.CancelledError):
            await task
        for board in boards:
            if board.step not in FINAL_STEPS:
                board.error, board.step = Interrupted("Stopped."), "stopped"

    asyncio.run(watch())


def show_rollout(boards: Sequence[Board], as_json: bool) -> None:
    """Raises unless every board switched."""
    rows = [_describe(board) | {"outcome": board.step} for board in boards]
    _show(rows, ["outcome"], as_json)
    errors = [board.error for board in boards if board.error]
    if not errors:
        return
    lines = _by_reason({board: str(board.error) for board in boards if board.error})
    mixed = False
    for team in TEAMS:
        members = [board for board in boards if board.vehicle.team == team]
        unsure = [board for board in members if board.in_doubt]
        switched = [board for board in members if board.step == "switched"]
        if unsure or 0 < len(switched) < len(members):
            mixed = True
            states = dict.fromkeys(members, "as before") | dict.fromkeys(switched, "switched")
            states |= dict.fromkeys(unsure, "lost while switching, so on either model")
            lines.append(f"Team {team} differs: {'; '.join(_by_label(states))}.")
        elif members:
            lines.append(f"Team {team} {'switched' if switched else 'is as it was'}.")
    message = "\n".join(["Not every board switched.", *lines])
    if any(isinstance(error, Interrupted) for error in errors):
        raise Interrupted(message)
    refused = not mixed and all(isinstance(error, InputError) for error in errors)
    raise (InputError if refused else RunError)(message)


def show_survey(boards: Sequence[Board], as_json: bool) -> None:
    """Raises unless every board is well, and as the fleet file says."""
    rows, notes = [], {}
    for board in boards:
        facts, differences = board.facts, drift(board, boards)
        fell_back = board.record.fell_back if board.record else ""
        health = "fell back" if fell_back else "ok"
        if board.record and not board.record.current:
            health = "no model"
        if board.error:
            health = "failed" if facts else "unreachable"
        agent = facts and ("armed" if facts.armed else "running" if facts.running else "stopped")
        rows.append(
            _describe(board)
            | {
                "version": facts.manifest.version if facts and facts.manifest else None,
                "health": health,
                "agent": agent,
                "drift": differences,
                "machine": facts and facts.machine,
                "python": facts and facts.target.version,
                "watchdog": facts and facts.systemd,
            }
        )
        drifted = f"Drift: {'; '.join(differences)}." if differences else ""
        if note := " ".join(filter(None, (str(board.error or ""), fell_back, drifted))):
            notes[board] = note
    _show(rows, ["version", "health", "agent", "watchdog"], as_json)
    if notes:
        raise RunError("\n".join(["Not every board is in order.", *_by_reason(notes)]))


def _describe(board: Board) -> dict[str, Any]:
    record = board.record
    return {
        "host": board.host,
        "vehicle": board.vehicle.id,
        "team": board.vehicle.team,
        "model": msgspec.to_builtins(record and record.current),
        "previous": msgspec.to_builtins(record and record.previous),
        "problem": str(board.error or (record and record.fell_back) or ""),
    }


def _show(rows: list[dict[str, Any]], columns: list[str], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps({"boards": rows}))
        return
    table = Table(box=None, pad_edge=False)
    for title in ("host", "id", "team", "model", "latency", *columns):
        table.add_column(title, overflow="fold")
    for row in rows:
        model = row["model"]
        cells = [row["host"], row["vehicle"], row["team"]]
        cells += [model and f"{model['name']} {model['sha256'][:8]}"]
        cells += [model and f"{model['latency'] * 1000:.2f} ms", *(row[name] for name in columns)]
        table.add_row(*(Text(_word(cell)) for cell in cells))
    Console(highlight=False, width=None if sys.stdout.isatty() else UNWRAPPED).print(table)


def _word(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "?" if cell is None else printable(str(cell))


def _group(labels: dict[Board, str]) -> dict[str, str]:
    """The hosts that share each label."""
    return {
        label: ", ".join(board.host for board in labels if labels[board] == label)
        for label in dict.fromkeys(labels.values())
    }


def _by_label(labels: dict[Board, str]) -> list[str]:
    return [f"{label}: {hosts}" for label, hosts in _group(labels).items()]


def _by_reason(reasons: dict[Board, str]) -> list[str]:
    return [printable(f"  {hosts}: {reason}") for reason, hosts in _group(reasons).items()]
