"""Gives each run a block of ports of its own, so that runs side by side need no settings."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

from swarmtag_core.errors import InputError
from swarmtag_core.live.plan import LOOPBACK, MAX_VEHICLES

# Within a block. The first port is held for the whole run, as the claim on the rest.
SIMULATOR, GROUND, PAGE, ALL_VEHICLES, FIRST_INSTANCE = 1, 2, 3, 4, 10
PORTS_PER_INSTANCE = 2  # for the agent and for the operator
# Where a user's program has the first, the autopilot's own port and the client's lie so far up.
EXTERNAL = PORTS_PER_INSTANCE * MAX_VEHICLES
BLOCK = FIRST_INSTANCE + 2 * EXTERNAL
FIRST_PORT = 15_000
BLOCKS = range(FIRST_PORT, 32_000 - BLOCK, 1_100)  # below those that the system hands out


@contextmanager
def claim_block(vehicles: int, first: int | None = None) -> Iterator[int]:
    """The first port of a free block: the given one, or any."""
    end = FIRST_INSTANCE + PORTS_PER_INSTANCE * vehicles
    offsets = [*range(1, end), *range(FIRST_INSTANCE + EXTERNAL, end + EXTERNAL)]
    for base in BLOCKS if first is None else [first]:
        try:
            claim = socket.create_server((LOOPBACK, base))
        except OSError:
            taken: int | None = base
            continue
        with claim:
            taken = next((base + offset for offset in offsets if not is_free(base + offset)), None)
            if taken is None:
                yield base
                return
    if first is None:
        raise InputError(f"No block of ports from {BLOCKS[0]} up is free. End another match first.")
    raise InputError(
        f"Port {taken} is in use. End what holds it, or change the fleet's first_port."
    )


def is_free(port: int) -> bool:
    try:
        with socket.create_server((LOOPBACK, port)), socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.bind((LOOPBACK, port))
    except OSError:
        return False
    return True
