from pathlib import Path
from typing import Any

import click

from swarmtag.cli import board_options, options


@click.command("boards")
@board_options.fleet
@board_options.team
@board_options.timeout
@options.as_json
def command(fleet_file: Path, team: Any, timeout: float, as_json: bool) -> None:
    """Show each board's model, version, health and latency, and its drift from the fleet file."""
    from swarmtag.cli.board_report import run_with_progress, show_survey
    from swarmtag_ground.flashing.board import load_boards
    from swarmtag_ground.flashing.survey import survey

    boards = load_boards(fleet_file, team, timeout)
    run_with_progress(boards, survey(boards))
    show_survey(boards, as_json)
