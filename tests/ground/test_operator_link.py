import socket
from contextlib import closing
from importlib.util import find_spec

import pytest

from swarmtag.live.ports import claim_block
from swarmtag_core.errors import InputError
from swarmtag_core.firmware.ardupilot import MODES
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.link import Link
from swarmtag_ground.operator.link import OperatorLink

needs_mavsdk = pytest.mark.skipif(not find_spec("mavsdk"), reason="pip install mavsdk")


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@needs_mavsdk
def test_a_vehicle_whose_agent_is_dead_holds_and_lands(live, autopilot):
    match = live("--wait", "--teams", "1v1", "--autopilot", autopilot)
    match.control("start")
    match.until_play()
    match.process("agent 2").kill()
    scene = match.until(lambda scene: scene["status"]["unmanned"].get("2"))
    assert scene["status"]["alerts"] == [{"cause": "no word from its agent", "vehicles": [2]}]
    assert match.control("hold").confirmed == [1, 2]
    assert match.until(lambda scene: scene["status"]["hold"])["status"]["unmanned"] == {"2": "hold"}
    assert match.height(2) > 15
    assert match.control("land").confirmed == [1, 2]
    match.until(lambda scene: scene["status"]["unmanned"] == {"2": "disarmed"})
    assert match.height(2) < 0.5


@needs_mavsdk
def test_arducopter_is_held_by_brake_and_another_station_gets_through(made, wait_for):
    port, commands = free_udp_port(), {mav.MAVLINK_MSG_ID_COMMAND_LONG}
    other = Link(f"udpin:127.0.0.1:{port}", 255, 190, {mav.MAVLINK_MSG_ID_HEARTBEAT})
    with claim_block(3) as first:
        plan = made.plan(first, forward=f"udpout:127.0.0.1:{port}")
        copter = Link(f"udpin:127.0.0.1:{plan.instances[1].operator_port}", 2, 1, commands)
        kind = (mav.MAV_TYPE_QUADROTOR, mav.MAV_AUTOPILOT_ARDUPILOTMEGA)
        heartbeat = mav.MAVLink_heartbeat_message(*kind, 129, MODES["commanded"], 4, 3)

        def asked(command):
            copter.send([heartbeat])
            return [message for message in copter.receive() if message.command == command]

        with closing(copter), closing(other), closing(OperatorLink(plan)) as link:
            link.wanted_modes = {2: "hold"}
            assert wait_for(lambda: asked(mav.MAV_CMD_DO_SET_MODE))[0].param2 == MODES["hold"]
            link.wanted_modes = {2: "land"}
            assert wait_for(lambda: asked(mav.MAV_CMD_NAV_LAND))[0].target_system == 2
            assert wait_for(other.receive)[0].get_srcSystem() == 2
            ask = mav.MAV_CMD_REQUEST_MESSAGE
            other.send(
                mav.MAVLink_command_long_message(v, 1, ask, 0, 1000 + v, *[0] * 6) for v in (1, 2)
            )
            ours = wait_for(lambda: [m for m in asked(ask) if m.get_srcComponent() == 190])
            assert [message.param1 for message in ours] == [1002]


def test_mavproxy_sees_every_vehicle_reads_parameters_and_lands_one(live, autopilot, mavproxy):
    port = free_udp_port()
    forward = f"udpout:127.0.0.1:{port}"
    match = live("--wait", "--teams", "1v1", "--autopilot", autopilot, "--forward", forward)
    match.control("start")
    match.until_play()
    match.control("hold")
    hear = mavproxy(f"udpin:127.0.0.1:{port}")
    hear("Detected vehicle 1:1", "Detected vehicle 2:1", r"Received \d+ parameters")
    hear("GLOBAL_POSITION_INT", after="status GLOBAL_POSITION_INT")
    hear("NAV_LAND: ACCEPTED", after="vehicle 2; long MAV_CMD_NAV_LAND 0 0 0 0 0 0 0")
    rows = match.until(lambda scene: scene["rows"]["2"][1] == "land")["rows"]
    assert rows["1"][1] == "hold"


def test_a_bad_forward_address_is_refused(made):
    with pytest.raises(InputError, match="Write udpout:HOST:PORT"):
        OperatorLink(made.plan(forward="14550"))
