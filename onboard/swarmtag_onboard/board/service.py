"""The agent as a board runs it: on the store's model, feeding systemd's watchdog."""

import contextlib
import fcntl
import math
import os
import socket
import sys
import time

import msgspec

from swarmtag_core.boards.messages import Assignment
from swarmtag_core.errors import InputError
from swarmtag_onboard.agent import Agent
from swarmtag_onboard.board import ARMED, ROOT, RUNNING
from swarmtag_onboard.board.store import Store
from swarmtag_onboard.board.unit import VARIABLE
from swarmtag_onboard.model_source import OneModel

FEED = 1.0  # s of wall time between words to the watchdog
AUTOPILOT_GONE = 15.0  # s of wall time; longer than lockstep waits for anyone


class ServiceAgent(Agent):
    """The watchdog is fed from the agent's own loop, so whatever stops that starves it."""

    def __init__(self, assignment: Assignment, store: Store) -> None:
        models, identity = OneModel(store.start()), store.read().identity
        keys = str(store.keys(identity)) if identity else None
        hubs = (assignment.simulator, assignment.ground)
        super().__init__(assignment.vehicle, assignment.link, *hubs, models, keys)
        self._armed_flag, self._flagged = ARMED.open(), False
        self._fed_at = self._heard_at = -math.inf
        self._frames = 0

    def step(self) -> None:
        super().step()
        now = time.monotonic()
        if self.heard != self._frames:
            self._frames, self._heard_at = self.heard, now
        armed = self.armed and now - self._heard_at < AUTOPILOT_GONE
        if armed != self._flagged:
            self._flagged = armed
            fcntl.flock(self._armed_flag, fcntl.LOCK_EX if armed else fcntl.LOCK_UN)
        if now - self._fed_at > FEED:
            self._fed_at = now
            _notify(b"READY=1\nWATCHDOG=1")


def _notify(state: bytes) -> None:
    """As sd_notify(3) does."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as line, contextlib.suppress(OSError):
            name = "\0" + address[1:] if address.startswith("@") else address
            line.sendto(state, socket.MSG_DONTWAIT, name)


def main() -> None:
    try:
        if VARIABLE not in os.environ:
            raise InputError("The agent has no match to join. `swarmtag match --fleet` starts it.")
        assignment = msgspec.json.decode(os.environ[VARIABLE], type=Assignment)
        with RUNNING.open() as flag:
            fcntl.flock(flag, fcntl.LOCK_EX)
            ServiceAgent(assignment, Store(ROOT)).run()
    except InputError as error:
        print(error, file=sys.stderr)
        sys.exit(error.exit_status)


if __name__ == "__main__":
    main()
