"""An evaluation has no autopilots and no links, and its recording claims none."""

import math
from itertools import groupby
from pathlib import Path

import swarmtag

FAULTS = """
clock.duration = 34
faults.kill = [{vehicles = [2], start = 1}]
faults.link = [{vehicles = [3], link = "simulator", loss = 1.0, start = 1}]
"""


def assert_gaps(rows):
    assert any(row["phase"] == "playing" and row["command_thrust"] > 0 for row in rows)
    for row in rows:
        assert row["mode"] == "" and math.isnan(row["state_age"]) and math.isnan(row["link_loss"])


def test_a_recording_shows_scheduled_faults_and_no_link(tmp_path):
    (scenario := tmp_path / "faults.toml").write_text(FAULTS)
    game = {"teams": "1v2", "red": "hover", "blue": "hover", "physics": "equations"}
    swarmtag.evaluate(scenario, **game, episodes=1, workers=1, record=1, out=tmp_path / "out")
    assert_gaps(rows := swarmtag.load(tmp_path / "out").table())
    sound, dead, cut_off = ([row for row in rows if row["vehicle"] == v][:-1] for v in (1, 2, 3))

    def phases(rows):
        """Each with its start."""
        spans = groupby(rows, lambda row: row["phase"])
        return [(phase, round(next(span)["time"], 1)) for phase, span in spans]

    assert phases(sound) == [("playing", 0)]
    assert phases(dead) == [("playing", 0), ("", 1)]
    assert phases(cut_off) == [("playing", 0), ("holding", 1.4), ("landing", 31.4)]
    assert "stale" in cut_off[7]["problem"] and math.isnan(cut_off[7]["command_thrust"])
    assert abs(cut_off[157]["v_down"]) < 0.01 < cut_off[158]["v_down"]  # the truth agrees
    assert swarmtag.replay(tmp_path / "out", verify=True).mismatches == 0


def test_the_first_releases_recording_shows_no_link():
    released = Path(__file__).parents[1] / "release/0.1.0/eval/episode-0.mcap"
    assert_gaps(swarmtag.load(released).table())
