"""The built-in autopilot, as a script sees it over UDP."""

import math
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from math import nan
from pathlib import Path

import numpy as np
import pytest
from mavsdk import ComponentType, Configuration, Mavsdk
from mavsdk.plugins.action import Action
from mavsdk.plugins.telemetry import FlightMode, Telemetry
from pymavlink import mavutil
from pymavlink.dialects.v10 import common as mav1
from pymavlink.quaternion import QuaternionBase
from pytest import approx

from swarmtag.live import planning, ports
from swarmtag_core import columns as col
from swarmtag_core.frames import SITE, to_fix
from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.live.fleet import Fleet
from swarmtag_core.mavlink import AGENT_COMPONENT, mav
from swarmtag_core.mavlink.framing import split_frames
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.requests import Requests
from swarmtag_sim.builtin.backend import BuiltinBackend
from swarmtag_sim.builtin.commander import MODES
from swarmtag_sim.builtin.commands import COMMANDS
from swarmtag_sim.builtin.parameters import DEFAULTS, PX4
from swarmtag_sim.builtin.port import HEARD
from swarmtag_sim.builtin.reports import REPORTS
from swarmtag_sim.builtin.streams import STREAM_COMMANDS

ROOT = Path(__file__).parents[2]
SCENARIO = load_scenario("paper").changed(red={"size": 1}, blue={"size": 1})
ORIGIN = to_fix(SITE, 40, -70, -100)  # not at sea level, so that the kinds of altitude differ
HOME = (5, -10, 0)
HOVER = math.sqrt(SCENARIO.airframe.hover_throttle)
ASK = Requests(1)


class Script:
    """Talks to the first of two vehicles, and steps the simulation."""

    def __init__(self, stack):
        self.stack = stack
        plan = planning.make_plan(SCENARIO, {}, Fleet(), stack.enter_context(ports.claim_block(2)))
        self.addresses = [instance.link for instance in plan.instances]
        spawns = np.zeros((2, col.STATE_SIZE))
        spawns[:, col.POSITION] = HOME, (5, 10, 0)
        self.backend = BuiltinBackend(plan, plan.instances, spawns, ORIGIN)
        stack.callback(self.backend.close)
        self.state = self.backend.states[0]

    def connect(self, component):
        link = Link(self.addresses[0], 255, component, mav.mavlink_map)
        self.link, self.last = self.stack.enter_context(closing(link)), {}
        self.fly(1.2, ASK.heartbeat())
        return self

    def fly(self, seconds, *messages):
        """Sends the messages at every step, and returns all that it heard."""
        heard = []
        for _ in range(round(seconds / SCENARIO.clock.period)):
            self.link.send(messages)
            self.backend.advance({1: self.link.last_sent})
            self.backend.speak(0)
            heard += self.link.receive()
        self.last |= {message.get_type(): message for message in heard}
        return heard

    def run_while(self, is_running, pause=0):
        while is_running():
            self.backend.advance({})
            for place in range(2):
                self.backend.speak(place)
            time.sleep(pause)

    def send(self, *messages):
        return [message.get_type() for message in self.fly(0.2, *messages)]

    def command(self, name, *parameters, beside=()):
        number, padded = getattr(mav, f"MAV_CMD_{name}"), (*parameters, *[nan] * 7)[:7]
        assert "COMMAND_ACK" in self.send(
            *beside, mav.MAVLink_command_long_message(1, 1, number, 0, *padded)
        )
        return mav.enums["MAV_RESULT"][self.last["COMMAND_ACK"].result].name[11:]

    def set(self, name, value):
        self.send(ASK.set_parameter(PX4, name, value))

    def take_off(self, height=20):
        assert self.command("COMPONENT_ARM_DISARM", 1) == "ACCEPTED"
        self.command("NAV_TAKEOFF", *[nan] * 6, 100 + height)
        self.fly(height / 1.5 + 6)

    def offboard(self, seconds, setpoint):
        self.command("DO_SET_MODE", 1, 6, beside=[setpoint])
        self.fly(seconds, setpoint)

    @property
    def mode(self):
        return mavutil.mode_string_v10(self.last["HEARTBEAT"])

    @property
    def armed(self):
        return bool(self.last["HEARTBEAT"].base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)


