from pathlib import Path

import click

from swarmtag.cli import options


@click.command("keys")
@click.option("--out", type=options.FOLDER, help="Copy the link's key here, for another machine.")
@click.option(
    "--vehicle",
    type=click.IntRange(1, 254),
    metavar="ID",
    help="Copy only this vehicle's key, for an agent that is started by hand.",
)
def command(out: Path | None, vehicle: int | None) -> None:
    """Make the keys of the links between machines, and print their folder."""
    from swarmtag_core.errors import InputError
    from swarmtag_core.live.keys import keys_folder, make_fleet_key, save_key
    from swarmtag_core.storage.folders import make_folder

    if vehicle and not out:
        raise InputError("--vehicle needs --out, the folder for that vehicle's key.")
    key = make_fleet_key(keys_folder())
    if out:
        make_folder(out)
        save_key(key.peer(vehicle) if vehicle else key, out)
    click.echo(out or keys_folder())
