from pathlib import Path
from typing import Any

import click

from swarmtag.cli import options

VEHICLE = click.Argument(["vehicle"], type=int)
TEAM = click.Argument(["team"], type=click.Choice(["red", "blue"], case_sensitive=False))
ACTIONS: dict[str, tuple[str, list[click.Parameter]]] = {
    "check": ("Check each agent, its model and its operator link.", []),
    "policy": ("Pick a team's policy for the next episode.", [TEAM, click.Argument(["policy"])]),
    "start": ("Take off, fly to the start and play.", []),
    "hold": ("Stop the clock and hold every vehicle where it is.", []),
    "resume": ("Go on after a hold.", []),
    "land": ("Call the episode off and land every vehicle.", []),
    "withdraw": ("Take one vehicle out and land it.", [VEHICLE]),
    "restore": ("Let a withdrawn vehicle fly the next episode.", [VEHICLE]),
    "rematch": ("Play a new episode, with the same processes.", []),
    "end": ("Land every vehicle and end the run.", []),
}


@click.group("control")
def command() -> None:
    """Operate a running match, and show which vehicles confirmed."""


def _give(action: Any, run: Path | None, timeout: float, as_json: bool, **details: Any) -> None:
    import msgspec

    from swarmtag_ground.control.actions import Control
    from swarmtag_ground.control.status import gather, span
    from swarmtag_ground.remote import find_station, send_control

    receipt = send_control(find_station(run), Control(action, **details), timeout)
    if as_json:
        click.echo(msgspec.json.encode(receipt))
    else:
        count, total = len(receipt.confirmed), len(receipt.confirmed) + len(receipt.waiting)
        click.echo(f"{count} of {total} confirmed: {span(receipt.confirmed) or 'none'}")
        for alert in gather(receipt.waiting):
            click.echo(str(alert))
    if receipt.waiting:
        raise SystemExit(1)


def _add(action: str, purpose: str, arguments: list[click.Parameter]) -> None:
    @command.command(action, help=purpose, params=list(arguments))
    @click.option("--run", type=options.FOLDER, help="Default: the one running under runs/.")
    @click.option(
        "--timeout",
        type=click.FloatRange(0, 600),
        default=30,
        metavar="SECONDS",
        help="How long to wait for confirmations. Default: 30.",
    )
    @options.as_json
    def give(**given: Any) -> None:
        _give(action, **given)


for _action, (_purpose, _arguments) in ACTIONS.items():
    _add(_action, _purpose, _arguments)
