from pathlib import Path
from typing import Any

import click

from swarmtag.cli import board_options, options


@click.command("rollback")
@board_options.fleet
@board_options.team
@board_options.partial
@board_options.timeout
@options.as_json
def command(fleet_file: Path, team: Any, partial: bool, timeout: float, as_json: bool) -> None:
    """Put a fleet's boards back on the model that they had before."""
    from swarmtag.cli.board_report import run_with_progress, show_rollout
    from swarmtag_ground.flashing.board import load_boards
    from swarmtag_ground.flashing.rollout import roll_out, rolling_back

    boards = load_boards(fleet_file, team, timeout, with_wheels=False)
    run_with_progress(boards, roll_out(boards, rolling_back, partial))
    show_rollout(boards, as_json)
