"""Carries MAVLink between the autopilots of a SITL swarm and users' programs."""

import contextlib
import socket
from collections.abc import Callable

from swarmtag_core.live.plan import LOOPBACK, Instance, Plan
from swarmtag_core.mavlink import AUTOPILOT_COMPONENT
from swarmtag_core.mavlink.framing import Frame, split_frames
from swarmtag_core.mavlink.server import GREETING, MavlinkServer
from swarmtag_core.mavlink.transports import open_transport, split_address
from swarmtag_core.polling import CHUNK, Poller


class Route:
    """One autopilot's two links: its own address's, and that of the address for all.

    So a ground station and a script each have their own stream rates.
    """

    def __init__(self, instance: Instance, poller: Poller, to_all: Callable[[bytes], None]) -> None:
        self.latest: dict[int, Frame] = {}  # from the autopilot, by message id
        self._vehicle, self._to_all = instance.vehicle, to_all
        self._own_link = (LOOPBACK, split_address(instance.far_end)[2])
        self._shared_link = (LOOPBACK, instance.operator_port)
        self._socket = socket.socket(type=socket.SOCK_DGRAM)
        poller.watch(self._socket, self._read)
        self._socket.bind((LOOPBACK, 0))
        self.server = MavlinkServer(instance.program_port, poller, lambda f: self._send(f.data))
        self._send(GREETING)

    def send_shared(self, data: bytes) -> None:
        self._send(data, self._shared_link)

    def _send(self, data: bytes, link: tuple[str, int] | None = None) -> None:
        with contextlib.suppress(OSError):
            self._socket.sendto(data, link or self._own_link)

    def _read(self) -> None:
        with contextlib.suppress(BlockingIOError):
            while True:
                data, link = self._socket.recvfrom(CHUNK)
                if link == self._shared_link:
                    self._to_all(data)
                elif link == self._own_link:
                    self.server.write(data)
                    for frame in split_frames(data)[0]:
                        if (frame.system, frame.component) == (self._vehicle, AUTOPILOT_COMPONENT):
                            self.latest[frame.message_id] = frame


class Router(contextlib.ExitStack):
    def __init__(self, plan: Plan, port_for_all: int) -> None:
        super().__init__()
        self._poller = self.enter_context(Poller())
        self._for_all = MavlinkServer(port_for_all, self._poller, self._route)
        self._forward = open_transport(plan.forward) if plan.forward else None
        self._forward_peer = None
        if self._forward:
            self.callback(self._forward.close)
        self.routes = {i.vehicle: Route(i, self._poller, self._to_all) for i in plan.instances}
        self._greeted = False

    @property
    def in_use(self) -> bool:
        """Whether any program is connected."""
        servers = (self._for_all, *(route.server for route in self.routes.values()))
        return any(server.in_use for server in servers) or self._forward_peer is not None

    def carry(self) -> None:
        """Pass on all that has arrived, both ways."""
        self._poller.serve()
        for data, peer in self._forward.read() if self._forward else ():
            self._forward_peer = peer
            for frame in split_frames(data)[0]:
                self._route(frame)
        # Until somebody wants the second links, they cost nothing.
        if not self._greeted and (self._forward or self._for_all.in_use):
            self._greeted = True
            for route in self.routes.values():
                route.send_shared(GREETING)

    def _to_all(self, data: bytes) -> None:
        self._for_all.write(data)
        if self._forward:
            self._forward.write(data, self._forward_peer)

    def _route(self, frame: Frame) -> None:
        for vehicle in frame.addressees(self.routes):
            self.routes[vehicle].send_shared(frame.data)
