from typing import Any

import click

from swarmtag.cli import live_options


@click.command("ground")
@live_options.add(*live_options.MATCH, *live_options.GROUND)
@click.option("--start-boards", is_flag=True, help="Start and stop the agents on the boards.")
def command(**choices: Any) -> None:
    """Run the ground station alone."""
    from swarmtag.live.run import Choices, run

    run(Choices(**choices), {"ground"})
