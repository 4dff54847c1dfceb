"""Exports a recording as CSV, with a row for each vehicle at each step."""

import csv
from typing import TextIO

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.live.messages import Report, unpack_array
from swarmtag_ground.recording.reader import Recording

STATE = (
    *("north", "east", "down", "v_north", "v_east", "v_down"),
    *("roll", "pitch", "yaw", "roll_rate", "pitch_rate", "yaw_rate"),
)
COLUMNS = (
    *("time", "episode", "match_phase", "vehicle", "team", "fate", "held", "holding"),
    *STATE,
    *("phase", "mode", "policy", "problem", "state_age", "link_loss"),
    *(f"estimated_{name}" for name in STATE),
    *(f"command_{name}" for name in ("roll_rate", "pitch_rate", "yaw_rate", "thrust")),
    "inference_seconds",
)
PLAY_STATUSES = {
    col.IN_PLAY: "in play",
    col.TAGGED: "tagged",
    col.LEFT_ARENA: "left arena",
    col.WITHDRAWN: "withdrawn",
}
DIGITS = 5


def write_csv(recording: Recording, file: TextIO) -> None:
    header, writer = recording.header, csv.writer(file)
    names = {entry.sha256: entry.name for entry in reversed(header.offered)}
    vehicles = list(header.teams)
    writer.writerow(COLUMNS)
    for time, truth, reports, status in recording.steps():
        if truth is None:
            continue
        episode, phase = (status.episode, status.phase) if status else (0, "")
        if not truth.over:  # a status may trail the truth by a step or two
            episode, phase = truth.episode, "play"
        states = _rounded(truth.states, col.STATE_SIZE)
        for index, (vehicle, team) in enumerate(header.teams.items()):
            calls: tuple[object, ...] = ("", "", "")
            if truth.episode == episode:
                target = truth.holding[index]
                held, holding = round(truth.held[index], DIGITS), vehicles[target]
                calls = (
                    PLAY_STATUSES[truth.play_statuses[index]],
                    held,
                    "" if target == col.NOBODY else holding,
                )
            row = [time, episode, phase, vehicle, team, *calls, *states[index]]
            row += _report_cells(reports[vehicle], names) if vehicle in reports else []
            writer.writerow(row + [""] * (len(COLUMNS) - len(row)))


def _report_cells(report: Report, names: dict[str, str]) -> list[object]:
    words = (report.phase, report.mode, names.get(report.policy, report.policy), report.problem)
    age = "" if report.state_age is None else round(report.state_age, DIGITS)
    cells: list[object] = [*map(_as_text, words), age, round(report.link_loss, DIGITS)]
    if report.own:
        cells += _rounded(report.own, col.OWN_SIZE)[0][: col.STATE_SIZE]
        if decision := report.decision:
            cells += [round(value, DIGITS) for value in decision.command]
            cells.append(round(decision.seconds, 7))
    return cells


def _rounded(data: bytes, columns: int) -> list[list[float]]:
    return unpack_array(data, columns).astype(np.float64).round(DIGITS).tolist()


def _as_text(text: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
