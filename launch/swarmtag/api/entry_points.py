"""Makes a function public. Its annotations then check its arguments, and give them their help in
its docstring and on the command line."""

import functools
import inspect
import numbers
import os
import textwrap
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, NamedTuple, TypeAliasType, Union, get_args, get_origin

from swarmtag_core.errors import InputError, suggest

PUBLIC: list[Callable[..., Any]] = []


@dataclass(frozen=True)
class About:
    """In `Annotated`, what an argument is for."""

    help: str
    metavar: str | None = None
    within: tuple[float, float] | None = None

    def __repr__(self) -> str:
        return "..."


class Argument(NamedTuple):
    parameter: inspect.Parameter
    kinds: tuple[Any, ...]  # that it may be; text on the command line is read as the first
    about: About

    @property
    def name(self) -> str:
        return self.parameter.name.rstrip("_")

    @property
    def is_list(self) -> bool:
        return get_origin(self.kinds[0]) is Sequence

    @property
    def choices(self) -> tuple[Any, ...]:
        kind = get_args(self.kinds[0])[0] if self.is_list else self.kinds[0]
        return get_args(kind) if get_origin(kind) is Literal else ()

    @property
    def help(self) -> str:
        default = self.parameter.default
        shown = isinstance(default, str | int | float) and not isinstance(default, bool)
        return self.about.help + f" Default: {default}." * shown

    def check(self, value: Any) -> Any:
        """The value in its plain form. Case and NumPy's number types are forgiven."""
        if value is None and NoneType in self.kinds:
            return None
        if not self.is_list:
            return self._check_one(value)
        if isinstance(value, Mapping) and len(self.kinds) > 1:
            return value
        return tuple(map(self._check_one, value if isinstance(value, list | tuple) else [value]))

    def _check_one(self, value: Any) -> Any:
        if self.choices:
            known = {str(choice): choice for choice in self.choices}
            if (word := str(value).lower()) not in known:
                raise InputError(f"{self.name} cannot be {value!r}. {suggest(word, known)}")
            return known[word]
        if self.about.within:
            (low, high), kind = self.about.within, self.kinds[0]
            is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
            if not (is_number and low <= value <= high and (kind is float or value == int(value))):
                number = "a whole number" if kind is int else "a number"
                raise InputError(
                    f"{self.name} is {value!r}, not {number} from {low:,} to {high:,}."
                )
            return kind(value)
        if isinstance(value, os.PathLike):
            value = os.fspath(value)
        kinds = (str,) if self.is_list else tuple(get_origin(k) or k for k in self.kinds)
        if not isinstance(value, kinds):
            raise InputError(f"{self.name} cannot be {value!r}. {self.about.help}")
        return value


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """A result's type may be one that is imported only when the function runs."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def arguments_of(function: Callable[..., Any]) -> list[Argument]:
    arguments = []
    for parameter in signature_of(function).parameters.values():
        pending, kinds, abouts = [parameter.annotation], [], []
        while pending:
            if isinstance(kind := pending.pop(0), TypeAliasType):
                pending.insert(0, kind.__value__)
            elif get_origin(kind) is Annotated:
                pending.insert(0, kind.__origin__)
                abouts += kind.__metadata__
            elif get_origin(kind) is Union:
                pending[:0] = get_args(kind)
            else:
                kinds.append(kind)
        arguments.append(Argument(parameter, tuple(kinds), abouts[0]))
    return arguments


def public[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    signature, arguments = signature_of(function), arguments_of(function)

    @functools.wraps(function)
    def checked(*positional: P.args, **named: P.kwargs) -> R:
        for name in named.keys() - signature.parameters:
            hint = suggest(name, signature.parameters)
            raise InputError(f"{function.__name__} takes no '{name}'. {hint}")
        bound = signature.bind(*positional, **named)
        for argument in arguments:
            name, kind = argument.parameter.name, argument.parameter.kind
            if name in bound.arguments and kind is not inspect.Parameter.VAR_POSITIONAL:
                bound.arguments[name] = argument.check(bound.arguments[name])
        try:
            return function(*bound.args, **bound.kwargs)
        except OSError as error:  # such as a full disk
            if error.errno is None or isinstance(error, BrokenPipeError):
                raise
            raise InputError(f"{error.filename or 'This machine'}: {error.strerror}.") from error

    helps = "\n".join(f"{each.parameter.name}: {each.help}" for each in arguments)
    checked.__doc__ = f"{inspect.getdoc(function)}\n\nArgs:\n{textwrap.indent(helps, '    ')}"
    PUBLIC.append(checked)
    return checked


def takes[**P, O, R](options: Callable[P, O]) -> Callable[[Callable[[O], R]], Callable[P, R]]:
    """`public`, for a function of one dataclass. Callers give its fields as arguments."""

    def decorate(function: Callable[[O], R]) -> Callable[P, R]:
        @functools.wraps(function)
        def unpacked(*positional: P.args, **named: P.kwargs) -> R:
            return function(options(*positional, **named))

        returns = inspect.signature(function).return_annotation
        signature = inspect.signature(options).replace(return_annotation=returns)
        unpacked.__signature__ = signature  # type: ignore[attr-defined]
        return public(unpacked)

    return decorate


def optional_path(path: str | Path | None) -> Path | None:
    return None if path is None else Path(path)
