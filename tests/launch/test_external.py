"""Matches in which users' own programs fly a team."""

import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import swarmtag

EXAMPLE = Path(__file__).parents[2] / "examples" / "own_program.py"
NEAR = {"low": 20, "high": 22, "front": 40}


@pytest.fixture
def start_match(paper, tmp_path):
    """In a thread, with its folder at `tmp_path`. It returns a future of the result."""

    def start(duration, **options):
        scenario = paper.changed(clock={"duration": duration}, start=NEAR)
        given = {"red": "external", "blue": "hover", "teams": "1v1", "speed": "max"} | options
        return pool.submit(swarmtag.match, scenario, out=tmp_path, headless=True, **given)

    with ThreadPoolExecutor(1) as pool:
        yield start


def test_the_example_wins_a_match(autopilot, paper, start_match, tmp_path):
    match = start_match(40, autopilot=autopilot)
    subprocess.run([sys.executable, EXAMPLE, tmp_path], check=True, timeout=280)
    result = match.result()
    assert (result.red.policy, result.red.policy_sha256) == ("external", None)
    assert result.red.tags == 1
    assert (result.failsafes, result.as_dict()["missed_decisions"]) == (0, 0)
    verification = swarmtag.replay(tmp_path, verify=True)
    assert verification.decisions == round(result.sim_seconds * 5)  # blue's alone


def test_lockstep_waits_for_one_client_of_both_teams(start_match, tmp_path):
    match, steps = start_match(2, blue="external"), []
    with swarmtag.Client(tmp_path) as client:
        assert [(v.system, v.team) for v in client.vehicles.values()] == [(1, "red"), (2, "blue")]
        with pytest.raises(swarmtag.InputError, match="has a client already"):
            swarmtag.Client(client.vehicles[1].client)
        for step in client:
            if step.role == "in play":
                time.sleep(0.5 * (len(steps) == 4))
                steps.append(step)
    assert match.result().as_dict()["missed_decisions"] == 0
    red, blue = ([step for step in steps if step.system == system] for system in (1, 2))
    assert [step.time_left for step in red] == pytest.approx([2 - n / 5 for n in range(10)])
    (contact,) = red[0].contacts
    assert contact.opponent and (*contact.position, contact.heading) == pytest.approx(blue[0].start)
    with pytest.raises(swarmtag.InputError, match="no model flew"):
        swarmtag.replay(tmp_path, verify=True)


def test_a_program_that_dies_breaks_the_run_but_not_the_match(start_match, tmp_path):
    match = start_match(5)
    with swarmtag.Client(tmp_path) as client:
        next(step for step in client if step.role == "in play" and step.time_left < 4)
    with pytest.raises(swarmtag.RunError, match="program of 1 vehicle ended") as raised:
        match.result()
    assert raised.value.result.sim_seconds == 5
    alerts = [event.text for event in swarmtag.load(tmp_path).events if event.kind == "alert"]
    assert "Vehicle 1: its program has gone" in alerts
