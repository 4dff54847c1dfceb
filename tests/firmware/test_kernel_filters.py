import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from swarmtag_sim.bridges.kernel_filters import deny_sockets, drop_odd

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these filters are Linux's")


@pytest.fixture
def pair():
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with ours, theirs:
        yield ours, theirs


def test_a_program_that_is_denied_sockets_gets_its_input_and_others_are_unaffected(pair):
    def run():
        deny_sockets()
        script = "import socket; print(socket.socket().detach())"
        return subprocess.check_output([sys.executable, "-Sc", script], stdin=pair[1], text=True)

    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(run).result() == "0\n"
    with socket.socket() as real:
        assert real.fileno() > 2


def test_odd_packets_are_dropped_and_their_sender_is_not_told(pair):
    ours, theirs = pair
    drop_odd(ours, 1)
    assert [theirs.send(bytes([1, number, 9])) for number in (1, 2, 255, 0)] == [3] * 4
    assert [ours.recv(9), ours.recv(9)] == [b"\1\2\t", b"\1\0\t"]
