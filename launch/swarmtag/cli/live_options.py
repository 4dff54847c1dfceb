"""The options of `match`, `sim` and `ground`. They fill `live_run.Choices`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from swarmtag.cli import options

AUTOPILOT = click.Choice(["builtin", "ardupilot", "px4"], case_sensitive=False)
AUTOPILOTS = click.option(
    "--autopilot",
    "autopilots",
    type=AUTOPILOT,
    multiple=True,
    help="May be repeated. Default: builtin, and each firmware whose variable is set.",
)
FIRMWARE = (
    click.option(
        "--firmware",
        type=click.Path(path_type=Path),
        help="The SITL program. Default: $SWARMTAG_ARDUPILOT or $SWARMTAG_PX4.",
    ),
    click.option(
        "--parameter", "parameters", multiple=True, metavar="NAME=VALUE", help="Of the firmware."
    ),
    click.option("--open-ports", is_flag=True, help="Run ArduPilot outside a private network."),
)
# Both sides of a match that is spread over machines take these, and must be given them alike.
MATCH = (
    options.scenario,
    options.red,
    options.blue,
    options.teams,
    options.seed,
    click.option("--autopilot", type=AUTOPILOT, default="builtin", help="Default: builtin."),
    *FIRMWARE,
    click.option("--firmware-logs", is_flag=True, help="Keep the firmware's own flight logs."),
    click.option(
        "--speed",
        type=click.Choice(["1", "max"], case_sensitive=False),
        default="1",
        help="Real time (the default), or lockstep as fast as it goes.",
    ),
    click.option("--fleet", "fleet_file", type=options.FILE, help="Boards and their autopilots."),
    click.option("--out", type=options.FOLDER, help="Default: a new folder under runs/."),
)
GROUND = (
    click.option("--episodes", type=click.IntRange(1, 10_000), default=1, metavar="N"),
    click.option("--port", type=click.IntRange(1, 65_535), metavar="N", help="Of the page."),
    click.option("--listen", metavar="HOST", help="The page's address. Default: 127.0.0.1."),
    click.option(
        "--forward",
        metavar="udpout:HOST:PORT",
        help="Pass MAVLink to and from QGroundControl or MAVProxy.",
    ),
    click.option("--headless", is_flag=True, help="Open no browser."),
    click.option("--wait", is_flag=True, help="Leave the start and the end to the operator."),
    options.expect,
    options.as_json,
)


def add(*decorators: Callable[..., Any]) -> Callable[..., Any]:
    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate
