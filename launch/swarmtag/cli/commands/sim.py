from typing import Any

import click

from swarmtag.cli import live_options


@click.command("sim")
@live_options.add(*live_options.MATCH)
def command(**choices: Any) -> None:
    """Run the simulator, its autopilots and the agents that have no board."""
    from swarmtag.live.run import Choices, run

    run(Choices(**choices), {"simulator"})