@pytest.fixture
def swarm():
    with ExitStack() as stack:
        yield Script(stack)


@pytest.fixture
def script(swarm):
    return swarm.connect(mav.MAV_COMP_ID_MISSIONPLANNER)


@pytest.fixture
def flying(script):
    script.take_off()
    return script


def local(frame=mav.MAV_FRAME_LOCAL_NED, force=False, **fields):
    names = ["x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz", "force", "yaw", "yaw_rate"]
    mask = sum(1 << bit for bit, name in enumerate(names) if name not in fields) - 512 * (not force)
    values = [fields.get(name, 99) for name in names if name != "force"]
    return mav.MAVLink_set_position_target_local_ned_message(0, 1, 1, frame, mask, *values)


def global_target(frame, altitude):
    latitude, longitude, _ = to_fix(ORIGIN, 30, 20, 0)
    return mav.MAVLink_set_position_target_global_int_message(
        0, 1, 1, frame, 0b1101_1111_1000, latitude, longitude, altitude, *[99] * 8
    )


def attitude(mask, angles=(0, 0, 0), rates=(0, 0, 0), thrust=HOVER):
    quaternion = QuaternionBase(list(angles)).q
    return mav.MAVLink_set_attitude_target_message(0, 1, 1, mask, quaternion, *rates, thrust)


def test_it_takes_off_to_an_altitude_above_sea_level_and_holds(flying):
    assert flying.state[col.POSITION] == approx((5, -10, -20), abs=0.1)
    assert flying.mode == "LOITER"
    position = flying.last["LOCAL_POSITION_NED"]
    assert (position.x, position.y, position.z) == approx(flying.state[col.POSITION])
    assert flying.last["GLOBAL_POSITION_INT"].alt == approx(120_000, abs=100)
    assert flying.last["EXTENDED_SYS_STATE"].landed_state == mav.MAV_LANDED_STATE_IN_AIR
    assert flying.last["GPS_GLOBAL_ORIGIN"].latitude == ORIGIN.latitude


def test_the_take_off_mode_may_come_before_arming(script):
    script.set("MIS_TAKEOFF_ALT", 6.0)
    script.fly(0.2, mav.MAVLink_set_mode_message(1, 1, 4 << 16 | 2 << 24))
    script.fly(15)
    assert (script.mode, script.state[col.DOWN]) == ("TAKEOFF", 0)
    script.command("COMPONENT_ARM_DISARM", 1)
    script.fly(12)
    assert (script.mode, script.state[col.DOWN]) == ("LOITER", approx(-6, abs=0.1))


@pytest.mark.parametrize(
    ("setpoint", "columns", "expected"),
    [
        (local(x=30, y=20, z=-8, yaw=2), [0, 1, 2, col.YAW], (30, 20, -8, 2)),
        (global_target(mav.MAV_FRAME_GLOBAL_INT, 108), col.POSITION, (30, 20, -8)),
        (global_target(mav.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT, 8), col.POSITION, (30, 20, -8)),
        (local(vx=3, vy=-2, vz=-1), col.VELOCITY, (3, -2, -1)),
        (local(vx=3, vy=-2, z=-8), [col.V_NORTH, col.V_EAST, col.DOWN], (3, -2, -8)),
        (local(vx=0, vy=0, vz=0, yaw_rate=-0.5), col.RATES, (0, 0, -0.5)),
        (local(mav.MAV_FRAME_BODY_NED, vx=3, vy=1, vz=0, yaw=math.pi / 2), [3, 4], (-1, 3)),
        (local(x=30, vx=1, vy=1, z=-8), col.VELOCITY, (0, 0, 0)),
        (attitude(7, (0.2, -0.1, 2.5)), col.ATTITUDE, (0.2, -0.1, 2.5)),
        (attitude(0, (0.1, 0.1, -3)), col.ATTITUDE, (0.1, 0.1, -3)),
        (attitude(128, rates=(0, 0, 0.4)), col.RATES, (0, 0, 0.4)),
        (attitude(132, rates=(0, 0, 0.4)), [col.YAW_RATE, col.DOWN], (0, -20)),
    ],
)
def test_it_follows_a_setpoint(flying, setpoint, columns, expected):
    flying.offboard(20 if "POSITION" in setpoint.get_type() else 4, setpoint)
    assert flying.mode == "OFFBOARD"
    assert flying.state[columns] == approx(expected, abs=0.05)


