import fcntl
import os
import socket
import subprocess
from pathlib import Path

import msgspec

from swarmtag_core.boards.messages import Assignment
from swarmtag_onboard.board import unit

from .lab import GROUND

MATCH = ("match", "--teams", "2v2", "--red", "chaser", "--blue", "hover", "--headless")


def is_armed(host):
    with (host.root / "armed.lock").open() as flag:
        try:
            fcntl.flock(flag, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True


def test_flashed_agents_fly_a_match_each_on_its_own_host(lab_apart, wait_for):
    lab = lab_apart
    hosts = [lab.add("red"), lab.add("red"), lab.add("blue")]
    lab.cli("flash", "chaser", "--team", "red")
    lab.cli("flash", "hover", "--team", "blue")
    result, _ = lab.cli(*MATCH, "--speed", "max")
    assert result["red"]["tags"] == 2
    assert result["missed_decisions"] == 0
    wait_for(lambda: not any(host.processes() for host in hosts))


def test_the_simulator_runs_apart_on_a_copy_of_the_key(isolation, lab_apart, cli):
    lab, choices = lab_apart, ("--teams", "1v1", "--red", "chaser", "--blue", "hover")
    lab.add("red")
    # Apart, they claim no block, so keep them clear of those that other tests' runs do.
    lab.fleet.write_text("first_port = 13000\n" + lab.fleet.read_text())
    lab.cli("flash", "chaser")
    cli("keys", "--out", copy := lab.folder / "link", env=lab.environment)
    assert [path.name for path in copy.iterdir()] == ["link.json"]
    lab.start("sim", *choices, "--speed", "max", SWARMTAG_KEYS=str(copy))
    result, _ = lab.cli("ground", *choices, "--speed", "max", "--headless", "--start-boards")
    assert result["red"]["tags"] == 1


def test_a_board_on_the_network_is_not_sent_to_loopback(isolation, lab_apart):
    lab_apart.ground = None
    lab_apart.add()
    _, said = lab_apart.cli(*MATCH, status=2)
    assert f'ground = "{GROUND}"' in said


def test_the_preflight_check_catches_a_wrong_model(lab):
    _, said = lab.cli(*MATCH, "--speed", "max", status=3)
    assert "pre-flight check failed" in said and "not chaser" in said


def test_nothing_is_flashed_while_armed(lab, wait_for):
    match = lab.start("match", "--teams", "2v1", "--red", "hover", "--blue", "hover", "--headless")
    wait_for(lambda: match.poll() is not None or all(map(is_armed, lab.hosts)))
    _, said = lab.cli("flash", "chaser", status=2)
    assert "board-1, board-2, board-3: Its vehicle is armed" in said
    assert [host.model() for host in lab.hosts] == ["hover"] * 3
    match.kill()
    wait_for(lambda: not any(host.processes() for host in lab.hosts))


def test_a_board_with_another_vehicles_key_is_named(lab):
    lab.hosts[2].vehicle["id"] = 9
    lab.write_fleet()
    _, said = lab.cli(*MATCH, status=2)
    assert "Agent 9: board-3: it was flashed as vehicle 3. Run `swarmtag flash`." in said


def test_the_agent_feeds_the_watchdog(lab):
    host = lab.hosts[0]
    with (
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd,
        socket.create_server(("127.0.0.1", 0)) as mute,
    ):
        systemd.bind(name := f"\0swarmtag-test-{os.getpid()}")
        port = mute.getsockname()[1]
        assignment = Assignment(1, f"tcp:127.0.0.1:{port}", *[f"tcp://127.0.0.1:{port}"] * 2)
        variables = {
            "HOME": str(lab.folder / "home-1"),
            "NOTIFY_SOCKET": f"@{name[1:]}",
            unit.VARIABLE: msgspec.json.encode(assignment).decode(),
        }
        text = Path(unit.__file__).with_name(unit.NAME).read_text()
        command = text.partition("ExecStart=")[2].splitlines()[0].replace("%h", str(host.home))
        with subprocess.Popen(command.split(), env=variables) as agent:
            try:
                words = [systemd.recv(100) for _ in range(2)]
            finally:
                agent.kill()
    assert words == [b"READY=1\nWATCHDOG=1"] * 2
