import contextlib

import msgspec
import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from swarmtag_core.errors import InputError
from swarmtag_core.frames import SITE
from swarmtag_core.live.messages import Answer, Direction, Tick
from swarmtag_core.live.sockets import Hub, Spoke

numbers = st.floats(allow_nan=False)
ticks = st.builds(
    Tick,
    time=numbers,
    episode=st.integers(-1, 10_000),
    origin=st.just(SITE),
    gps=st.just(SITE),
    held=numbers,
    contacts=st.lists(st.binary(min_size=32, max_size=32), max_size=7).map(b"".join),
    step=st.none() | st.integers(0, 1000),
)


@pytest.fixture(scope="module")
def ends():
    with contextlib.closing(Hub("tcp://127.0.0.1:0", Answer)) as hub:
        address = hub.socket.last_endpoint.decode()
        with contextlib.closing(Spoke(address, 7, Tick)) as spoke:
            while not hub.wait(0.01):
                spoke.send(Answer(0.0, False, None))
            yield hub, spoke


def deliver(ends, data, tick):
    """What the spoke makes of `data` followed by `tick`."""
    hub, spoke = ends
    hub.socket.send_multipart([b"7", data])
    assert hub.send(7, tick)
    while spoke.wait(60) and (heard := spoke.newest()) != tick:
        assert heard is None or (isinstance(heard, Tick) and len(heard.contacts) % 32 == 0)
    return heard


@given(ticks, st.data())
def test_a_tick_arrives_as_sent_whatever_damaged_one_went_before(ends, tick, data):
    damaged = bytearray(msgspec.msgpack.encode(msgspec.structs.replace(tick, episode=-7)))
    place = data.draw(st.integers(0, len(damaged) - 1))
    damaged[place : place + data.draw(st.integers(0, 9))] = data.draw(st.binary(max_size=9))
    assert deliver(ends, bytes(damaged), tick) == tick


def test_a_hub_knows_a_peer_by_name_and_skips_what_is_not_for_it(ends):
    hub, spoke = ends
    spoke.socket.send(b"\xc1")
    spoke.send(Direction("play", 0))
    spoke.send(Answer(9.0, True, 3))
    heard = []
    while (7, Answer(9.0, True, 3)) not in heard:
        assert hub.wait(60)
        heard += hub.receive()
    assert all(isinstance(message, Answer) for _, message in heard)
    assert not hub.send(8, Direction("play", 0))


def test_an_address_in_use_is_named(ends):
    address = ends[0].socket.get(zmq.LAST_ENDPOINT).decode()
    with pytest.raises(InputError, match=f"Cannot listen on {address}: Address already in use"):
        Hub(address, Answer)
