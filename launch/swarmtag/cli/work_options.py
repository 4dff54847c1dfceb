"""Options that say where the work of a command runs."""

import click

workers = click.option(
    "--workers", type=click.IntRange(1, 256), metavar="N", help="Processes. Default: one per CPU."
)
ray = click.option(
    "--ray", metavar="HOST:PORT", help="Work on this Ray cluster, from one of its nodes."
)
