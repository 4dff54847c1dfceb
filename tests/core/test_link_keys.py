import socket
from contextlib import ExitStack, closing

import msgspec
import pytest
import zmq

from swarmtag_core.errors import InputError
from swarmtag_core.live.keys import FILE_NAME, load_fleet_key, make_fleet_key, public_key, save_key
from swarmtag_core.live.messages import Answer
from swarmtag_core.live.sockets import SIMULATOR, Hub, Spoke

HONEST, FORGED = Answer(1.0, True, None), Answer(2.0, True, None)


@pytest.fixture
def link(tmp_path):
    """A hub with keys, and ways to reach it."""

    class Link(ExitStack):
        key = make_fleet_key(tmp_path / "fleet")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            address = f"tcp://127.0.0.1:{probe.getsockname()[1]}"
        hub = Hub(address, Answer, str(tmp_path / "fleet"))

        def spoke(self, name):
            save_key(self.key.peer(name), folder := tmp_path / f"board-{name}")
            return self.enter_context(closing(Spoke(self.address, name, Answer, str(folder))))

        def dealer(self, route, secret):
            """A bare socket, and the outcome of its handshake."""
            dealer = self.enter_context(zmq.Context.instance().socket(zmq.DEALER))
            dealer.linger, dealer.routing_id = 0, route
            if secret:
                dealer.curve_secretkey, dealer.curve_publickey = secret, public_key(secret)
                dealer.curve_serverkey = public_key(self.key.hub_secret)
            ends = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED
            with dealer.get_monitor_socket(ends) as monitor:
                dealer.connect(self.address)
                event = int.from_bytes(monitor.recv_multipart()[0][:2], "little")
                dealer.disable_monitor()
            return dealer, event == zmq.EVENT_HANDSHAKE_SUCCEEDED

    with Link() as link, closing(link.hub):
        yield link


@pytest.mark.parametrize("name", [SIMULATOR, 7, 254])
def test_a_peer_has_the_name_of_its_key(link, wait_for, name):
    spoke = link.spoke(name)
    heard = wait_for(lambda: spoke.send(HONEST) or list(link.hub.receive()))
    assert set(heard) == {(name, HONEST)}
    assert link.hub.send(name, HONEST)
    assert wait_for(spoke.newest) == HONEST


@pytest.mark.parametrize("secret", [None, bytes(range(32))], ids=["no key", "unknown key"])
def test_only_the_fleets_keys_are_admitted(link, secret):
    _, admitted = link.dealer(link.key.peer(7).route, secret)
    assert not admitted


@pytest.mark.parametrize("victim", [SIMULATOR, 7])
def test_a_vehicle_cannot_take_another_name(link, wait_for, victim):
    dealer, admitted = link.dealer(b"%d" % victim, link.key.peer(3).secret)
    assert admitted
    dealer.send(msgspec.msgpack.encode(FORGED))
    wait_for(lambda: link.hub.wait(1))
    assert list(link.hub.receive()) == []
    assert not link.hub.send(victim, HONEST)


def test_a_boards_key_serves_for_nothing_else(link, tmp_path):
    link.spoke(3)
    with pytest.raises(InputError, match="key of vehicle 3, not 7"):
        Spoke(link.address, 7, Answer, str(tmp_path / "board-3"))
    with pytest.raises(InputError, match="only the key of vehicle 3"):
        Hub(link.address, Answer, str(tmp_path / "board-3"))


def test_no_hub_listens_beyond_loopback_without_keys():
    with pytest.raises(InputError, match="needs keys"):
        Hub("tcp://0.0.0.0:15001", Answer)


def test_a_key_is_made_once_and_kept_private(tmp_path):
    assert make_fleet_key(tmp_path / "a") == make_fleet_key(tmp_path / "a")
    assert make_fleet_key(tmp_path / "a") != make_fleet_key(tmp_path / "b")
    assert (tmp_path / "a" / FILE_NAME).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("content", "cause"), [('{"type": "fleet"}', "damaged.*root"), ('{"format": 2}', "Upgrade")]
)
def test_a_bad_key_file_is_named(tmp_path, content, cause):
    (tmp_path / FILE_NAME).write_text(content)
    with pytest.raises(InputError, match=f"{FILE_NAME}.*{cause}"):
        load_fleet_key(tmp_path)
