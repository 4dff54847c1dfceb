"""Companion boards: their models, their health and their keys."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from swarmtag.api.arguments import AnyPath, PolicySource
from swarmtag.api.entry_points import About, public
from swarmtag.api.results import Outcome, Rows, even_rows
from swarmtag_core.errors import InputError, printable
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.live.plan import MAX_VEHICLES
from swarmtag_core.storage.files import read_bytes
from swarmtag_core.storage.folders import make_folder

if TYPE_CHECKING:
    from rich.console import RenderableType

type FleetFile = Annotated[AnyPath, About("The fleet file.", "FILE")]
type OneTeam = Annotated[TeamName | None, About("Default: both.")]
type Timeout = Annotated[float, About("For which a board may stall.", "SECONDS", (0.1, 600))]
type Partial = Annotated[bool, About("Switch the boards that are ready, even if one is not.")]


@dataclass(frozen=True)
class FleetResult(Outcome):
    """Of `flash`, `rollback` or `boards`."""

    _boards: Rows
    _columns: Sequence[str]

    def table(self) -> Rows:
        """A row for each board, with its model's `sha256` and `latency` in seconds."""
        return even_rows(
            {name: row[name] for name in ("host", "vehicle", "team", "problem", *self._columns)}
            | ({**model, "model": model["name"]} if (model := row["model"]) else {})
            for row in self._boards
        )

    def _content(self) -> object:
        return {"boards": self._boards}

    def __rich__(self) -> RenderableType:
        from rich.table import Table

        table = Table(box=None, pad_edge=False)
        for title in ("host", "id", "team", "model", "latency", *self._columns):
            table.add_column(title, overflow="fold")
        for row in self._boards:
            model, cells = row["model"], [row["host"], row["vehicle"], row["team"]]
            cells += [model and f"{model['name']} {model['sha256'][:8]}"]
            cells += [model and f"{model['latency'] * 1000:.2f} ms"]
            table.add_row(*map(_word, [*cells, *(row[name] for name in self._columns)]))
        return table


def _word(cell: object) -> str:
    if isinstance(cell, bool):
        return "yes" if cell else "no"
    return "?" if cell is None else printable(str(cell))


@public
def flash(
    model: PolicySource,
    *,
    fleet: FleetFile = "fleet.toml",
    team: OneTeam = None,
    partial: Partial = False,
    reset: Annotated[bool, About("Install afresh, and trust this machine's signers.")] = False,
    timeout: Timeout = 15.0,
) -> FleetResult:
    """Put a policy on a fleet's boards, setting up any that are new."""
    from swarmtag.terminal.board_report import report_rollout
    from swarmtag_core.policy.model import MAX_MODEL_BYTES, Policy
    from swarmtag_ground.flashing.board import load_boards
    from swarmtag_ground.flashing.rollout import flashing, roll_out
    from swarmtag_models.policies import SHIPPED, policy_path

    chosen, path = load_boards(Path(fleet), team, timeout), policy_path(model)
    content = read_bytes(path, MAX_MODEL_BYTES, "a model")
    Policy(content, str(model))  # the bytes that are signed are those that passed the self-test
    name = path.stem if path in SHIPPED.values() else path.name
    staging = flashing(content, os.fsencode(name).decode(errors="replace"), path, reset)
    return report_rollout(chosen, roll_out(chosen, staging, partial))


@public
def rollback(
    *,
    fleet: FleetFile = "fleet.toml",
    team: OneTeam = None,
    partial: Partial = False,
    timeout: Timeout = 15.0,
) -> FleetResult:
    """Put a fleet's boards back on the model that they had before."""
    from swarmtag.terminal.board_report import report_rollout
    from swarmtag_ground.flashing.board import load_boards
    from swarmtag_ground.flashing.rollout import roll_out, rolling_back

    chosen = load_boards(Path(fleet), team, timeout, with_wheels=False)
    return report_rollout(chosen, roll_out(chosen, rolling_back, partial))


@public
def boards(
    *, fleet: FleetFile = "fleet.toml", team: OneTeam = None, timeout: Timeout = 15.0
) -> FleetResult:
    """Give each board's model, version, health and latency, and its drift from the fleet file."""
    from swarmtag.terminal.board_report import report_survey
    from swarmtag_ground.flashing.board import load_boards

    return report_survey(load_boards(Path(fleet), team, timeout))


@public
def keys(
    *,
    out: Annotated[AnyPath | None, About("Copy the link's key here.", "DIR")] = None,
    vehicle: Annotated[
        int | None, About("Copy only this vehicle's key, for its agent.", "ID", (1, MAX_VEHICLES))
    ] = None,
) -> Path:
    """Make the keys of the links between machines, and give their folder."""
    from swarmtag_core.live.keys import keys_folder, make_fleet_key, save_key

    if vehicle and not out:
        raise InputError("--vehicle needs --out, the folder for that vehicle's key.")
    key = make_fleet_key(keys_folder())
    if out:
        make_folder(Path(out))
        save_key(key.peer(vehicle) if vehicle else key, Path(out))
    return Path(out or keys_folder())
