from contextlib import closing

import pytest
from msgspec.structs import replace

from swarmtag_core.live.messages import RadioLinks
from swarmtag_core.live.radio import RadioPort, link_key


@pytest.fixture
def ports():
    with closing(RadioPort(1, "127.0.0.1")) as first, closing(RadioPort(2, "localhost")) as second:
        yield first, second


def keyed_for(port, sender):
    return [replace(port.listener, key=link_key(port.listener.key, sender))]


def test_a_message_is_kept_for_its_step_and_stays_on_loopback(ports):
    sender, receiver = ports
    assert sender.listener.host == receiver.listener.host == "127.0.0.1"
    for episode, step in ((0, 5), (1, 5), (1, 6)):
        sender.send(keyed_for(receiver, 1), episode, step, bytes([episode, step]))
    assert receiver.receive(RadioLinks([], [1], 6), 1, patience=10) == [bytes([1, 6])]
    assert receiver.receive(RadioLinks([], [3, 1], 5), 1) == [bytes([1, 5])]


def test_a_message_needs_its_senders_key(ports):
    sender, receiver = ports
    for step, listeners in enumerate([keyed_for(receiver, 3), keyed_for(receiver, 1)]):
        sender.send(listeners, 0, step, b"here")
    assert receiver.receive(RadioLinks([], [1], 1), 0, patience=10) == [b"here"]
    assert receiver.receive(RadioLinks([], [1], 0), 0) == []
