import click


@click.command("agent", context_settings={"ignore_unknown_options": True}, add_help_option=False)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def command(arguments: tuple[str, ...]) -> None:
    """Run one vehicle's agent, as a board does."""
    from swarmtag_onboard.__main__ import main

    main(list(arguments), "swarmtag agent")
