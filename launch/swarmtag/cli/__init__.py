"""The `swarmtag` command."""

import importlib
import pkgutil
import signal
import sys

import click

from swarmtag.cli import commands
from swarmtag_core import __version__
from swarmtag_core.errors import SwarmtagError


class Commands(click.Group):
    """Each module in `commands` is the command of the same name."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        return importlib.import_module(f"{commands.__name__}.{cmd_name}").command

    def invoke(self, ctx: click.Context) -> None:
        # SIGTERM unwinds like Ctrl-C, so that whatever was started is ended in order.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            super().invoke(ctx)
        except SwarmtagError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            sys.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="swarmtag")
def main() -> None:
    """Train, evaluate and fly teams of simulated quadrotors in a game of tag."""
