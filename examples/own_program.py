"""Play a team from a program of your own: each vehicle chases the nearest opponent that it senses.

    swarmtag match --red external --blue hover --teams 1v1 --out runs/mine
    python own_program.py runs/mine

swarmtag takes off, flies to the start and lands. The program flies only while it is in play.
"""

import sys

import numpy as np
from pymavlink import mavutil

import swarmtag

SPEED, GAP = 8, 20  # m/s, and the metres at which to follow
VELOCITY_AND_YAW = 0b1001_1100_0111  # a setpoint's mask


def chase(step, link):
    while link.recv_msg():  # the link keeps the newest message of each kind
        pass
    if step.role != "in play" or not (own := link.messages.get("LOCAL_POSITION_NED")):
        return
    here = np.array([own.x, own.y, own.z])
    opponents = [contact.position for contact in step.contacts if contact.opponent]
    targets = np.array(opponents or [(0, 0, step.start[2])])  # else it searches the centre
    offset = min(targets - here, key=np.linalg.norm)
    distance = np.linalg.norm(offset) + 1e-6
    velocity = offset / distance * np.clip(distance - GAP, -SPEED, SPEED)
    link.mav.set_position_target_local_ned_send(
        0, step.system, 1, mavutil.mavlink.MAV_FRAME_LOCAL_NED, VELOCITY_AND_YAW,
        0, 0, 0, *velocity, 0, 0, 0, np.arctan2(offset[1], offset[0]), 0,
    )  # fmt: skip


def main(sources):
    with swarmtag.Client(*sources) as client:
        links = {n: mavutil.mavlink_connection(v.pymavlink) for n, v in client.vehicles.items()}
        for link in links.values():  # an autopilot speaks once it is spoken to
            link.mav.heartbeat_send(mavutil.mavlink.MAV_TYPE_ONBOARD_CONTROLLER, 0, 0, 0, 0)
        for step in client:
            chase(step, links[step.system])


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
