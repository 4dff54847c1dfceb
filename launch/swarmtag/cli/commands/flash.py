import os
from pathlib import Path
from typing import Any

import click

from swarmtag.cli import board_options, options


@click.command("flash")
@click.argument("source", metavar="MODEL")
@board_options.fleet
@board_options.team
@board_options.partial
@click.option("--reset", is_flag=True, help="Install afresh, and trust this machine's signers.")
@board_options.timeout
@options.as_json
def command(
    source: str,
    fleet_file: Path,
    team: Any,
    partial: bool,
    reset: bool,
    timeout: float,
    as_json: bool,
) -> None:
    """Put a shipped policy or an .onnx file on a fleet's boards, setting up any that are new."""
    from swarmtag.cli.board_report import run_with_progress, show_rollout
    from swarmtag_ground.flashing.board import load_boards
    from swarmtag_ground.flashing.rollout import flashing, roll_out
    from swarmtag_models.policies import load_policy, policy_path

    boards = load_boards(fleet_file, team, timeout)
    path = policy_path(source)
    name = os.fsencode(Path(load_policy(source).name).name).decode(errors="replace")
    staging = flashing(path.read_bytes(), name, path, reset)
    run_with_progress(boards, roll_out(boards, staging, partial))
    show_rollout(boards, as_json)
