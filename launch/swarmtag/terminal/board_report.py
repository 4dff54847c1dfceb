"""Runs `flash`, `rollback` or `boards` to its end, and says how each board and team fared."""

from collections.abc import Coroutine, Sequence
from typing import Any

import msgspec

from swarmtag.api.boards import FleetResult
from swarmtag.terminal.board_progress import (
    Interrupted,
    by_label,
    hosts_by_label,
    run_with_progress,
)
from swarmtag.terminal.console import deferred_signals
from swarmtag_core.errors import InputError, RunError, printable
from swarmtag_core.game.scenario import TEAMS
from swarmtag_ground.flashing.board import Board
from swarmtag_ground.flashing.survey import drift, survey


def report_rollout(boards: Sequence[Board], work: Coroutine[Any, Any, None]) -> FleetResult:
    """Raises unless every board switched."""
    with deferred_signals() as stopping:
        run_with_progress(boards, work, stopping)
        return _judge_rollout(boards)


def report_survey(boards: Sequence[Board]) -> FleetResult:
    """Raises unless every board is well, and as the fleet file says."""
    with deferred_signals() as stopping:
        run_with_progress(boards, survey(boards), stopping)
        return _judge_survey(boards)


def _judge_rollout(boards: Sequence[Board]) -> FleetResult:
    rows = [_describe(board) | {"outcome": board.step} for board in boards]
    result = FleetResult(rows, ["outcome"])
    errors = [board.error for board in boards if board.error]
    if not errors:
        return result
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
            lines.append(f"Team {team} differs: {'; '.join(by_label(states))}.")
        elif members:
            lines.append(f"Team {team} {'switched' if switched else 'is as it was'}.")
    message = "\n".join(["Not every board switched.", *lines])
    if any(isinstance(error, Interrupted) for error in errors):
        raise Interrupted(message).after(result)
    refused = not mixed and all(isinstance(error, InputError) for error in errors)
    raise (InputError if refused else RunError)(message).after(result)


def _judge_survey(boards: Sequence[Board]) -> FleetResult:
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
    result = FleetResult(rows, ["version", "health", "agent", "watchdog"])
    if notes:
        raise RunError("\n".join(["Not every board is in order.", *_by_reason(notes)])).after(
            result
        )
    return result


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


def _by_reason(reasons: dict[Board, str]) -> list[str]:
    return [printable(f"  {hosts}: {reason}") for reason, hosts in hosts_by_label(reasons).items()]
