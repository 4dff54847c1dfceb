"""Reads the TOML files that users write (scenarios, recipes, studies, fleets) into structs."""

import copyreg
import math
import os
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from swarmtag_core.errors import InputError, suggest
from swarmtag_core.storage.files import read_bytes
from swarmtag_core.storage.versioned import check_format

MAX_FILE_BYTES = 1_000_000

Table = dict[str, Any]
Tables = tuple[tuple[inspect.Type, str], ...]  # with their places, from the nearest outwards
T = TypeVar("T")

# Or pickle looks for UNSET in every module, and SuperSuit's answers with an ImportError.
copyreg.pickle(msgspec.UnsetType, lambda _: (msgspec.UnsetType, ()))


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of a settings file. A `ValueError` from `__post_init__` reaches the user.

    A class variable `other_names` may give each field's names elsewhere, for errors to lead back.
    One called `rest` may name a field, a dict, to which unknown fields go.
    """


def part_of(kind: type) -> msgspec.Meta:
    """Marks a plain table that names some of the fields of `kind`."""
    return msgspec.Meta(extra={"part_of": kind})


def read_table(path: Path, newest: int) -> Table:
    """`newest` is the last version of the file's format."""
    try:
        text = read_bytes(path, MAX_FILE_BYTES, "a settings file").decode("utf-8-sig")
        table = msgspec.toml.decode(text)
    except UnicodeDecodeError:
        raise InputError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: this is not valid TOML: {error}.") from None
    check_format(table, newest, path)
    return table


def read_assignments(assignments: Iterable[str] | Mapping[str, Any]) -> Table:
    """The table that `["reward.tag=2"]` or `{"reward.tag": 2}` stands for."""
    table: Table = {}
    pairs = assignments.items() if isinstance(assignments, Mapping) else map(_split, assignments)
    for key, value in pairs:
        for name in reversed(key.strip().split(".")):
            value = {name: value}
        table = merge(table, value)
    return table


def _split(assignment: str) -> tuple[str, Any]:
    """Bare words are text."""
    key, equals, text = assignment.partition("=")
    if not equals:
        raise InputError(f"'{assignment}' is not of the form key=value.")
    try:
        return key, msgspec.toml.decode(f"value = {text}")["value"]
    except msgspec.DecodeError:
        return key, text.strip()


def merge(base: Table, changes: Table) -> Table:
    """`base` with `changes` laid over it, table by table."""
    merged = dict(base)
    for name, value in changes.items():
        both_tables = isinstance(value, dict) and isinstance(base.get(name), dict)
        merged[name] = merge(base[name], value) if both_tables else value
    return merged


def convert(table: Table, kind: type[T], source: object) -> T:
    """Build `kind` from `table`, or name the field of `source` that is wrong and say why."""
    try:
        plain = msgspec.to_builtins(table, enc_hook=_plain)
        return msgspec.convert(_tidy(plain, inspect.type_info(kind), ""), kind)
    except (ValueError, msgspec.ValidationError) as error:
        message, _, place = str(error).removesuffix("`").partition(" - at `$.")
        raise InputError(f"{source}: {place + ': ' if place else ''}{message}") from None


