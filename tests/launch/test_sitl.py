"""`swarmtag sitl`, used as a script or a ground station would."""

import csv
import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import numpy as np
import psutil
import pytest

import swarmtag
from swarmtag_core import columns as col
from swarmtag_core.game.start import parking_states
from swarmtag_core.live.messages import unpack_array
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.link import Link
from swarmtag_core.mavlink.requests import Requests

ROOT = Path(__file__).parents[2]


class Program:
    """A MAVLink client that keeps all that it has heard."""

    def __init__(self, address, wait_for):
        self.link = Link(address, 255, 190, mav.mavlink_map)
        self.heard, self._wait_for = [], wait_for

    def hear(self, kind, condition=lambda message: True):
        def find():
            self.heard += (new := self.link.receive())
            return next((m for m in new if m.get_type() == kind and condition(m)), None)

        return self._wait_for(find, 30)

    def senders(self, kind):
        return {m.get_srcSystem() for m in self.heard if m.get_type() == kind}


@pytest.fixture
def connect(wait_for):
    with ExitStack() as stack:

        def open_program(address):
            program = Program(address, wait_for)
            stack.enter_context(closing(program.link))
            if address.startswith("udp"):
                program.link.send([Requests(0).heartbeat()])
            return program

        yield open_program


@pytest.fixture(scope="module")
def swarm(tmp_path_factory):
    with swarmtag.sitl(vehicles=3, out=tmp_path_factory.mktemp("swarm"), headless=True) as running:
        yield running


def processes_of(folder):
    """With their own children, such as firmware."""
    ours = [psutil.Process(p) for p in json.loads((folder / "processes.json").read_text()).values()]
    return ours + [child for process in ours for child in process.children(recursive=True)]


def any_runs(processes):
    return any(p.is_running() and p.status() != psutil.STATUS_ZOMBIE for p in processes)


def truth_of(folder):
    """[steps, vehicles, STATE_SIZE]"""
    steps = swarmtag.load(folder).steps()
    return np.array([unpack_array(s.snapshot.states, col.STATE_SIZE) for s in steps if s.snapshot])


def test_vehicles_share_a_frame_and_arm_at_once(autopilot, connect, tmp_path):
    with swarmtag.sitl(vehicles=2, autopilot=autopilot, out=tmp_path, headless=True) as swarm:
        for vehicle in swarm.vehicles:
            program = connect(vehicle.pymavlink)
            place = program.hear("LOCAL_POSITION_NED")
            assert place.get_srcSystem() == vehicle.system
            assert (place.x, place.y) == pytest.approx((vehicle.north, vehicle.east), abs=0.5)
            program.link.send([Requests(vehicle.system).arm()])
            answer = program.hear("COMMAND_ACK", lambda m: m.command == 400)
            assert answer.result == mav.MAV_RESULT_ACCEPTED
        station = connect(swarm.all.tcp)
        station.hear("HEARTBEAT", lambda _: station.senders("HEARTBEAT") >= {1, 2})
        processes = processes_of(tmp_path)
    assert not any_runs(processes)


def test_answers_and_streams_come_between_decision_steps(swarm, connect):
    program = connect(swarm.vehicles[0].pymavlink)
    program.link.send([Requests(1).stream(mav.MAVLINK_MSG_ID_ATTITUDE_QUATERNION, 50)])
    first = program.hear("ATTITUDE_QUATERNION").time_boot_ms
    program.hear("ATTITUDE_QUATERNION", lambda m: m.time_boot_ms > first + 1000)
    stamps = [m.time_boot_ms for m in program.heard if m.get_type() == "ATTITUDE_QUATERNION"]
    assert np.median(np.diff(stamps)) == pytest.approx(20, abs=1)

    answered_at = []
    for number in range(1, 10):
        program.link.send([Requests(1).ping(number)])
        answered_at.append(program.hear("TIMESYNC", lambda m, n=number: m.ts1 == n * 10**9).tc1)
    assert min(np.diff(answered_at)) < 0.1e9


def test_programs_share_a_vehicle_and_may_come_again(swarm, connect):
    vehicle = swarm.vehicles[1]
    listener, by_tcp = connect(vehicle.pymavlink), connect(vehicle.tcp)
    by_tcp.hear("HEARTBEAT")
    for value in (3.0, 4.0):
        speaker = connect(vehicle.pymavlink)
        speaker.link.send([mav.MAVLink_param_set_message(2, 1, b"MIS_TAKEOFF_ALT", value, 9)])
        for program in (speaker, listener, by_tcp):
            program.hear("PARAM_VALUE", lambda m, value=value: m.param_value == value)
        speaker.link.close()
    assert listener.senders("HEARTBEAT") <= {2}


