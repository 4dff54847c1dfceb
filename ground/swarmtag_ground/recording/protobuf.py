"""Derives Protobuf schemas and codecs from the message types, whatever fields they gain.

Foxglove and PlotJuggler both read Protobuf. PlotJuggler plots an absent field as zero but skips an
empty list, so whatever may be absent is a list of one or none.
"""

import zlib
from collections.abc import Callable, Collection, Iterable, Sequence
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec
from google.protobuf import descriptor_pb2, message_factory
from msgspec import inspect

from swarmtag_core.live.messages import Report
from swarmtag_ground.recording import layout

Field = descriptor_pb2.FieldDescriptorProto
type Convert = Callable[[Any], Any]

PACKAGE = "swarmtag"
SCALARS = {
    inspect.BoolType: Field.TYPE_BOOL,
    inspect.IntType: Field.TYPE_SINT64,
    inspect.FloatType: Field.TYPE_DOUBLE,
    inspect.StrType: Field.TYPE_STRING,
    inspect.LiteralType: Field.TYPE_STRING,
}
FIELD_NUMBERS = range(20_000, 2**18)  # above those that Protobuf reserves, in a tag of three bytes
KEY_AND_VALUE = itemgetter("key", "value")
FIXED32 = 5  # the wire type of a float
CELL = 5  # bytes of a float with its tag


class _Mapping(NamedTuple):
    """How a value, as msgspec's builtins, maps to a Protobuf field."""

    kind: int
    message: str = ""  # the name of its type
    repeated: bool = False
    write: Convert | None = None  # None where the value serves as it is
    read: Convert | None = None
    floats: bool = False  # whether the codec takes the field's own wire bytes, for speed


