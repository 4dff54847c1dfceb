"""Flights on each firmware, judged by the truth."""

import json
import math
import shutil
from pathlib import Path

import psutil
import pytest

from swarmtag.live.firmware_choices import VARIABLES, find_program
from swarmtag_core import columns as col
from swarmtag_core.game.scenario import SHIPPED
from swarmtag_core.live.messages import unpack_array
from swarmtag_ground.recording.reader import Recording

from ..conftest import needs

QUICK = ("--speed", "max", "--headless", "--json", "--out", "run")
NEAR = "[start]\nfront = 50\nlow = 30\nhigh = 35\n"
CRUISE = [(0, -0.1, 0, 1)] * 10 + [(0, 0, 0, 1.0203)] * 90


def last_states(folder):
    *_, last = (step.snapshot for step in Recording(folder).steps() if step.snapshot)
    return unpack_array(last.states, col.STATE_SIZE)


def test_doctor_finds_nothing_wrong(cli, autopilot):
    (found,) = cli("doctor", "--autopilot", autopilot, "--json").json.values()
    assert found["ok"] and not found["open_ports"]
    assert found["response"]["rate_lag"] == pytest.approx([0.05, 0.05, 0.25], abs=0.03)


def test_doctor_flies_each_teams_vehicle_outdoors(cli, autopilot):
    hexacopter = Path(__file__).parents[2] / "examples/hexacopter/hexacopter.xml"
    own = f"{SHIPPED['outdoor'].read_text()}[blue.airframe]\nfile = '{hexacopter}'"
    (cli.folder / "own.toml").write_text(own)
    red, blue = cli("doctor", "own.toml", "--autopilot", autopilot, "--json").json.values()
    assert red["ok"] and blue["ok"] and blue["checks"].keys() - red["checks"].keys() == {"file"}
    if autopilot != "ardupilot":  # which follows a shaped command, whatever the rotors' inertia
        assert blue["response"]["rate_lag"][2] < red["response"]["rate_lag"][2]


@needs("px4")
def test_doctor_names_a_slow_rate_loop(cli):
    said = cli("doctor", "--autopilot", "px4", "--parameter", "MC_YAWRATE_P=0.1", status=3)
    assert "px4, rate lag" in said.stderr


def test_a_vehicle_without_its_agent_holds_in_a_wind(cli, firmware):
    (cli.folder / "windy.toml").write_text("wind.north = 6")
    (found,) = cli("doctor", "windy.toml", "--autopilot", firmware, "--json").json.values()
    assert found["stop"]["speed"] > 12 and found["stop"]["distance"] < 80
    assert found["stop"]["drift"] < 0.2


@needs("ardupilot")
def test_doctor_names_a_drift_and_ground_truth(cli):
    wrong = ("--parameter", "FS_GCS_ENABLE=0", "--parameter", "AHRS_EKF_TYPE=10")
    (found,) = cli("doctor", "--autopilot", "ardupilot", *wrong, "--json", status=3).json.values()
    assert {check for check, ok in found["checks"].items() if not ok} == {"lost agent", "EKF type"}


def test_compare_sets_the_platforms_side_by_side(cli):
    options = ("--against", "hover", "--teams", "1v1", "--episodes", 1, "--autopilot", "builtin")
    found = cli("compare", "chaser", *options, "--out", "run", "--json").json
    tags = {name: platform["red"]["tags"] for name, platform in found["platforms"].items()}
    assert tags == {"equations": 1, "jsbsim": 1, "builtin": 1}
    assert found["platforms"]["builtin"]["kept"]["share"] == 1
    assert found["covered"] and "[spread]" in cli("scenario", "run/spread.toml").stdout


@needs("ardupilot")
@needs("px4")
def test_three_autopilots_share_a_match_keep_their_logs_and_land(cli, leftovers, wait_for):
    (cli.folder / "near.toml").write_text(NEAR)
    (cli.folder / "fleet.toml").write_text(
        'vehicle = [{id = 1, team = "red", autopilot = "ardupilot"}, '
        '{id = 12, team = "red", autopilot = "px4"}]'
    )
    options = ("--teams", "2v2", "--red", "chaser", "--blue", "hover", "--fleet", "fleet.toml")
    result = cli("match", "near.toml", *options, "--firmware-logs", *QUICK).json
    assert (result["red"]["tags"], result["failsafes"]) == (2, 0)
    assert sorted(result["autopilots"]) == ["ardupilot", "builtin", "px4"]
    assert last_states(cli.folder / "run")[:, col.DOWN].min() > -0.5
    logs = {path.suffix for path in (cli.folder / "run/firmware").rglob("*.*")}
    assert {".BIN", ".ulg"} <= logs
    wait_for(lambda: not leftovers(), 10)


def test_each_fault_ends_in_a_level_hold(fly, write_model, firmware):
    """Each vehicle is cruising when its fault comes, at 6 s. The first agent is really killed."""
    killed, stale, unticked, late, nan = range(1, 6)
    spell = {"loss": 1, "start": 6, "end": 16}
    links = [
        {"link": "autopilot", "vehicles": [stale]},
        {"link": "simulator", "vehicles": [unticked]},
        {"link": "autopilot", "vehicles": [late], "loss": 0, "delay": 2},
    ]
    scenario = {
        "red": {"size": 4},
        "blue": {"size": 1},
        "tag": {"range": 0.01},
        "clock": {"duration": 20},
        "faults": {"link": [spell | link for link in links]},
    }

    def kill(flight, hub, seconds):
        if seconds == 6:
            psutil.Process(
                json.loads((flight.folder / "processes.json").read_text())["agent 1"]
            ).kill()

    blue = write_model([*CRUISE[:30], *[(math.nan, 0, 0, 1)] * 50, *[(0, 0, 0, 1)] * 20])
    fleet = [
        {"id": v, "team": "blue" if v == nan else "red", "autopilot": firmware} for v in range(1, 6)
    ]
    flight = fly(scenario, write_model(CRUISE), blue, fleet, kill)

    for vehicle in (killed, stale, unticked, late, nan):
        before, after = flight.state(vehicle, 6), flight.state(vehicle, 15)
        assert flight.speed(vehicle, 6) > 5 and flight.speed(vehicle, 15) < 0.5, vehicle
        assert before[col.PITCH] < -0.1 and math.hypot(*after[[col.ROLL, col.PITCH]]) < 0.05
        assert after[col.DOWN] == pytest.approx(before[col.DOWN], abs=2), vehicle
    for vehicle in (stale, unticked, late, nan):
        report = flight.report(vehicle, 6.4) or flight.report(vehicle, 5.8)
        assert (report.phase, report.decision) == ("holding", None), vehicle
        assert (
            flight.report(vehicle, 19).decision and flight.report(vehicle, 19).mode == "commanded"
        )


def test_a_prebuilt_program_flies_from_the_path(cli, tmp_path, monkeypatch, firmware):
    """As upstream ships them: PX4's bin/ and etc/ behind a link, and arducopter by itself."""
    built, prefix = find_program(firmware), tmp_path / "opt"
    (on_path := tmp_path / "bin").mkdir()
    if firmware == "px4":
        for folder in ("bin", "etc"):
            shutil.copytree(built.parents[1] / folder, prefix / folder, symlinks=True)
        (on_path / "px4").symlink_to(prefix / "bin/px4")
    else:
        shutil.copy(built, on_path)
    monkeypatch.delenv(VARIABLES[firmware])
    monkeypatch.setenv("PATH", str(on_path), prepend=":")
    (found,) = cli("doctor", "--autopilot", firmware, "--json").json.values()
    assert found["program"].startswith(str(tmp_path))