def test_it_follows_an_acceleration(flying):
    setpoint = local(afx=1, afy=0, z=-20)
    flying.offboard(2, setpoint)
    before = flying.state[col.V_NORTH]
    flying.fly(3, setpoint)
    assert flying.state[col.V_NORTH] - before == approx(3, rel=0.15)


@pytest.mark.parametrize(
    ("setpoint", "reason"),
    [
        (attitude(135), "no attitude and no rates"),
        (attitude(131), "no attitude and no rates"),
        (attitude(7, (nan, 0, 0)), "invalid quaternion"),
        (local(mav.MAV_FRAME_BODY_OFFSET_NED, x=9, y=9, z=0), "frame 9 unsupported"),
        (local(mav.MAV_FRAME_BODY_NED, x=9, y=9, z=0), "nothing to follow"),
        (local(yaw=1), "nothing to follow"),
        (local(force=True, afx=1, afy=1, afz=1), "force"),
        (global_target(mav.MAV_FRAME_GLOBAL_RELATIVE_ALT, 8), "frame 3 unsupported"),
    ],
)
def test_a_setpoint_that_px4_drops_ends_in_the_failsafe(flying, setpoint, reason):
    flying.set("COM_OBL_RC_ACT", 5)
    flying.offboard(1, local(x=5, y=-10, z=-20))
    flying.fly(5, setpoint)
    assert reason in flying.last["STATUSTEXT"].text
    assert (flying.mode, flying.state[col.POSITION]) == ("LOITER", approx((5, -10, -20), abs=0.1))


def test_it_repositions_returns_and_can_fly_again(flying):
    latitude, longitude, _ = to_fix(ORIGIN, 80, 40, 0)
    flying.send(
        mav.MAVLink_command_int_message(
            1, 1, 0, mav.MAV_CMD_DO_REPOSITION, 0, 0, 8, 1, 0, 1.5, latitude, longitude, 112
        )
    )
    speeds = [m.groundspeed for m in flying.fly(30) if m.get_type() == "VFR_HUD"]
    assert max(speeds) == approx(8, rel=0.05)
    assert flying.state[[0, 1, 2, col.YAW]] == approx((80, 40, -12, 1.5), abs=0.1)
    flying.command("NAV_RETURN_TO_LAUNCH")
    assert flying.mode == "RTL"
    heights = [-m.z for m in flying.fly(50) if m.get_type() == "LOCAL_POSITION_NED"]
    assert max(heights) == approx(DEFAULTS["RTL_RETURN_ALT"], abs=0.2)
    assert (flying.armed, flying.state[col.POSITION]) == (False, approx(HOME, abs=0.1))
    flying.take_off(5)
    assert flying.state[col.DOWN] == approx(-5, abs=0.1)


def test_it_refuses_what_it_cannot_do(flying):
    assert flying.command("DO_ORBIT") == "UNSUPPORTED"
    assert flying.command("DO_REPOSITION", -1, 0) == "UNSUPPORTED"
    assert flying.command("COMPONENT_ARM_DISARM", 2) == "UNSUPPORTED"
    assert flying.command("COMPONENT_ARM_DISARM", 0) == "TEMPORARILY_REJECTED"
    assert flying.command("DO_SET_MODE", 1, 4, 4) == "TEMPORARILY_REJECTED"
    assert flying.command("DO_SET_MODE", 1, 6, 0) == "ACCEPTED"
    assert flying.command("REQUEST_MESSAGE", mav.MAVLINK_MSG_ID_ODOMETRY) == "DENIED"
    assert flying.command("SET_MESSAGE_INTERVAL", mav.MAVLINK_MSG_ID_ODOMETRY, 1e6) == "FAILED"
    flying.send(mav.MAVLink_mission_count_message(1, 1, 3))
    assert flying.last["MISSION_ACK"].type == mav.MAV_MISSION_UNSUPPORTED
    flying.send(mav.MAVLink_mission_request_list_message(1, 1))
    assert flying.last["MISSION_COUNT"].count == 0
    assert (flying.armed, flying.mode) == (True, "LOITER")


