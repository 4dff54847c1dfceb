"""Our packing and unpacking against pymavlink's, for every message of the dialect."""

import random

from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.framing import pack_frame, split_frames


def test_every_message_is_packed_and_unpacked_as_pymavlink_does():
    rng, codec = random.Random(0), mav.MAVLink(None, 7, 191)
    for kind in mav.mavlink_map.values():
        size = kind.unpacker.size
        for filled in (0, size // 2, size):
            payload = bytes(rng.randrange(1, 127) for _ in range(filled)).ljust(size, b"\0")
            codec.seq = rng.randrange(256)
            data = mav.MAVLink_message(kind.id, kind.msgname)._pack(codec, kind.crc_extra, payload)
            theirs, ((frame,), _) = codec.decode(bytearray(data)), split_frames(data)
            assert pack_frame(theirs, codec.seq, 7, 191) == data, kind
            ours = frame.decode()
            for name in kind.fieldnames:
                field = getattr(ours, name)
                assert (list(field) if isinstance(field, tuple) else field) == getattr(theirs, name)
            for getter in ("get_type", "get_msgId", "get_srcSystem", "get_srcComponent"):
                assert getattr(ours, getter)() == getattr(theirs, getter)()
