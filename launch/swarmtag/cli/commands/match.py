from typing import Any

import click

from swarmtag.cli import live_options


@click.command("match")
@live_options.add(*live_options.MATCH, *live_options.GROUND)
def command(**choices: Any) -> None:
    """Fly a match over MAVLink, with one agent process per vehicle."""
    from swarmtag.live.run import Choices, run

    run(Choices(**choices), {"simulator", "ground"})