class Codec:
    """Of one recording's messages.

    `/agents` has a field for each vehicle, as in `vehicle_7`, and a score for each of `figures`.
    """

    def __init__(self, vehicles: Iterable[int], figures: Iterable[str]) -> None:
        self._public, self._wire = (
            descriptor_pb2.FileDescriptorProto(name=f"{PACKAGE}.proto", package=PACKAGE)
            for _ in range(2)
        )
        self._defined: dict[str, _Mapping] = {}
        self._figures = dict.fromkeys(figures, _Mapping(Field.TYPE_DOUBLE))
        self._fields = {vehicle: f"vehicle_{vehicle}" for vehicle in vehicles}
        self._report = self._map(inspect.type_info(Report), "")
        slot = self._report._replace(repeated=True)
        self._define("Agents", dict.fromkeys(self._fields.values(), slot), self._fields.keys())
        self._mappings = {
            channel: self._defined["Agents"]
            if channel == layout.AGENTS
            else self._map(inspect.type_info(kind), "")
            for channel, kind in layout.TYPES.items()
        }
        self._classes = message_factory.GetMessages([self._wire])
        self.schema = descriptor_pb2.FileDescriptorSet(file=[self._public]).SerializeToString()

    def schema_name(self, channel: int) -> str:
        return f"{PACKAGE}.{self._mappings[channel].message}"

    def encode(self, channel: int, message: Any) -> bytes:
        plain = msgspec.to_builtins(message, builtin_types=(bytes,))
        if channel == layout.AGENTS:
            fields = {self._fields[v]: [_apply(self._report.write, r)] for v, r in plain.items()}
        else:
            fields = _apply(self._mappings[channel].write, plain)
        return self._classes[self.schema_name(channel)](**fields).SerializeToString()

    def decode(self, channel: int, data: bytes, vehicles: Collection[int] | None = None) -> Any:
        """Of `/agents`, only the reports of `vehicles`, if it is given."""
        message = self._classes[self.schema_name(channel)].FromString(data)
        if channel == layout.AGENTS:
            plain = {
                vehicle: _apply(self._report.read, report)
                for vehicle in (
                    self._fields if vehicles is None else self._fields.keys() & vehicles
                )
                for report in getattr(message, self._fields[vehicle])
            }
        else:
            plain = _apply(self._mappings[channel].read, message)
        return msgspec.convert(plain, layout.TYPES[channel])

    def _map(self, kind: inspect.Type, name: str) -> _Mapping:
        """`name` is the field's, with its message's before it."""
        match kind:
            case inspect.StructType():
                name = kind.cls.__name__
                return self._defined.get(name) or self._define(
                    name,
                    {
                        field.encode_name: self._map(field.type, f"{name}_{field.encode_name}")
                        for field in kind.fields
                    },
                )
            case inspect.BytesType() if columns := layout.ARRAYS.get(name):
                return self._rows(name, columns)
            case inspect.BytesType():  # packed floats are, on the wire, the array's own bytes
                return _Mapping(Field.TYPE_FLOAT, floats=True)
            case inspect.CollectionType():
                return self._list(kind.item_type, name)
            case inspect.TupleType(item_types=(item, *others)) if all(o == item for o in others):
                return self._list(item, name)
            case inspect.UnionType(types=(item, inspect.NoneType())):
                several = self._list(item, name)
                return several._replace(
                    write=lambda value: () if value is None else _apply(several.write, [value]),
                    read=lambda values: _apply(several.read, values)[0] if values else None,
                )
            case inspect.DictType() if name == "TeamScore_figures":
                # Numbered in order, as a user's names could share a hash.
                named = self._define(name, self._figures, range(1, len(self._figures) + 1))
                return named._replace(write=dict)
            case inspect.DictType():
                parts = {"key": kind.key_type, "value": kind.value_type}
                pair = self._define(
                    name, {k: self._map(t, f"{name}_{k}") for k, t in parts.items()}
                )
                return pair._replace(
                    repeated=True,
                    write=lambda d: [
                        _apply(pair.write, {"key": k, "value": v}) for k, v in d.items()
                    ],
                    read=lambda pairs: dict(KEY_AND_VALUE(_apply(pair.read, p)) for p in pairs),
                )
        return _Mapping(SCALARS[type(kind)])

    def _list(self, item: inspect.Type, name: str) -> _Mapping:
        one = self._map(item, f"{name}_item")
        if one.repeated or one.floats:  # Protobuf has no list of lists
            box = self._define(name, {"value": one})
            one = box._replace(
                write=lambda value: _apply(box.write, {"value": value}),
                read=lambda message: _apply(box.read, message)["value"],
            )
        write, read = one.write, one.read
        return one._replace(
            repeated=True,
            write=write and (lambda values: list(map(write, values))),
            read=(lambda values: list(map(read, values))) if read else list,
        )

    def _rows(self, name: str, columns: Sequence[str]) -> _Mapping:
        """An array as a list of rows with named columns: each float gains a byte, its tag."""
        numbers = range(1, len(columns) + 1)
        self._define(name, dict.fromkeys(columns, _Mapping(Field.TYPE_FLOAT)), numbers)
        tags, size = bytes(number << 3 | FIXED32 for number in numbers), CELL * len(columns)

        def write(data: bytes) -> list[bytes]:
            cells = bytearray(len(data) // 4 * CELL)
            cells[::CELL] = tags * (len(cells) // size)
            for byte in range(4):
                cells[1 + byte :: CELL] = data[byte::4]
            rows = bytes(cells)
            return [rows[start : start + size] for start in range(0, len(rows), size)]

        def read(rows: Sequence[bytes]) -> bytes:
            cells = bytearray().join(rows)
            if cells[::CELL] != tags * len(rows):
                raise ValueError("a row has other columns")
            del cells[::CELL]
            return bytes(cells)

        return _Mapping(Field.TYPE_MESSAGE, name, True, write, read, floats=True)

    def _define(
        self, name: str, fields: dict[str, _Mapping], numbers: Iterable[int] | None = None
    ) -> _Mapping:
        """A field's number follows from its name, so that it stays when others are added."""
        hashes = (zlib.crc32(key.encode()) % len(FIELD_NUMBERS) for key in fields)
        numbers = numbers or (FIELD_NUMBERS[each] for each in hashes)
        public, wire = (file.message_type.add(name=name) for file in (self._public, self._wire))
        for (key, mapping), number in zip(fields.items(), numbers, strict=True):
            label = Field.LABEL_REPEATED if mapping.repeated else Field.LABEL_OPTIONAL
            field = public.field.add(name=key, number=number, label=label, type=mapping.kind)
            if mapping.message:
                field.type_name = f".{PACKAGE}.{mapping.message}"
            elif mapping.repeated or mapping.floats:
                field.label = Field.LABEL_REPEATED
                field.options.packed = mapping.kind != Field.TYPE_STRING
            raw = Field(name=key, number=number, label=label, type=Field.TYPE_BYTES)
            wire.field.append(raw if mapping.floats else field)
        writes = [(key, mapping.write) for key, mapping in fields.items() if mapping.write]
        reads = [(key, mapping.read) for key, mapping in fields.items() if mapping.read]
        lists = dict.fromkeys((key for key, mapping in fields.items() if mapping.repeated), ())

        def write(plain: dict[str, Any]) -> dict[str, Any]:
            if "type" not in fields:
                plain.pop("type", None)  # msgspec's tag
            for key, convert in writes:
                plain[key] = convert(plain[key])
            return plain

        def read(message: Any) -> dict[str, Any]:
            plain = lists | {field.name: value for field, value in message.ListFields()}
            for key, convert in reads:
                if key in plain:
                    plain[key] = convert(plain[key])
            return plain

        self._defined[name] = _Mapping(Field.TYPE_MESSAGE, name, False, write, read)
        return self._defined[name]


def _apply(convert: Convert | None, value: Any) -> Any:
    return convert(value) if convert else value