def test_the_pre_arm_bit_says_whether_it_would_arm(script):
    for sub_mode, armable in ((6, False), (3, True)):
        script.command("DO_SET_MODE", 1, 4, sub_mode)
        script.fly(1)
        health = script.last["SYS_STATUS"].onboard_control_sensors_health
        assert bool(health & mav.MAV_SYS_STATUS_PREARM_CHECK) == armable
        assert (script.command("COMPONENT_ARM_DISARM", 1) == "ACCEPTED") == armable


def test_it_levels_itself_from_upside_down(script):
    script.take_off(80)
    script.offboard(2, attitude(7, (3, 0, 0), thrust=0))
    assert abs(script.state[col.ROLL]) > 2.9
    script.command("DO_SET_MODE", 1, 4, 3)
    script.fly(10)
    assert script.state[col.VELOCITY] == approx((0, 0, 0), abs=0.1)
    assert script.state[col.DOWN] < -1


def test_it_flies_again_after_a_fall(flying):
    assert flying.command("COMPONENT_ARM_DISARM", 0, 21196) == "ACCEPTED"
    flying.fly(4)
    assert flying.state == approx([*HOME, *[0] * 9], abs=0.1)
    flying.take_off(5)
    assert flying.state[col.DOWN] == approx(-5, abs=0.1)


def test_no_number_in_a_message_ruins_the_vehicle(flying):
    random = np.random.default_rng(0)
    values = [0, 1, -1, 2, 4, 6, 30, -30, 3e38, -3e38, 1e-30, math.inf, -math.inf, nan]

    def numbers(count):
        return random.choice(values, count).tolist()

    for _ in range(400):
        mask, command = int(random.integers(4096)), random.choice([*COMMANDS, *STREAM_COMMANDS])
        name = str(random.choice(list(DEFAULTS)))
        flying.send(
            ASK.set_parameter(PX4, name, *numbers(1)),
            mav.MAVLink_command_long_message(1, 1, command, 0, *numbers(7)),
        )
        kind, *fields = [
            (mav.MAVLink_set_attitude_target_message, mask & 0o207, numbers(4), *numbers(4)),
            (mav.MAVLink_set_position_target_local_ned_message, 1, mask, *numbers(11)),
            (mav.MAVLink_set_position_target_local_ned_message, 8, mask, *numbers(11)),
            (mav.MAVLink_set_position_target_global_int_message, 6, mask, 0, 0, *numbers(9)),
        ][random.integers(4)]
        setpoint = kind(0, 1, 1, *fields)
        flying.fly(0.4, setpoint, ASK.mode(PX4, "commanded"), ASK.arm())
        assert np.abs(flying.state[col.V_NORTH :]).max() < 50
    flying.command("NAV_LAND")
    flying.fly(10 - flying.state[col.DOWN] / 3 + 20)
    assert (flying.armed, flying.state[col.DOWN]) == (False, 0)


def test_streams_follow_requests(script):
    def count(name):
        return [message.get_type() for message in script.fly(4)].count(name)

    script.command("SET_MESSAGE_INTERVAL", mav.MAVLINK_MSG_ID_ATTITUDE, -1)
    assert count("ATTITUDE") == 0
    script.send(mav.MAVLink_request_data_stream_message(1, 1, mav.MAV_DATA_STREAM_ALL, 1, 1))
    assert count("ATTITUDE") == count("LOCAL_POSITION_NED") == 4
    script.command("SET_MESSAGE_INTERVAL", mav.MAVLINK_MSG_ID_ATTITUDE, 0)
    assert count("ATTITUDE") == 20
    assert "AUTOPILOT_VERSION" not in script.last
    script.command("REQUEST_MESSAGE", mav.MAVLINK_MSG_ID_AUTOPILOT_VERSION)
    assert script.last["AUTOPILOT_VERSION"].capabilities & mav.MAV_PROTOCOL_CAPABILITY_MAVLINK2


