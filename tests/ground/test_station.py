import json
import resource
import socket
import sys

import psutil
import pytest

from swarmtag_ground.recording.layout import PATTERN
from swarmtag_ground.recording.reader import Recording


def test_the_command_line_operates_a_run_with_the_same_processes(live, cli):
    match = live("--wait", duration=20)
    pids = (match.folder / "processes.json").read_text()
    assert "3 of 3 confirmed: 1-3" in cli("control", "check", "--timeout", 120).stdout
    assert "not possible in the preflight" in cli("control", "hold", status=2).stderr
    match.control("start")
    match.until(
        lambda scene: "rematch" in scene["status"]["actions"] and scene["status"]["episode"]
    )
    picked = cli("control", "policy", "RED", "chaser", "--run", match.folder, "--json").json
    assert (picked["confirmed"], picked["waiting"]) == ([1], {})
    assert cli("control", "rematch", "--timeout", 0, status=1).stdout.startswith("0 of 3")
    match.until(lambda scene: scene["status"]["episode"] == 2)
    assert match.control("end").confirmed == [1, 2, 3]
    rows = match.finish()["rows"]
    assert [(row["red_policy"], row["red_tags"] > 0) for row in rows] == [
        ("hover", False),
        ("chaser", True),
    ]
    assert (match.folder / "processes.json").read_text() == pids
    assert "No match is running" in cli("control", "start", status=2).stderr
    assert cli("replay", "--verify", "--json").json["mismatches"] == 0


def test_a_killed_station_leaves_its_last_second_and_a_new_one_picks_the_run_up(live):
    match = live("--speed", "1", "--wait", "--teams", "1v1")
    match.control("withdraw", vehicle=2)
    match.control("start")
    ground = match.process("ground")
    seen = match.until(bool)["truth"]["time"]
    ground.kill()
    assert Recording(match.folder / "recording.mcap").end >= seen - 1
    scene = match.until(lambda scene: scene["truth"]["time"] > seen + 1.1)
    assert scene["status"]["withdrawn"] == [2]
    assert match.control("end").confirmed == [1, 2]  # with the same token
    match.launcher.terminate()
    match.launcher.communicate()
    whole = Recording(match.folder)
    assert len(list(match.folder.glob(PATTERN))) == 2
    assert whole.start < seen < seen + 1 < whole.end


def test_a_station_that_is_killed_in_play_changes_no_flight_and_no_result(live, cli):
    options = ("--episodes", 3, "--red", "chaser", "--blue", "evader")
    match = live(*options, duration=60)
    match.until(lambda scene: scene["truth"]["episode"] >= 1)
    match.process("ground").kill()
    result = match.finish(status=3)
    assert "'ground' was killed" in match.stderr
    assert (result["failsafes"], result["missed_decisions"]) == (0, 0)
    match.folder.rename(cli.folder / "killed")
    assert result["rows"] == live(*options, duration=60).finish()["rows"]
    assert [row["episode"] for row in result["rows"]] == [0, 1, 2]


@pytest.mark.skipif(sys.platform != "linux", reason="limits another process")
def test_a_full_disk_stops_the_recording_with_an_alert_and_not_the_match(live):
    match = live("--wait", duration=60)
    match.until(lambda scene: scene["truth"]["time"] > 1)
    limit = (match.folder / "recording.mcap").stat().st_size + 5000
    match.process("ground").rlimit(resource.RLIMIT_FSIZE, (limit, limit))
    match.control("start")
    alerts = match.until(lambda scene: scene["status"]["episode"])["status"]["alerts"]
    assert [alert["cause"] for alert in alerts] == ["The recording has stopped: File too large"]
    match.control("end")
    assert match.finish()["sim_seconds"] == 60
    assert "Alert: The recording has stopped" in match.stderr
    assert (match.folder / "recording.mcap").stat().st_size == limit
    assert len(list(Recording(match.folder).steps())) > 1


def test_it_listens_on_loopback_and_a_stalled_page_holds_nothing_up(live):
    match = live("--wait", duration=60)
    ends = match.process("ground").net_connections()
    assert {end.laddr.ip for end in ends} == {"127.0.0.1"}
    assert (match.folder / "station.json").stat().st_mode & 0o077 == 0
    port = json.loads((match.folder / "plan.json").read_text())["page_port"]
    assert any(end.laddr.port == port and end.status == psutil.CONN_LISTEN for end in ends)
    with socket.socket() as page:
        page.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        page.connect(("127.0.0.1", port))
        page.sendall(
            b"GET /feed HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n"
            b"Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
            b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n"
        )
        assert page.recv(12) == b"HTTP/1.1 101"
        page.sendall(b"\x81\x82\0\0\0\0{}" * 1000)  # it asks for scenes, and never reads one
        match.control("start")
        match.until(lambda scene: scene["status"]["episode"])
        match.control("end")
        assert match.finish()["episodes"] == 1
    assert not any(step.status and step.status.page for step in Recording(match.folder).steps())
