"""A SITL that the user starts, and that the fleet file attaches."""

import json
import os
import signal
import threading
from contextlib import ExitStack, closing

import psutil
import pytest

from swarmtag.live.firmware_choices import find_program
from swarmtag_core.errors import InputError
from swarmtag_core.live.fleet import load_fleet
from swarmtag_sim.bridges.firmware_process import FirmwareProcess

INSTANCE = 40  # clear of the lock files of any PX4 that a developer has running
ATTACH = {
    "ardupilot": '{physics = 9402, mavlink = "tcp:127.0.0.1:6160"}',
    "px4": '{physics = 4600, mavlink = "udpout:127.0.0.1:14620"}',
}
MATCH = ("match", "near.toml", "--teams", "1v1", "--red", "chaser", "--blue", "hover")
MATCH += ("--fleet", "fleet.toml", "--speed", "max", "--headless", "--json", "--out", "run")


@pytest.fixture
def users_sitl(tmp_path, firmware):
    """Writes a fleet file. Calling it starts the SITL as upstream's scripts do."""
    if any(state.isup for name, state in psutil.net_if_stats().items() if name != "lo"):
        pytest.skip("stock SITL listens on every interface: run this in a network namespace")
    program, vehicle = find_program(firmware), INSTANCE + 1
    (tmp_path / "near.toml").write_text("start = {front = 40, low = 25, high = 30}")
    (tmp_path / "fleet.toml").write_text(
        f'[[vehicle]]\nid = {vehicle}\nteam = "red"\nautopilot = "{firmware}"\n'
        f"attach = {ATTACH[firmware]}"
    )

    def start(home="47.3977,8.5456,0,0", **variables):
        if firmware == "px4":
            options = ["-d", "-i", INSTANCE, program.parents[1] / "etc"]
        else:
            options = ["--model", "JSON", "--home", home, "-I", INSTANCE, "--sysid", vehicle]
        litter = [f"/tmp/px4_lock-{INSTANCE}", f"/tmp/px4-sock-{INSTANCE}"]
        sitl = stack.enter_context(closing(FirmwareProcess(tmp_path / "sitl.log", litter)))
        environment = os.environ | {"PX4_SYS_AUTOSTART": "10016"} | variables
        sitl.start([program, *map(str, options)], env=environment)
        return next(p for p in psutil.Process().children() if p.cwd() == str(sitl.home))

    with ExitStack() as stack:
        yield start


def test_it_plays_a_match_through_a_stop_in_a_debugger(cli, users_sitl):
    sitl, match, said = users_sitl(), cli.start(*MATCH), ""
    for line in match.stderr:
        said += line
        if line.strip() == "Play":
            sitl.send_signal(signal.SIGSTOP)
            threading.Timer(12, sitl.send_signal, [signal.SIGCONT]).start()
    assert match.wait() == 0, said
    result = json.load(match.stdout)
    assert (result["red"]["tags"], result["failsafes"]) == (1, 0)
    assert (cli.folder / f"run/vehicle-{INSTANCE + 1}.params").exists()
    assert "did not take" not in (cli.folder / "run/logs/simulator.log").read_text()


def test_one_that_must_restart_is_told_how(cli, users_sitl, firmware):
    users_sitl("-35.3633,149.1652,584,0", PX4_PARAM_SENS_BOARD_ROT="4")
    words = {"px4": "Change SENS_BOARD_ROT from 4 to 0", "ardupilot": "47.3977,8.5456,0,0"}
    assert words[firmware] in cli(*MATCH, status=2).stderr


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ('attach = {physics = 9002, mavlink = "tcp:127.0.0.1:5762"}', "attach needs autopilot"),
        ('autopilot = "px4", attach = {physics = 4560, mavlink = "14540"}', "no MAVLink address"),
        ('autopilot = "px4", attach = {physics = 0, mavlink = "udpin:127.0.0.1:1"}', "physics"),
    ],
)
def test_a_bad_attachment_is_named(tmp_path, fields, words):
    (path := tmp_path / "fleet.toml").write_text(f'vehicle = [{{id = 1, team = "red", {fields}}}]')
    with pytest.raises(InputError, match=words):
        load_fleet(path)
