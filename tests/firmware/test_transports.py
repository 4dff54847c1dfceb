import socket
from contextlib import ExitStack, closing

import pytest

from swarmtag_core.errors import InputError
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.transports import open_transport
from swarmtag_sim.bridges.terminal import Terminal

HEARTBEAT = mav.MAVLINK_MSG_ID_HEARTBEAT


def beat(number):
    return mav.MAVLink_heartbeat_message(2, 12, 0, number, 4, 3)


@pytest.fixture
def link():
    with ExitStack() as stack:
        yield lambda address: stack.enter_context(closing(Link(address, 1, 1, {HEARTBEAT})))


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@pytest.fixture
def arrives(wait_for):
    def check(sender, receiver, number):
        def attempt():
            sender.receive()  # which is when a TCP end connects or accepts
            sender.send([beat(number)])
            return any(message.custom_mode == number for message in receiver.receive())

        return wait_for(attempt, 30)

    return check


@pytest.mark.parametrize(("calling", "listening"), [("udpout", "udpin"), ("tcp", "tcpin")])
def test_either_end_of_a_link_may_start_first_and_start_again(
    link, port, arrives, calling, listening
):
    agent = link(f"{calling}:127.0.0.1:{port}")
    agent.send([beat(0)])
    for number in (1, 2):
        with closing(Link(f"{listening}:127.0.0.1:{port}", 1, 1, {HEARTBEAT})) as autopilot:
            assert arrives(agent, autopilot, number) and arrives(autopilot, agent, number)
            agent = link(f"{calling}:127.0.0.1:{port}")
            assert arrives(agent, autopilot, 7) and arrives(autopilot, agent, 8)


def test_a_serial_line_that_fills_up_drops_bytes_and_recovers(link, arrives):
    terminal = Terminal()
    autopilot, agent = link(terminal), link(f"serial:{terminal.path}:921600")
    for _ in range(100):
        agent.send([beat(1)] * 100)
    assert 0 < len(autopilot.receive()) < 10_000
    assert arrives(agent, autopilot, 2) and arrives(autopilot, agent, 3)


def test_an_unplugged_serial_line_is_silent(link):
    with closing(Terminal()) as terminal:
        agent = link(f"serial:{terminal.path}:57600")
    agent.send([beat(1)])
    assert agent.receive() == []


def test_a_serial_line_has_one_user(link):
    with closing(Terminal()) as terminal:
        link(f"serial:{terminal.path}:57600")
        with pytest.raises(InputError, match="lock"):
            link(f"serial:{terminal.path}:57600")


@pytest.mark.parametrize(
    ("address", "words"),
    [
        ("udp:127.0.0.1:14550", "Write udpout:HOST:PORT"),
        ("tcp:127.0.0.1:70000", "no MAVLink address"),
        ("serial:{}/missing:57600", "No such file"),
        ("serial:{}/plain:57600", "Could not configure"),
    ],
)
def test_a_bad_address_is_named(tmp_path, address, words):
    (tmp_path / "plain").touch()
    with pytest.raises(InputError, match=words):
        open_transport(address.format(tmp_path))
