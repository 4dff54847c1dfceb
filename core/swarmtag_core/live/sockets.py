"""ZeroMQ sockets that carry `messages`. Sending never blocks, and what is garbled is skipped.

`keys` names a folder of link keys. With it a link is encrypted by CURVE, and a peer has the
name of its key. Without it a link stays on loopback.
"""

import ipaddress
import re
import socket
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
import zmq
import zmq.backend
from zmq.utils import z85

from swarmtag_core.errors import InputError
from swarmtag_core.live.keys import PeerKey, load_fleet_key, load_peer_key, public_key
from swarmtag_core.live.messages import Wire
from swarmtag_core.live.plan import MAX_VEHICLES

SIMULATOR = 0  # its name among the vehicle ids, at the ground station's hub
NAMES = range(MAX_VEHICLES + 1)
MAX_MESSAGE_BYTES = 4_000_000

_encode = msgspec.msgpack.Encoder().encode
_send = zmq.backend.Socket.send  # without the wrapper for options that are not used here
# pyzmq's constants and options are enums, and one use of those costs more than a message.
_POLLIN, _DONTWAIT, _MORE = int(zmq.POLLIN), int(zmq.DONTWAIT), int(zmq.DONTWAIT | zmq.SNDMORE)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _split(address: str, keys: str | None) -> tuple[str, str]:
    """The host and the port, if a link may go there."""
    parts = re.fullmatch(r"tcp://(.+):(\d{1,5})", address)
    if not parts:
        raise InputError(f"'{address}' is no address. Write tcp://HOST:PORT.")
    if keys is None and not is_loopback(parts[1]):
        raise InputError(
            f"{address} is beyond loopback, so the link needs keys. Make them with "
            "`swarmtag keys` on the ground machine."
        )
    return parts[1], parts[2]


class _Socket:
    def __init__(self, context: zmq.Context, kind: int, hears: Any) -> None:
        self.socket = context.socket(kind)
        self.socket.linger = 0
        self.socket.maxmsgsize = MAX_MESSAGE_BYTES
        self._decode = msgspec.msgpack.Decoder(hears).decode
        self._polled = [(self.socket, _POLLIN)]

    def wait(self, seconds: float) -> bool:
        """Whether a message arrived within `seconds`."""
        return bool(zmq.zmq_poll(self._polled, max(0, round(seconds * 1000))))

    def close(self) -> None:
        self.socket.close()

    def _waiting(self) -> bool:
        return bool(zmq.zmq_poll(self._polled, 0))

    def _parse(self, data: Any) -> Any:
        try:
            return self._decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None


class _KeyFilter:
    """Admits the fleet's keys. Without one, CURVE would take any client's."""

    def __init__(self, context: zmq.Context, peers: Iterable[PeerKey]) -> None:
        from zmq.auth.thread import ThreadAuthenticator  # slow to import, and no agent needs it

        self._known = {z85.encode(public_key(peer.secret)) for peer in peers}
        self._authenticator = ThreadAuthenticator(context)
        self._authenticator.start()
        self._authenticator.configure_curve_callback(credentials_provider=self)

    def callback(self, domain: str, key: bytes) -> bool:
        return key in self._known

    def close(self) -> None:
        self._authenticator.stop()


class Hub(_Socket):
    """The listening end, which knows each peer by its vehicle id. It hears the types in `hears`."""

    def __init__(self, address: str, hears: Any, keys: str | None = None) -> None:
        host, port = _split(address, keys)
        key = None if keys is None else load_fleet_key(Path(keys))
        # A context has one authenticator, so a hub that needs one has its own.
        super().__init__(zmq.Context() if key else zmq.Context.instance(), zmq.ROUTER, hears)
        self.socket.router_mandatory = True
        self.socket.router_handover = True  # a restarted peer takes its name back
        self.socket.backlog = 1024
        self._routes = {name: b"%d" % name for name in NAMES}
        self._key_filter: _KeyFilter | None = None
        if key:
            peers = [key.peer(name) for name in NAMES]
            self._routes = {peer.name: peer.route for peer in peers}
            self._key_filter = _KeyFilter(self.socket.context, peers)
            self.socket.curve_secretkey = key.hub_secret
            self.socket.curve_server = True
        self._names = {route: name for name, route in self._routes.items()}
        try:
            self.socket.bind(f"tcp://{socket.gethostbyname(host)}:{port}")
        except (OSError, zmq.ZMQError) as error:
            self.close()
            cause = error.strerror if isinstance(error, OSError) else zmq.strerror(error.errno or 0)
            raise InputError(f"Cannot listen on {address}: {cause}.") from None

    def close(self) -> None:
        super().close()
        if self._key_filter:
            self._key_filter.close()
            self.socket.context.term()

    def send(self, peer: int, message: Wire) -> bool:
        """Whether the peer is connected and keeping up."""
        try:
            _send(self.socket, self._routes[peer], _MORE)
            _send(self.socket, _encode(message), _DONTWAIT)
        except zmq.ZMQError:
            return False
        return True

    def receive(self) -> Iterator[tuple[int, Any]]:
        while self._waiting():
            route = self.socket.recv()
            while (data := self.socket.recv(copy=False)).more:
                pass
            if route in self._names and (message := self._parse(data)):
                yield self._names[route], message


class Spoke(_Socket):
    """The connecting end. It finds the hub whenever that is up."""

    def __init__(self, address: str, name: int, hears: Any, keys: str | None = None) -> None:
        _split(address, keys)
        key = None if keys is None else load_peer_key(Path(keys), name)
        super().__init__(zmq.Context.instance(), zmq.DEALER, hears)
        self.socket.routing_id = key.route if key else b"%d" % name
        if key:
            self.socket.curve_secretkey = key.secret
            self.socket.curve_publickey = public_key(key.secret)
            self.socket.curve_serverkey = key.hub_public
        self.socket.immediate = True  # old news is not saved up for a hub that is down
        try:
            self.socket.connect(address)
        except zmq.ZMQError:
            raise InputError(f"'{address}' is no address. Write tcp://HOST:PORT.") from None

    def send(self, message: Wire) -> None:
        try:
            _send(self.socket, _encode(message), _DONTWAIT)
        except zmq.Again:
            return

    def newest(self) -> Any:
        """The last message to have arrived since the previous call, or None."""
        message = None
        while self._waiting():
            message = self._parse(self.socket.recv()) or message
        return message
