"""The `swarmtag` command. Each subcommand is a public function, with its arguments and its help."""

import atexit
import gc
import json
import signal
import sys
import warnings
from collections.abc import Callable
from inspect import Parameter
from typing import Any, get_args

import click

import swarmtag
from swarmtag.api.entry_points import PUBLIC, Argument, arguments_of, signature_of
from swarmtag.api.results import Outcome
from swarmtag_core.errors import SwarmtagError, SwarmtagWarning

RENAMED = {"evaluate": "eval", "load_scenario": "scenario"}
PYTHON_ONLY = ("load", "vector_env")
UNWRAPPED = 1000  # columns, so that a file or a pipe gets whole lines


def _skip_last_collection() -> None:
    """At exit, Python would spend most of a second on torch's objects."""
    if "triton" not in sys.modules:  # which would report its own as leaks
        gc.freeze()


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> None:
        # SIGTERM unwinds like Ctrl-C, so that whatever was started is ended in order.
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        atexit.register(_skip_last_collection)
        warnings.simplefilter("always", SwarmtagWarning)
        warnings.showwarning = lambda message, *_, **__: click.echo(f"Warning: {message}", err=True)
        try:
            super().invoke(ctx)
        except SwarmtagError as error:
            click.echo(f"Error: {error}", err=True)
            sys.exit(error.exit_status)
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            sys.exit(130)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(swarmtag.__version__, prog_name="swarmtag")
def main() -> None:
    """Train, evaluate and fly teams of simulated quadrotors in a game of tag."""


def make_command(function: Callable[..., Any]) -> click.Command:
    arguments = arguments_of(function)

    def run(as_json: bool = False, **values: Any) -> None:
        positional = []
        for parameter, *_ in arguments:
            if parameter.kind is Parameter.VAR_POSITIONAL:
                positional += values.pop(parameter.name)
            elif parameter.kind is Parameter.POSITIONAL_OR_KEYWORD:
                positional.append(values.pop(parameter.name))
        try:
            if isinstance(result := function(*positional, **values), swarmtag.Swarm):
                with result:
                    _show(result, as_json)
                    result.wait()
            else:
                _show(result, as_json)
        except BaseException as error:
            _show(getattr(error, "result", None), as_json)
            raise

    parameters = [_make_parameter(argument) for argument in arguments]
    returns = signature_of(function).return_annotation
    if any(hasattr(kind, "as_dict") for kind in (returns, *get_args(returns))):
        flag = click.Option(["--json", "as_json"], is_flag=True, help="Print one JSON object.")
        parameters.append(flag)
    text = (function.__doc__ or "").partition("\n\nArgs:")[0].replace("\n\n- ", "\n\n\b\n- ")
    for each in arguments:
        if each.parameter.kind is Parameter.POSITIONAL_OR_KEYWORD:
            text += f"\n\n{each.about.metavar}: {each.help}"
    name = RENAMED.get(function.__name__, function.__name__)
    return click.Command(name, callback=run, params=parameters, help=text)


def _make_parameter(argument: Argument) -> click.Parameter:
    parameter, metavar = argument.parameter, argument.about.metavar
    required = parameter.default is Parameter.empty
    if parameter.kind is Parameter.VAR_POSITIONAL:
        return click.Argument([parameter.name], nargs=-1, metavar=f"[{metavar}]...")
    settings: dict[str, Any] = {"required": True} if required else {"default": parameter.default}
    if parameter.kind is not Parameter.KEYWORD_ONLY:
        metavar = metavar if required else f"[{metavar}]"
        return click.Argument([parameter.name], metavar=metavar, **settings)
    if argument.kinds[0] is bool:
        settings["is_flag"] = True
    else:
        settings["type"] = _read_number if argument.about.within else str
        settings["metavar"] = metavar or "|".join(map(str, argument.choices))
    names = [f"--{argument.name.replace('_', '-')}", parameter.name]
    return click.Option(names, help=argument.help, multiple=argument.is_list, **settings)


def _read_number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() else number


def _show(result: object, as_json: bool) -> None:
    if not isinstance(result, Outcome):
        if result is not None:
            click.echo(str(result).rstrip("\n"))
    elif as_json:
        click.echo(json.dumps(result.as_dict()))
    else:
        from rich.console import Console

        width = None if sys.stdout.isatty() else UNWRAPPED
        Console(highlight=False, markup=False, emoji=False, width=width).print(result)


for _function in PUBLIC:
    if _function.__name__ not in PYTHON_ONLY:
        main.add_command(make_command(_function))
