"""A recording as a table, with a row for each vehicle at each step."""

import csv
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, TextIO

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.live.messages import Report, unpack_array
from swarmtag_core.storage.spreadsheet import as_text
from swarmtag_ground.recording.layout import STATE, Header

if TYPE_CHECKING:
    from swarmtag_ground.recording.reader import Recording

# A column that may have gaps is of text or of floats, as no integer stands for a gap.
COLUMNS: dict[str, type] = {
    "time": float,
    "episode": int,
    "match_phase": str,
    "vehicle": int,
    "team": str,
    "fate": str,
    "held": float,
    "holding": float,
    **dict.fromkeys(STATE, float),
    **dict.fromkeys(("phase", "mode", "policy", "problem"), str),
    "state_age": float,
    "link_loss": float,
    **{f"estimated_{name}": float for name in STATE},
    **{f"command_{name}": float for name in ("roll_rate", "pitch_rate", "yaw_rate", "thrust")},
    "inference_seconds": float,
    "damage": str,
}
DIGITS = 5


def make_table(recording: Recording) -> list[dict[str, Any]]:
    columns = [
        (name, kind, "" if kind is str else math.nan)
        for name, kind in _columns(recording.header).items()
    ]
    return [
        {
            name: gap if cell is None else kind(cell)
            for (name, kind, gap), cell in zip(columns, row, strict=True)
        }
        for row in _rows(recording)
    ]


def write_csv(recording: Recording, file: TextIO) -> None:
    writer = csv.writer(file)
    writer.writerow(map(as_text, _columns(recording.header)))
    writer.writerows(
        [as_text(cell) if isinstance(cell, str) else cell for cell in row]
        for row in _rows(recording)
    )


def _columns(header: Header) -> dict[str, type]:
    return COLUMNS | dict.fromkeys(_score_columns(header), float)


def _score_columns(header: Header) -> dict[str, str]:
    """The team's figures so far, but for those that `fate` shows by counting opponents."""
    figures = header.task.figures
    return {f"team_{name}": name for name, kind in figures.items() if kind != "opponents"}


def _rows(recording: Recording) -> Iterator[list[object]]:
    """A gap is None."""
    header = recording.header
    names = {entry.sha256: entry.name for entry in reversed(header.offered)}
    vehicles, damage = list(header.teams), recording.damage_by_step()
    statuses, figures = header.task.statuses, _score_columns(header)
    for time, truth, reports, status in recording.steps():
        if truth is None:
            continue
        episode, phase = (status.episode, status.phase) if status else (max(truth.episode, 0), None)
        states = _rounded(truth.states, col.STATE_SIZE)
        for index, (vehicle, team) in enumerate(header.teams.items()):
            calls: tuple[object, ...] = (None, None, None)
            if truth.episode == episode:
                target = truth.holding[index]
                calls = (
                    statuses[truth.play_statuses[index]],
                    round(truth.held[index], DIGITS),
                    None if target == col.NOBODY else vehicles[target],
                )
            side = team if header.has_game else None
            row = [time, episode, phase, vehicle, side, *calls, *states[index]]
            row += _report_cells(reports[vehicle], names) if vehicle in reports else []
            row += [*[None] * (len(COLUMNS) - len(row) - 1), damage.get(time)]
            score = truth.score.team(team).figures if truth.episode == episode else {}
            yield [*row, *map(score.get, figures.values())]


def _report_cells(report: Report, names: dict[str, str]) -> list[object]:
    words = (report.phase, report.mode, names.get(report.policy, report.policy), report.problem)
    age = None if report.state_age is None else round(report.state_age, DIGITS)
    cells: list[object] = [*words, age, report.link_loss and round(report.link_loss, DIGITS)]
    if report.own:
        cells += _rounded(report.own, col.OWN_SIZE)[0][: col.STATE_SIZE]
        if decision := report.decision:
            cells += [round(value, DIGITS) for value in decision.command]
            cells.append(round(decision.seconds, 7))
    return cells


def _rounded(data: bytes, columns: int) -> list[list[float]]:
    return unpack_array(data, columns).astype(np.float64).round(DIGITS).tolist()
