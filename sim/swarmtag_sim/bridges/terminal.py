"""A pseudo-terminal, which firmware opens as a serial line. Unlike a port, it has no address."""

import os
import select
import tty

from swarmtag_core.mavlink.transports import Device


class Terminal(Device):
    """The transport at our end. The other end is the device at `path`."""

    def __init__(self) -> None:
        ours, self._theirs = os.openpty()
        super().__init__(ours)
        tty.setraw(self._theirs)
        os.set_blocking(ours, False)
        self._poller = select.poll()
        self._poller.register(self._theirs, select.POLLIN)
        self.path = os.ttyname(self._theirs)

    def is_unread(self) -> bool:
        """Whether the other end has yet to read something."""
        return bool(self._poller.poll(0))

    def close(self) -> None:
        os.close(self.fileno())
        os.close(self._theirs)
