from pathlib import Path
from typing import Any

import click

from swarmtag.cli import live_options, options


@click.command("compare")
@click.argument("policy")
@options.scenario
@click.option("--against", metavar="POLICY", default="chaser", help="Default: chaser.")
@click.option(
    "--team",
    type=click.Choice(["red", "blue"], case_sensitive=False),
    default="red",
    help="That POLICY flies. Default: red.",
)
@options.teams
@options.seed
@click.option(
    "--episodes", type=click.IntRange(1, 10_000), default=10, metavar="N", help="Default: 10."
)
@live_options.add(live_options.AUTOPILOTS, *live_options.FIRMWARE)
@click.option("--out", type=options.FOLDER, help="Default: a new folder under runs/.")
@options.as_json
def command(out: Path | None, as_json: bool, **asked: Any) -> None:
    """Play the same seeds on Eq. 1, JSBSim, the built-in autopilot and firmware."""
    from swarmtag.step_test.comparison import compare, show_comparison

    show_comparison(compare(out=out, **asked), as_json)