def test_an_agent_gets_no_stream_unasked(swarm):
    assert swarm.connect(AGENT_COMPONENT).last.keys() == {"HEARTBEAT"}


@pytest.mark.parametrize("role", [ComponentType.GROUND_STATION, ComponentType.COMPANION_COMPUTER])
def test_mavsdk_finds_it_healthy_unasked(swarm, role):
    def look():
        with Mavsdk(Configuration.create_with_component_type(role)) as sdk:
            sdk.add_any_connection(swarm.addresses[1].replace("udpout:", "udpout://"))
            system = sdk.first_autopilot(20)
            telemetry, deadline = Telemetry(system), time.monotonic() + 20
            while not all(vars(telemetry.health()).values()) and time.monotonic() < deadline:
                time.sleep(0.02)
            assert all(vars(telemetry.health()).values()), telemetry.health()
            assert (telemetry.flight_mode(), telemetry.in_air()) == (FlightMode.HOLD, False)
            assert telemetry.home().absolute_altitude_m == approx(100)
            assert Action(system).get_takeoff_altitude() == DEFAULTS["MIS_TAKEOFF_ALT"]

    with ThreadPoolExecutor() as pool:
        looking = pool.submit(look)
        swarm.run_while(lambda: not looking.done(), pause=0.01)
    looking.result()


def test_mavlink_1_is_read_as_mavlink_2():
    old = mav1.MAVLink_set_mode_message(3, 1, 7).pack(mav1.MAVLink(None, 255, 190))
    frames, rest = split_frames(old * 2)
    decoded = [mav.MAVLink(None).decode(bytearray(frame.data)) for frame in frames]
    assert [(m.get_srcSystem(), m.target_system, m.custom_mode) for m in decoded] == [
        (255, 3, 7)
    ] * 2
    assert rest == b""
    assert split_frames(old[:-3] + b"\x09" + old[-2:])[0] == []


def test_the_docs_list_what_it_supports():
    def table(title):
        page = (ROOT / "docs/builtin.md").read_text()
        section = page.split(f"## {title}\n")[1].split("\n## ")[0]
        rows = re.findall(r"^\|(.*?)\|(.*?)\|", section, re.MULTILINE)[2:]
        return {
            name: second for first, second in rows for name in re.findall(r"`(.+?)`", first)
        }, rows

    def named(prefix, title):
        return {getattr(mav, prefix + name): value for name, value in table(title)[0].items()}

    assert named("", "Commands").keys() == {*COMMANDS, *STREAM_COMMANDS}
    assert named("MAVLINK_MSG_ID_", "Messages").keys() == HEARD
    rates = {stream: float(rate) for stream, rate in named("MAVLINK_MSG_ID_", "Telemetry").items()}
    assert rates == {stream: 1 / report.interval for stream, report in REPORTS.items()}
    assert {name: float(value) for name, value in table("Parameters")[0].items()} == DEFAULTS
    modes = {numbers.strip("` ") for _, numbers in table("Modes")[1]}
    assert modes == {f"{main}, {sub}" for main, sub in MODES.values()}


@pytest.mark.parametrize(("library", "scheme"), [("pymavlink", "udpout:"), ("mavsdk", "udpout://")])
def test_an_example_flies_its_formation_at_full_speed(swarm, library, scheme):
    addresses = [address.replace("udpout:", scheme) for address in swarm.addresses]
    example = ROOT / "examples" / f"formation_{library}.py"
    with subprocess.Popen([sys.executable, example, *addresses]) as process:
        swarm.run_while(lambda: process.poll() is None)
    assert process.returncode == 0
    assert swarm.backend.states[:, col.POSITION] == approx(
        np.array([(31, -4, 0), (31, 4, 0)]), abs=1.5
    )