def test_a_port_that_a_program_gave_up_gets_no_more(swarm, connect):
    with socket.socket(type=socket.SOCK_DGRAM) as first:
        port = int(swarm.vehicles[2].pymavlink.rpartition(":")[2])
        first.sendto(Requests(0).heartbeat().pack(mav.MAVLink(None)), ("127.0.0.1", port))
        first.settimeout(30)
        first.recv(1000)
        address = first.getsockname()
    witness = connect(swarm.vehicles[2].pymavlink)
    since = witness.hear("ATTITUDE").time_boot_ms
    witness.hear("ATTITUDE", lambda m: m.time_boot_ms > since + 1000)
    with socket.socket(type=socket.SOCK_DGRAM) as second:
        second.bind(address)
        witness.hear("ATTITUDE", lambda m: m.time_boot_ms > since + 2000)
        with pytest.raises(BlockingIOError):
            second.recv(1000, socket.MSG_DONTWAIT)


@pytest.mark.parametrize("kind", ["pymavlink", "tcp"])
def test_one_address_carries_every_vehicle(swarm, connect, kind):
    station = connect(getattr(swarm.all, kind))
    station.hear("HEARTBEAT", lambda _: station.senders("HEARTBEAT") == {1, 2, 3})
    station.link.send([Requests(3).read_parameter("COM_OF_LOSS_T")])
    assert station.hear("PARAM_VALUE").get_srcSystem() == 3


def test_mavproxy_sees_every_vehicle_and_arms_one(autopilot, mavproxy, connect, tmp_path):
    options = {"autopilot": autopilot, "speed": "max", "out": tmp_path / "run", "headless": True}
    with swarmtag.sitl(vehicles=2, **options) as swarm:
        hear = mavproxy(swarm.all.tcp)
        hear("Detected vehicle 1:1", "Detected vehicle 2:1", r"Received \d+ parameters")
        program = connect(swarm.vehicles[1].pymavlink)
        arm = "long MAV_CMD_COMPONENT_ARM_DISARM 1 0 0 0 0 0 0"
        hear("ARM_DISARM: ACCEPTED", r"\bARMED", after=f"vehicle 2; {arm}")
        program.hear("HEARTBEAT", lambda m: m.base_mode & mav.MAV_MODE_FLAG_SAFETY_ARMED)


def test_a_second_swarm_runs_beside_it_and_ends_after_its_seconds(swarm, cli):
    done = cli(
        "sitl", "--vehicles", 1, "--seconds", 4, "--speed", "max", "--out", "run", "--headless",
        "--json",
    )  # fmt: skip
    (vehicle,) = done.json["vehicles"]
    assert vehicle["system"] == 1 and vehicle["mavsdk"].startswith("udpout://127.0.0.1:")
    assert vehicle["pymavlink"] not in [other.pymavlink for other in swarm.vehicles]

    folder = cli.folder / "run"
    assert {path.name for path in folder.iterdir()} == {
        "logs", "plan.json", "processes.json", "recording.mcap",
    }  # fmt: skip
    exports = {name: cli.folder / name for name in ("csv", "acmi", "tlog")}
    swarmtag.replay(folder, **exports)
    rows = list(csv.DictReader(exports["csv"].read_text().splitlines()))
    ready = next(float(row["time"]) for row in rows if row["phase"] == "ready")
    assert float(rows[-1]["time"]) == pytest.approx(ready + 4)
    assert {(row["team"], row["fate"], row["problem"]) for row in rows} == {("", "", "")}
    assert rows[-1]["mode"] == "LOITER" and float(rows[-1]["estimated_north"]) == 0
    assert not re.search("Tag|Radar|Coalition|red", exports["acmi"].read_text())
    assert (exports["tlog"] / "vehicle-1.tlog").stat().st_size
    with pytest.raises(swarmtag.InputError, match="no decision to verify"):
        swarmtag.replay(folder, verify=True)


