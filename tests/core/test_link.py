import itertools
import socket
from contextlib import closing
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.framing import split_frames
from swarmtag_core.mavlink.link import Link

ATTITUDE = mav.MAVLINK_MSG_ID_ATTITUDE


def packed(message, sequence=0, system=1):
    codec = mav.MAVLink(None, system, 1)
    codec.seq = sequence
    return message.pack(codec)


def frame(milliseconds, *numbers):
    return packed(mav.MAVLink_attitude_message(milliseconds, 1, 2, 3, 4, 5, 6), *numbers)


@given(st.lists(st.integers(0, 119), max_size=6))
def test_a_stream_cut_anywhere_gives_the_same_frames(cuts):
    frames = [frame(time) for time in (0xFD, 0xFDFD, 3)]
    data, found, rest = b"".join(frames), [], b""
    edges = [0, *sorted(cuts), len(data)]
    for start, end in itertools.pairwise(edges):
        whole, rest = split_frames(rest + data[start:end])
        found += whole
    assert [each.data for each in found] == frames


@given(st.lists(st.sampled_from([b"\xfd", b"\0", b"\1"]) | st.binary(max_size=9)).map(b"".join))
def test_a_stream_recovers_from_garbage(garbage):
    found, rest = split_frames(garbage + frame(7) * 16)
    assert [each.data for each in found[-8:]] == [frame(7)] * 8
    assert rest == b""


@given(st.integers(0, len(frame(7)) * 8 - 1))
def test_no_flipped_bit_passes_for_the_message(bit):
    damaged = bytearray(frame(7))
    damaged[bit // 8] ^= 1 << bit % 8
    assert all(each.message_id not in mav.mavlink_map for each in split_frames(bytes(damaged))[0])


@pytest.fixture
def heard(wait_for):
    """`heard(data)` is what an agent's link makes of a datagram."""
    with socket.socket(type=socket.SOCK_DGRAM) as autopilot:
        autopilot.bind(("127.0.0.1", 0))
        address = f"udpout:127.0.0.1:{autopilot.getsockname()[1]}"
        wanted = {ATTITUDE, mav.MAVLINK_MSG_ID_HEARTBEAT}
        with closing(Link(address, 1, 191, wanted, {ATTITUDE}, sender=(1, 1))) as link:
            link.send([mav.MAVLink_heartbeat_message(18, 8, 0, 0, 4, 3)])
            _, agent = autopilot.recvfrom(100)
            yield lambda data: autopilot.sendto(data, agent) and wait_for(link.receive)


def test_a_link_hears_its_own_autopilot_alone_and_the_newest_of_a_stream(heard):
    data = frame(1, 1) + frame(2, 2) + frame(3, 3, 2) + b"\xfdjunk"
    assert [message.time_boot_ms for message in heard(data)] == [2]


def test_a_repeated_or_overtaken_frame_is_dropped_but_state_survives_any_outage(heard):
    beats = (packed(mav.MAVLink_heartbeat_message(2, 12, 0, n, 4, 3), n) for n in (255, 1, 0, 1, 2))
    assert [message.custom_mode for message in heard(b"".join(beats))] == [255, 1, 2]
    assert [message.time_boot_ms for message in heard(frame(9000, 250))] == [9000]


@pytest.mark.parametrize(("awaited", "waits"), [(255, False), (1, False), (2, True)])
def test_a_link_waits_only_for_a_frame_that_is_still_to_come(awaited, waits, monkeypatch):
    chunks, polls = [[(frame(1, 255) + frame(2, 0) + frame(3, 1), None)], [(frame(4, 2), None)]], []
    transport = SimpleNamespace(read=lambda: chunks.pop(0) if chunks else [], is_stream=False)
    poller = SimpleNamespace(register=lambda *_: None, poll=polls.append)
    monkeypatch.setattr("select.poll", lambda: poller)
    Link(transport, 1, 1, {ATTITUDE}).receive_through(awaited, patience=1)
    assert len(polls) == waits