def _plain(value: Any) -> Any:
    """Scripts give paths, and NumPy's numbers and arrays."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    raise ValueError(f"{value!r} is not text, a number, a list or a table.")


def _tidy(value: Any, kind: inspect.Type, place: str, around: Tables = ()) -> Any:
    """Forgive what has one meaning, and explain what msgspec would only refuse."""
    match kind, value:
        case inspect.Metadata(extra={"part_of": whole}), dict():
            return _tidy(value, inspect.type_info(whole), place, around)
        case inspect.Metadata(), _:
            return _tidy(value, kind.type, place, around)
        case inspect.UnionType(types=(only, inspect.NoneType())), _:
            return _tidy(value, only, place, around)
        case inspect.StructType(), dict():
            fields = {field.encode_name: field.type for field in kind.fields}
            prefix, around = f"{place}." if place else "", ((kind, place), *around)
            if (rest := getattr(kind.cls, "rest", "")) and isinstance(value.get(rest, {}), dict):
                value = _gather_rest(value, fields, rest, around)
            for name, item in value.items():
                if name not in fields:
                    hint = _elsewhere(name, item, around) or suggest(name, fields)
                    raise ValueError(f"unknown field '{prefix}{name}'. {hint}")
            return {k: _tidy(item, fields[k], prefix + k, around) for k, item in value.items()}
        case inspect.CollectionType(item_type=inspect.StructType()), dict():
            raise ValueError(f"{place} may come many times, so write [[{place}]].")
        case inspect.CollectionType(), str() | int() | float():
            raise ValueError(f"{place} is a list, so write [{value!r}].")
        case inspect.IntType() | inspect.FloatType(), str():
            raise ValueError(
                f"{place} is {value!r}, but must be a number, with no quotes or commas."
            )
        case inspect.DictType(), dict():
            return {k: _tidy(item, kind.value_type, f"{place}.{k}") for k, item in value.items()}
        case inspect.CollectionType(), list() | tuple():
            return [_tidy(item, kind.item_type, f"{place}[{i}]") for i, item in enumerate(value)]
        case inspect.TupleType(), list() | tuple() if len(value) == len(kind.item_types):
            return [_tidy(v, kind.item_types[i], f"{place}[{i}]") for i, v in enumerate(value)]
        case inspect.LiteralType(), str():
            choices = {str(choice).lower(): choice for choice in kind.values}
            if value.strip().lower() not in choices:
                raise ValueError(f"{place} cannot be '{value}'. {suggest(value, choices)}")
            return choices[value.strip().lower()]
        case inspect.IntType() | inspect.FloatType(), int() | float():
            _check_range(value, kind, place)
            whole = isinstance(value, float) and value.is_integer()
            return int(value) if whole and isinstance(kind, inspect.IntType) else value
    return value


def _gather_rest(table: Table, fields: Container[str], rest: str, around: Tables) -> Table:
    """A name that belongs in another table stays, for the error to say so."""
    others = {k: v for k, v in table.items() if k not in fields and not _elsewhere(k, v, around)}
    kept = {name: value for name, value in table.items() if name not in others}
    return kept | {rest: table.get(rest, {}) | others} if others else table


def _elsewhere(name: str, value: Any, around: Tables) -> str:
    """Names the field that has another name here, or lies in another table."""
    for wanted in (name, *(value if isinstance(value, dict) else ())):
        for kind, place in around:
            if paths := list(_find(str(wanted).lower().replace("-", "_"), kind, place)):
                return f"Did you mean {' or '.join(map(repr, paths))}?"
    return ""


def _find(name: str, kind: inspect.Type, place: str) -> Iterator[str]:
    match kind:
        case inspect.Metadata(extra={"part_of": whole}):
            yield from _find(name, inspect.type_info(whole), place)
        case inspect.StructType():
            others = getattr(kind.cls, "other_names", {})
            for field in kind.fields:
                path = f"{place}.{field.encode_name}".lstrip(".")
                named = name in (field.encode_name, *others.get(field.name, "").split())
                yield from [path] if named else _find(name, field.type, path)


def _check_range(value: float, kind: inspect.IntType | inspect.FloatType, place: str) -> None:
    bounds = {
        "above": (kind.gt, kind.gt is None or value > kind.gt),
        "at least": (kind.ge, kind.ge is None or value >= kind.ge),
        "below": (kind.lt, kind.lt is None or value < kind.lt),
        "at most": (kind.le, kind.le is None or value <= kind.le),
    }
    if -math.inf < value < math.inf and all(holds for _, holds in bounds.values()):
        return
    allowed = [f"{words} {bound:g}" for words, (bound, _) in bounds.items() if bound is not None]
    raise ValueError(f"{place} is {value}, but must be {' and '.join(allowed) or 'finite'}.")
