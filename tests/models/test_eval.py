import csv
import json
import subprocess
import sys

import pytest

from swarmtag_core.errors import InputError
from swarmtag_models.evaluation import episodes
from swarmtag_models.policies import load_policy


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
        return episodes.evaluate(skirmish, "chaser", "hover", 10, physics="equations", **options)[1]

    together = scores()
    assert len(set(together)) > 1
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
