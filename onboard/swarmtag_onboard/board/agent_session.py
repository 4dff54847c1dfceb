"""Serves `swarmtag match`: keeps the agent running for as long as the match wants it."""

import fcntl
import signal

import msgspec

from swarmtag_core.boards.messages import Assignment, Refusal, Stop
from swarmtag_core.errors import InputError
from swarmtag_onboard.board import ARMED, ROOT, unit
from swarmtag_onboard.board.record import read_record
from swarmtag_onboard.board.ssh_channel import SshChannel

LOOK = 1.0  # s between looks at the agent


def keep_running(line: SshChannel, assignment: Assignment) -> None:
    agent = unit.start_agent(msgspec.json.encode(assignment).decode())
    try:
        line.say(read_record(ROOT))
        # Without the ground station an agent lands by itself, so a lost line leaves it the time.
        while line.open or _is_armed():
            if isinstance(line.listen(LOOK), Stop):
                return
            if not agent.is_running():
                raise InputError("Its agent ended.")
    finally:
        agent.stop()


def _is_armed() -> bool:
    with ARMED.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def main() -> None:
    signal.alarm(0)  # the installer's
    line = SshChannel()
    line.say(read_record(ROOT))
    while line.open:
        if isinstance(request := line.listen(LOOK), Assignment):
            try:
                keep_running(line, request)
                line.say(read_record(ROOT))
            except InputError as error:
                line.say(Refusal(str(error)))
            return


if __name__ == "__main__":
    main()
