from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarmtag.cli import options
from swarmtag_core.errors import InputError

if TYPE_CHECKING:
    from swarmtag_core.game.scenario import TeamName


@click.command("export")
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@click.option(
    "--team",
    type=click.Choice(["red", "blue"], case_sensitive=False),
    help="Needed if both teams learned.",
)
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path))
def command(folder: Path, team: TeamName | None, out: Path) -> None:
    """Write a run's latest checkpoint as an ONNX model file."""
    from swarmtag.cli.report import console
    from swarmtag_models.compute.extras import require_extra

    if out.suffix.lower() != ".onnx":  # any other file there would be lost
        raise InputError(f"--out is {out}, but a model's name must end in .onnx.")
    require_extra("train")
    from swarmtag_models.training.folder import export_run

    samples = export_run(folder, team, out).card.provenance["samples"]
    console.print(f"Wrote {out}, trained on {samples:,} samples.", soft_wrap=True)
