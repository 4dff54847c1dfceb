"""Packs and unpacks messages that hold only numbers, at a fraction of pymavlink's cost.

The layouts are pymavlink's. Every message of a decision step is of this kind.
"""

from functools import cache
from itertools import accumulate
from operator import attrgetter, itemgetter

import msgspec

from swarmtag_core.mavlink import Message, mav


class _Plain(msgspec.Struct):
    """Beside its fields, it has just as much of a pymavlink message as is used here."""

    sent_by: tuple[int, int]

    def get_srcSystem(self) -> int:
        return self.sent_by[0]

    def get_srcComponent(self) -> int:
        return self.sent_by[1]


class Layout:
    def __init__(self, kind: type[Message]) -> None:
        self.kind, names, lengths = kind, kind.ordered_fieldnames, kind.lengths
        shared = {"get_type": lambda _: kind.msgname, "get_msgId": lambda _: kind.id, "id": kind.id}
        namespace = {name: value for name, value in shared.items() if name not in names}
        self._plain = msgspec.defstruct(kind.msgname, names, bases=(_Plain,), namespace=namespace)
        self._struct, self._fields = kind.unpacker, attrgetter(*names)
        self._arrays = [place for place, length in enumerate(lengths) if length > 1][::-1]
        spans = zip(lengths, accumulate(lengths), strict=True)
        self._group = itemgetter(*(end - 1 if n == 1 else slice(end - n, end) for n, end in spans))

    def pack(self, message: Message) -> bytes:
        """Without its trailing zeros, as MAVLink 2 sends it."""
        values = self._fields(message)
        for place in self._arrays:
            values = (*values[:place], *values[place], *values[place + 1 :])
        return self._struct.pack(*values).rstrip(b"\0") or b"\0"

    def unpack(self, payload: bytes, sent_by: tuple[int, int]) -> Message:
        values = self._struct.unpack_from(payload.ljust(self._struct.size, b"\0"))
        return self._plain(sent_by, *self._group(values) if self._arrays else values)


@cache
def layout_of(message_id: int) -> Layout | None:
    """None for what is left to pymavlink: text, a single field, or another dialect's message."""
    kind = mav.mavlink_map.get(message_id)
    return (
        Layout(kind) if kind and len(kind.lengths) > 1 and "char" not in kind.fieldtypes else None
    )
