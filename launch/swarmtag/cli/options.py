"""Arguments and options that several commands share."""

from pathlib import Path

import click

FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, exists=True, path_type=Path)

scenario = click.argument("scenario_name", metavar="[SCENARIO]", default="paper")
teams = click.option("--teams", metavar="8v16", help="Team sizes, red first.")
seed = click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="Default: 0."
)
red, blue = (
    click.option(
        f"--{team}",
        metavar="POLICY",
        default="champion",
        help="A shipped policy or an .onnx file. Default: champion.",
    )
    for team in ("red", "blue")
)
physics = click.option(
    "--physics",
    type=click.Choice(["jsbsim", "equations"], case_sensitive=False),
    default="jsbsim",
    help="Default: jsbsim.",
)
expect = click.option(
    "--expect",
    multiple=True,
    metavar="'red.tags>=11'",
    help="Exit with status 1 unless this holds. May be repeated.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object on stdout.")
