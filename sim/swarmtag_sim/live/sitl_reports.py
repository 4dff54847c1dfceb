"""Makes the report of a vehicle that has no agent, from what its autopilot has told its users."""

from collections.abc import Mapping

import numpy as np
from pymavlink.mavutil import mode_string_v10

from swarmtag_core.frames import SITE
from swarmtag_core.live.messages import NO_EPISODE, Report, pack_array
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.framing import Frame
from swarmtag_core.mavlink.telemetry import read_state


def make_report(time: float, latest: Mapping[int, Frame], armable: bool) -> Report | None:
    if mav.MAVLINK_MSG_ID_HEARTBEAT not in latest:
        return None
    heartbeat = latest[mav.MAVLINK_MSG_ID_HEARTBEAT].decode()
    armed = bool(heartbeat.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)
    return Report(
        time=time,
        episode=NO_EPISODE,
        phase="armed" if armed else "ready" if armable else "checking",
        problem="",
        mode=mode_string_v10(heartbeat),
        armed=armed,
        policy="",
        state_age=None,
        link_loss=None,
        failsafes=0,
        own=_estimate(latest),
    )


def _estimate(latest: Mapping[int, Frame]) -> bytes:
    streams = (mav.MAVLINK_MSG_ID_GLOBAL_POSITION_INT, mav.MAVLINK_MSG_ID_ATTITUDE)
    if not all(stream in latest for stream in streams):
        return b""
    position, attitude = (latest[stream].decode() for stream in streams)
    return pack_array(np.array((*read_state(SITE, position, attitude), 0.0, 0.0)))
