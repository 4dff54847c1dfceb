"""What 0.1.0 stored opens whole, and a seed gives the episodes that it gave then."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import pytest

import swarmtag
from swarmtag_core.live.fleet import load_fleet
from swarmtag_core.policy.model import Policy
from swarmtag_models.experiments.league import plan_league
from swarmtag_models.recipe import load_recipe
from swarmtag_onboard.board.store import Store

pytestmark = pytest.mark.usefixtures("stored")

GAME = {"red": "chaser", "blue": "hover", "seed": 3}
STATE = ("north", "east", "down", "v_north", "v_east", "v_down", "roll", "pitch", "yaw")
ROUNDING = 1e-3  # another CPU's, in m, m/s and rad


def read_json(path):
    return json.loads(Path(path).read_text())


def read_csv(path):
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt") as file:
        return [{key: number(cell) for key, cell in row.items()} for row in csv.DictReader(file)]


def number(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def assert_rows_kept(rows, released):
    """A row may have gained columns."""
    for row, old in zip(rows, released, strict=True):
        assert {key: row[key] for key in old} == pytest.approx(old)


def tracks(rows):
    """Each vehicle's states in play, by episode."""
    found = {}
    for row in rows:
        if row["match_phase"] == "play" and row["fate"] == "in play":
            found.setdefault((row["episode"], row["vehicle"]), []).append([row[k] for k in STATE])
    return found


def assert_same_flight(rows, released):
    new, old = tracks(rows), tracks(released)
    assert old and new.keys() == old.keys()
    for key, states in old.items():
        assert len(new[key]) - len(states) in (0, 1)  # 0.1.0's export lost an episode's last step
        np.testing.assert_allclose(new[key][: len(states)], states, atol=ROUNDING)


def test_settings_files_keep_their_meaning():
    scenario = swarmtag.load_scenario("scenario.toml")
    assert (scenario.red.size, scenario.blue.size, scenario.clock.duration) == (2, 3, 6)
    assert (scenario.red.tag.range, scenario.blue.tag.range, scenario.wind.north) == (46, 30, 1)

    recipe = load_recipe(Path("recipe.toml"))
    assert (recipe.reward.tagged, recipe.network.layers, recipe.update.trace) == (-0.6, (8,), 0.9)

    main, exploiter = (each.run for each in plan_league("league.toml", Path("league")))
    assert (main.seed, main.blue, main.recipe.pool) == (7, "chaser", ("hover",))
    assert (main.recipe.priority, main.recipe.sizes) == (0.5, ((1, 1), (2, 3)))
    assert (exploiter.seed, exploiter.blue, exploiter.scenario) == (8, "mappo", scenario)

    fleet = load_fleet(Path("fleet.toml"))
    first, second, third = fleet.vehicle
    assert (fleet.ground, fleet.simulator, fleet.first_port) == ("192.0.2.10", "192.0.2.11", 16000)
    assert (first.python, first.provider, first.autopilot) == ("python3.10", "cuda", "ardupilot")
    assert (second.host, second.far_end) == ("pi@192.0.2.29", "serial:/dev/ttyUSB0:921600")
    assert (third.id, third.team, third.controller) == (9, "blue", "serial:/dev/ttyACM0:921600")


@pytest.mark.parametrize(("run", "memory"), [("run", 0), ("recurrent", 4)])
def test_a_checkpoint_exports_the_model_that_it_did_and_that_model_flies(run, memory):
    old = Policy.load(Path(run, "red.onnx"))
    new = Policy.load(swarmtag.export(run, out="new.onnx").path)
    assert old.memory_size == new.memory_size == memory
    for example in old.card.examples:
        command, _ = new.act(example.observation(), new.blank_memory(1))
        assert command[0] == pytest.approx(example.command, abs=1e-5)
    game = {"red": f"{run}/red.onnx", "blue": "hover", "episodes": 2, "workers": 1}
    assert swarmtag.evaluate("scenario.toml", **game).red.policy_sha256 == old.sha256


def test_a_run_is_resumed_and_another_starts_from_it():
    before = swarmtag.TrainingRun("run").table()
    assert (before[-1]["updates"], before[-1]["samples"]) == (12, 240)
    settings = {"recipe": "recipe.toml", "blue": "hover", "samples": 1, "workers": 1}
    still = {"update.learning_rate": 1e-9}
    run = swarmtag.train("scenario.toml", out="next", init="run", set=still, **settings)
    old, new = Policy.load(Path("run/red.onnx")), Policy.load(run.policy("red"))
    for example in old.card.examples:
        command, _ = new.act(example.observation(), new.blank_memory(1))
        assert command[0] == pytest.approx(example.command, abs=1e-4)

    after = swarmtag.train(out="run", resume=True, samples=300, workers=1).table()
    assert [row["updates"] for row in after] == list(range(1, len(after) + 1))
    assert [row["samples"] for row in after[:12]] == [row["samples"] for row in before]
    assert after[-1]["samples"] >= 300


def test_a_finished_study_trains_nothing_and_gives_its_scores():
    released = read_csv("study/scores.csv")
    models = {path: path.stat().st_mtime_ns for path in Path("study").rglob("*.onnx")}
    result = swarmtag.study("study.toml", out="study", workers=1)
    assert [job["state"] for job in result.jobs] == ["done"] * 2
    assert models == {path: path.stat().st_mtime_ns for path in models}
    old_figures = {row["figure"] for row in released}
    assert_rows_kept([row for row in result.table() if row["figure"] in old_figures], released)
    assert Path("study/figures/comparison.png").exists()


@pytest.mark.parametrize(
    ("path", "export", "decisions"),
    [("match", "match.csv.gz", 200), ("eval/episode-0.mcap", "eval.csv.gz", 100)],
)
def test_a_recording_is_verified_and_exported(path, export, decisions):
    verification = swarmtag.replay(path, csv="new.csv", acmi="new.acmi", tlog="logs", verify=True)
    assert (verification.decisions, verification.mismatches) == (decisions, 0)
    rows, released = read_csv("new.csv"), read_csv(export)
    assert rows[0].keys() >= released[0].keys()
    assert_same_flight(rows, released)
    assert len(list(Path("logs").iterdir())) == 5


def test_a_boards_record_names_its_two_models(stored):
    store, files = Store(stored), [Path(run, "red.onnx") for run in ("recurrent", "run")]
    record = store.read()
    assert (record.identity.vehicle, record.identity.team) == (1, "red")
    for slot, path in zip((record.current, record.previous), files, strict=True):
        store.keep(slot, path.read_bytes())
        assert store.holds(slot)
    assert store.start().memory_size == 4


def test_eval_gives_the_episodes_that_it_did():
    result = swarmtag.evaluate(teams="2v3", episodes=4, workers=1, **GAME)
    assert_rows_kept(result.table(), read_csv("paper/episodes.csv"))
    swarmtag.evaluate("scenario.toml", episodes=1, workers=1, out="new", record=1, **GAME)
    assert_same_flight(swarmtag.load("new/episode-0.mcap").table(), read_csv("eval.csv.gz"))


def test_a_lockstep_match_gives_the_episodes_that_it_did():
    lockstep = {"speed": "max", "headless": True, **GAME}
    result = swarmtag.match(teams="2v3", out="new-paper", **lockstep)
    assert_rows_kept(result.table(), read_json("paper-match/result.json")["rows"])
    result = swarmtag.match("scenario.toml", episodes=2, out="new", **lockstep)
    assert_rows_kept(result.table(), read_json("match/result.json")["rows"])
    assert_same_flight(swarmtag.load("new").table(), read_csv("match.csv.gz"))
