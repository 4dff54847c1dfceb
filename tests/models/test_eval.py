import csv
import json
import resource
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import swarmtag
from swarmtag_core.errors import CheckError, InputError, SwarmtagWarning
from swarmtag_models.evaluation import episodes
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.policies import SHIPPED, load_policy, policy_path


def test_the_summary_agrees_with_its_rows(cli, tmp_path):
    options = ("--blue", "chaser", "--teams", "2v3", "--episodes", 3, "--seed", 5, "--out", "out")
    summary = cli("eval", *options, "--json").json
    with (tmp_path / "out/episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["episode"] for row in rows] == ["0", "1", "2"]
    assert summary["red"]["tags"] == sum(int(row["red_tags"]) for row in rows) / 3
    assert summary["blue"]["policy_sha256"] == load_policy("chaser").sha256
    assert (summary["red"]["policy"], summary["physics"], summary["seed"]) == (
        "champion",
        "jsbsim",
        5,
    )
    assert json.loads((tmp_path / "out/summary.json").read_text()) == summary
    assert "never overwritten" in cli("eval", *options, status=2).stderr


def test_an_episode_depends_on_its_seed_and_number_alone(skirmish, monkeypatch):
    def scores(**options):
        return episodes.evaluate(
            skirmish, "chaser", "hover", 10, physics="equations", **options
        ).scores

    together = scores()
    assert together.count(together[0]) < len(together)
    assert scores(seed=1) != together
    monkeypatch.setitem(episodes.BATCH_VEHICLES, "equations", skirmish.size)
    assert scores(workers=2) == together


def test_a_model_for_another_game_is_refused_or_warned_of(cli, tmp_path):
    (tmp_path / "fast.toml").write_text("clock.decision_rate = 10")
    (tmp_path / "agile.toml").write_text("clock.duration = 1\nlimits.yaw_rate = 1")
    assert "5 decisions a second" in cli("eval", "fast.toml", status=2).stderr
    assert "other limits" in cli("eval", "agile.toml", "--physics", "equations").stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [("chasr", "Did you mean 'chaser'"), ("no.onnx", "nor a file"), (__file__, "not a whole ONNX")],
    ids=["misspelt", "missing", "no model"],
)
def test_bad_policies_are_explained(name, message):
    with pytest.raises(InputError, match=message):
        load_policy(name)


def test_a_plain_install_evaluates_and_is_told_how_to_train():
    script = "import sys; sys.modules['torch'] = None; from swarmtag.cli import main; main()"

    def run(*arguments):
        command = [sys.executable, "-c", script, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    assert run("eval", "--teams", "1v1", "--episodes", "1").returncode == 0
    refusal = run("train", "--out", "unused")
    assert refusal.returncode == 2
    assert "`train` extra" in refusal.stderr


@pytest.fixture
def duel(paper):
    return {
        "scenario": paper.changed(clock={"duration": 2}),
        "teams": "1v1",
        "physics": "equations",
    }


def test_commands_that_are_not_finite_show_as_failsafes(duel, write_model):
    broken = write_model([(np.nan, 0, 0, 1)] * 3 + [(0, 0, 0, 1)] * 3)
    slow = pytest.warns(SwarmtagWarning, match="scripted.onnx runs row by row")
    with slow, pytest.raises(CheckError, match="failsafes is 3") as miss:
        swarmtag.evaluate(**duel, red=broken, blue="hover", episodes=3, expect=["failsafes==0"])
    assert [row["failsafes"] for row in miss.value.result.table()] == [1, 1, 1]
    assert "Failsafes: 3" in str(miss.value.result)
    assert "Failsafes" not in str(swarmtag.evaluate(**duel, episodes=1))


def test_a_memory_stays_as_it_was_through_a_command_that_is_not_finite(melee):
    thrusts, given = iter([1, np.nan, 1, 1]), []

    def count(observation, memory):
        given.append(memory.max())
        return np.tile([0, 0, 0, next(thrusts)], (len(memory), 1)), memory + 1, memory[:, :0]

    arenas = melee()
    team = TeamPolicy([SimpleNamespace(decide=count, memory_size=1)], arenas, "red")
    for _ in range(4):
        team.commands()
        arenas.referee.steps += 1
    assert given == [0, 1, 1, 2]


def test_wall_seconds_is_play_alone_for_each_episode(skirmish, monkeypatch):
    steps, step = [], episodes.Arenas.step
    monkeypatch.setattr(episodes.Arenas, "step", lambda *each: steps.append(step(*each)))
    monkeypatch.setattr(episodes, "time", SimpleNamespace(perf_counter=lambda: len(steps)))
    monkeypatch.setitem(episodes.BATCH_VEHICLES, "equations", skirmish.size)
    summary = episodes.evaluate(skirmish, "hover", "hover", 5, physics="equations").summary
    assert summary["wall_seconds"] == pytest.approx(summary["sim_seconds"] / skirmish.clock.period)


def test_replacing_a_model_in_mid_run_changes_nothing(skirmish, tmp_path, monkeypatch):
    monkeypatch.setitem(episodes.BATCH_VEHICLES, "equations", skirmish.size)
    model, options = tmp_path / "m.onnx", {"blue": "hover", "episodes": 9, "physics": "equations"}
    shutil.copy(policy_path("chaser"), model)
    expected, play = swarmtag.evaluate(skirmish, red=model, workers=1, **options), episodes.play

    def replace_and_play(*arguments):
        shutil.copy(policy_path("evader"), model)
        return play(*arguments)

    monkeypatch.setattr(episodes, "play", replace_and_play)
    out = tmp_path / "out"
    found = swarmtag.evaluate(skirmish, red=model, workers=1, out=out, record=1, **options)
    assert (found.table(), found.red) == (expected.table(), expected.red)
    recording = next(out.glob("*.mcap")).read_bytes()
    assert policy_path("chaser").read_bytes() in recording


def test_a_second_evaluation_is_kept_out_of_the_folder(duel, tmp_path, monkeypatch):
    def start_another(*arguments, play=episodes.play):
        with pytest.raises(InputError, match="Another run is writing"):
            swarmtag.evaluate(**duel, episodes=1, out=tmp_path)
        return play(*arguments)

    monkeypatch.setattr(episodes, "play", start_another)
    swarmtag.evaluate(**duel, episodes=2, out=tmp_path)
    assert json.loads((tmp_path / "summary.json").read_text())["episodes"] == 2


@pytest.mark.parametrize("most", [10, 5000], ids=["tables", "recording"])
def test_a_failed_write_still_gives_the_result(duel, tmp_path, most):
    swarmtag.evaluate(**duel, episodes=1, record=1, out=tmp_path / "warm")  # fills Numba's cache
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match="File too large") as failure:
        resource.setrlimit(resource.RLIMIT_FSIZE, (most, limits[1]))
        try:
            swarmtag.evaluate(**duel, episodes=2, record=1, out=tmp_path / "out")
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert failure.value.result.episodes == 2


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_models_run_batched(name, melee):
    assert load_policy(name).runs_batched(melee().observe("red"))
