"""Whether an autopilot is armed, when no agent is running to say so."""

import time
from contextlib import closing
from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_core.mavlink import AGENT_COMPONENT, AUTOPILOT_COMPONENT, mav
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.transports import split_address

LISTEN = 1.5  # s; heartbeats come once a second


def is_armed(address: str) -> bool:
    """An autopilot that is silent or unplugged is not armed."""
    kind, place, _ = split_address(address)
    if kind == "udpout":
        return False  # it must be spoken to first, and PX4 would keep this port as its agent's
    if kind == "serial" and not Path(place).exists():
        return False
    try:
        link = Link(address, 0, AGENT_COMPONENT, {mav.MAVLINK_MSG_ID_HEARTBEAT})
    except InputError as error:
        raise InputError(f"It cannot tell whether its autopilot is armed. {error}") from None
    deadline = time.monotonic() + LISTEN
    with closing(link):
        while time.monotonic() < deadline:
            for heartbeat in link.receive():
                if heartbeat.get_srcComponent() == AUTOPILOT_COMPONENT:
                    return bool(heartbeat.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)
            time.sleep(0.02)
    return False
