"""The options that `flash`, `rollback` and `boards` share."""

import click

from swarmtag.cli import options

fleet = click.option(
    "--fleet",
    "fleet_file",
    type=options.FILE,
    default="fleet.toml",
    help="The fleet file. Default: fleet.toml.",
)
team = click.option(
    "--team", type=click.Choice(["red", "blue"], case_sensitive=False), help="Default: both."
)
timeout = click.option(
    "--timeout",
    type=click.FloatRange(0.1, 600),
    default=15.0,
    metavar="SECONDS",
    help="For which a board may stall. Default: 15.",
)
partial = click.option(
    "--partial", is_flag=True, help="Switch the boards that are ready, even if a team-mate is not."
)
