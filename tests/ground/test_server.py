from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from swarmtag_core.errors import InputError
from swarmtag_ground.control.actions import Receipt
from swarmtag_ground.page.server import PageServer

HOLD = '{"action": "hold"}'
TOKEN = {"Authorization": "Bearer secret"}
UPGRADE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


class Feed:
    intro = None

    def __init__(self):
        self.given = []

    async def control(self, control, patience):
        self.given.append(control.action)
        return Receipt(1, control, [], {})


@pytest.fixture
def ask():
    feed = Feed()
    with closing(PageServer(feed, "127.0.0.1", 0, "secret")) as server:

        def request(path, body=None, headers=None):
            with closing(HTTPConnection(request.host)) as connection:
                connection.request("POST" if body else "GET", path, body, headers or {})
                return connection.getresponse().status

        request.host, request.given = urlsplit(server.url).netloc, feed.given
        yield request


def test_a_control_needs_the_token(ask):
    for headers in ({}, {"Authorization": "Bearer "}, {"Authorization": "Bearer sécret"}):
        assert ask("/control", HOLD, headers) == 403
    assert ask.given == []
    assert ask("/control", HOLD, TOKEN | {"Origin": f"http://{ask.host}"}) == 200
    assert ask.given == ["hold"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://elsewhere.test"},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "elsewhere.test:80", "Origin": "http://elsewhere.test:80"},
        {"Host": "127.0.0.1.elsewhere.test"},
    ],
)
def test_another_site_can_neither_operate_nor_watch(ask, headers):
    assert (ask("/"), ask("/feed", None, UPGRADE)) == (200, 101)
    assert ask("/control", HOLD, TOKEN | headers) == 403
    assert (ask("/", None, headers), ask("/feed", None, UPGRADE | headers)) == (403, 403)
    assert ask.given == []


def test_bad_requests_are_refused(ask):
    for body in ("{", '{"action": "arm"}', '{"action": "hold", "force": 1}'):
        assert ask("/control", body, TOKEN) == 400
    assert ask("/control?wait=nan", HOLD, TOKEN) == 400
    assert ask("/control", " " * 10_000 + HOLD, TOKEN) == 413
    assert ask("/../server.py") == ask("/..%2Fserver.py") == 404
    assert ask.given == []


def test_a_port_in_use_is_named(ask):
    with pytest.raises(InputError, match="Change --listen or --port"):
        PageServer(Feed(), "127.0.0.1", int(ask.host.split(":")[1]), "secret")
