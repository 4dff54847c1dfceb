import click

from swarmtag.cli import options


@click.command("scenario")
@options.scenario
@options.teams
def command(scenario_name: str, teams: str | None) -> None:
    """Check a scenario and print it whole, as TOML."""
    import msgspec

    from swarmtag_core.game.scenario import load_scenario

    click.echo(msgspec.toml.encode(load_scenario(scenario_name, teams)), nl=False)
