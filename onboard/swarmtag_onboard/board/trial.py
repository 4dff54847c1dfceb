"""Fails if a newly installed program could not take over: the installer then keeps the old one."""

import sys

from swarmtag_core.errors import InputError
from swarmtag_onboard.board import (  # noqa: F401
    ROOT,
    agent_session,
    arming,
    service,
    updater,
)
from swarmtag_onboard.board.store import Store


def main(with_model: bool) -> None:
    store = Store(ROOT)
    slot = store.read().current
    if with_model and slot and store.holds(slot):
        try:
            store.load(slot)
        except InputError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main(with_model="model" in sys.argv)