@pytest.mark.parametrize("example", ["pymavlink", "mavsdk"])
def test_the_examples_fly_their_formation(autopilot, example, tmp_path):
    if example == "mavsdk":
        pytest.importorskip("mavsdk")
    options = {"autopilot": autopilot, "speed": "max", "out": tmp_path, "headless": True}
    with swarmtag.sitl(vehicles=2, **options) as swarm:
        addresses = [getattr(vehicle, example) for vehicle in swarm.vehicles]
        script = ROOT / "examples" / f"formation_{example}.py"
        subprocess.run([sys.executable, script, *addresses], check=True, timeout=280)
    told = [event.text for event in swarmtag.load(tmp_path).events if 2 in event.vehicles]
    assert {"armed", "LAND"} <= {text.rpartition(": ")[2] for text in told}
    truth = truth_of(tmp_path)[:, :, col.POSITION]
    slots = np.array([(30 - 4, -4, -10), (30 - 4, 4, -10)])
    assert np.linalg.norm(truth - slots, axis=2).min(axis=0).max() < 2
    assert np.abs(truth[-1] - slots * (1, 1, 0)).max() < 2
    assert np.abs(truth[-1, :, col.DOWN]).max() < 0.3
    assert np.linalg.norm(truth[:, 0] - truth[:, 1], axis=1).min() > 3


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_nothing_is_left_however_it_ends(autopilot, cli, wait_for, number, status):
    (temporary := cli.folder / "tmp").mkdir()
    launcher = cli.start(
        "sitl", "--autopilot", autopilot, "--out", "run", "--headless", "--json",
        env=os.environ | {"TMPDIR": str(temporary)},
    )  # fmt: skip
    assert json.loads(launcher.stdout.readline())["folder"] == "run"
    processes = processes_of(cli.folder / "run")
    launcher.send_signal(number)
    assert launcher.wait() == status
    wait_for(lambda: not any_runs(processes), 20)
    assert not swarmtag.load(cli.folder / "run").damage
    assert "Traceback" not in launcher.communicate()[1]
    # multiprocessing's own folder holds the fork server's socket, and outlasts only SIGKILL.
    left = [path.name for path in temporary.iterdir()]
    assert not [n for n in left if not (number == signal.SIGKILL and n.startswith("pymp-"))]


def test_a_script_that_forgets_to_close_still_ends(tmp_path):
    script = "import swarmtag; swarmtag.sitl(out='run', headless=True)"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=120)
    assert not swarmtag.load(tmp_path / "run").damage


def test_a_dead_simulator_breaks_the_run(tmp_path):
    swarm = swarmtag.sitl(out=tmp_path, headless=True)
    processes = processes_of(tmp_path)
    os.kill(json.loads((tmp_path / "processes.json").read_text())["simulator"], signal.SIGKILL)
    with pytest.raises(swarmtag.RunError, match="'simulator' was killed by signal 9"), swarm:
        swarm.wait()
    assert not any_runs(processes)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"vehicles": 0}, "from 1 to 254"),
        ({"vehicles": 255}, "from 1 to 254"),
        ({"speed": "fast"}, "not 'max' or a number"),
        ({"speed": 0}, "not 'max' or a number"),
        ({"seconds": -1}, "seconds is -1"),
        ({"parameter": "A=1"}, "one kind of firmware"),
        ({"forward": "nowhere"}, "no MAVLink address"),
        ({"listen": "::1"}, "Change --listen"),
        ({"fleet": [{"id": 1}, {"id": 2}]}, "Raise --vehicles"),
        ({"fleet": [{"id": 1, "host": "board"}]}, "host and link out"),
    ],
)
def test_mistakes_are_named(tmp_path, options, words):
    if "fleet" in options:
        vehicles = [vehicle | {"team": "red"} for vehicle in options["fleet"]]
        (tmp_path / "fleet.toml").write_bytes(msgspec.toml.encode({"vehicle": vehicles}))
        options = {"fleet": tmp_path / "fleet.toml"}
    with pytest.raises(swarmtag.InputError, match=words):
        swarmtag.sitl(out=tmp_path / "run", headless=True, **options)
    assert not (tmp_path / "run").exists()  # or the mended command would be refused


@pytest.mark.parametrize("count", [1, 8, 9, 254])
def test_vehicles_are_parked_apart_around_the_centre(count):
    places = parking_states(count)[:, col.POSITION]
    gaps = np.linalg.norm(places[:, None] - places, axis=2) + 5 * np.eye(count)
    assert gaps.min() == pytest.approx(5)
    assert places.min(axis=0) == pytest.approx(-places.max(axis=0))


def test_the_launch_scripts_start_their_swarms(autopilot, tmp_path):
    script = ROOT / "launch" / f"sitl_{autopilot}.sh"
    options = ["--vehicles", "2", "--seconds", "0.2", "--headless", "--json"]
    path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        [script, *options], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True,
        stdout=subprocess.PIPE,
    )  # fmt: skip
    assert [each["autopilot"] for each in json.loads(done.stdout)["vehicles"]] == [autopilot] * 2
