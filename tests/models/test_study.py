import csv
import json
import shutil
import sys

import pytest

import swarmtag
from swarmtag_core.errors import InputError
from swarmtag_models.experiments import conditions
from swarmtag_models.experiments.conditions import check_unchanged
from swarmtag_models.experiments.league import plan_league
from swarmtag_models.experiments.study.design import SHIPPED, load_study, plan_trials
from swarmtag_models.experiments.study.trial import load_result
from swarmtag_models.policies import load_policy, policy_path
from swarmtag_models.training.matchmaker import Matchmaker

TINY = """
teams = "1v2"
physics = "equations"
rules = {clock = {duration = 4}, start = {front = 19, low = 55, high = 65}}
[recipe]
samples = 300
vehicles = 18
horizon = 10
network = {layers = [8], critic_layers = [8]}
"""
STUDY = f"""
seeds = [3, 4]
blue = "hover"
score = {{episodes = 4, physics = "equations"}}
{TINY}
[arms.ours]
[arms.control]
red = "ippo"
"""


def rows(path):
    return list(csv.DictReader(path.open()))


def plan(tmp_path, text):
    (path := tmp_path / "study.toml").write_text(text)
    return plan_trials(load_study(str(path)), str(path), tmp_path / "out")


def test_a_study_goes_on_from_single_jobs_and_plots_again_without_training(cli, tmp_path):
    (tmp_path / "tiny.toml").write_text(STUDY)
    study, out = ("study", "tiny.toml", "--workers", 1), tmp_path / "runs/tiny"
    cli(*study, "--job", 1)
    first = out / "trials/control/seed-3/red.onnx"
    made = first.stat().st_mtime_ns
    assert "3 of 4 jobs to do" in cli(*study).stderr

    def tags(name):
        found = rows(out / name)
        return [
            r for r in found if (r["arm"], r["team"], r["figure"]) == ("control", "red", "tags")
        ]

    seeds, (summary,) = tags("scores.csv"), tags("summary.csv")
    assert [row["seed"] for row in seeds] == ["3", "4"]
    assert float(summary["mean"]) == pytest.approx(sum(float(r["value"]) for r in seeds) / 2)
    scored = json.loads(first.with_name("summary.json").read_text())
    assert float(seeds[0]["value"]) == scored["red"]["tags"]
    (picture := out / "figures/arm-ours.pdf").unlink()
    cli(*study, "--plot")
    assert picture.exists() and first.stat().st_mtime_ns == made

    (tmp_path / "tiny.toml").write_text(STUDY.replace("horizon = 10", "horizon = 20"))
    assert "horizon = 10, not 20" in cli(*study, status=2).stderr


def test_the_claims_hold_a_best_response_to_each_side(cli, tmp_path):
    (tmp_path / "tiny.toml").write_text(
        f'seeds = [0]\npaper_claims = true\nscore = {{episodes = 4, physics = "equations"}}\n{TINY}'
        "[arms.paper]\nbest_response = true"
    )
    cli("study", "tiny.toml", "--out", "out")
    measures = [row["measure"] for row in rows(tmp_path / "out/claims.csv")]
    assert [measure.split()[1] for measure in measures if "best response" in measure] == [
        "red",
        "blue",
    ]
    (response,) = (tmp_path / "out/trials/paper/seed-0").glob("response-blue-*/run.json")
    run = json.loads(response.read_text())["run"]
    assert run["red"].endswith("seed-0/red.onnx") and (run["blue"], run["init"]) == ("mappo", None)
    records = (tmp_path / "out").rglob("run.json")
    assert len({json.loads(path.read_text())["run"]["seed"] for path in records}) == 3


REWARD = "from swarmtag_models.learning.reward import weighted as reward\n"


@pytest.mark.parametrize(
    ("command", "top", "end"),
    [
        ("study", "seeds = [0, 1]", "reward.function = 'PLUGIN:reward'"),
        ("league", "", "reward.function = 'PLUGIN:reward'\n[[rounds]]\nkind = 'main'\ncount = 2"),
    ],
    ids=["study", "league"],
)
def test_an_edit_of_the_users_code_in_mid_run_is_refused(tmp_path, monkeypatch, command, top, end):
    monkeypatch.chdir(tmp_path)
    (code := tmp_path / f"{command}_reward.py").write_text(REWARD)
    (tmp_path / "tiny.toml").write_text(top + TINY + end.replace("PLUGIN", code.stem))

    def train_and_edit(*arguments, train=conditions.train, **options):
        train(*arguments, **options)
        code.write_text(REWARD + "WEIGHT = 2")

    monkeypatch.setattr(conditions, "train", train_and_edit)
    with pytest.raises(InputError, match="edited after it was imported"):
        getattr(swarmtag, command)("tiny.toml", out="out", workers=1)
    monkeypatch.delitem(sys.modules, code.stem)  # as when Python starts again
    with pytest.raises(InputError, match="edited after the run"):
        getattr(swarmtag, command)("tiny.toml", out="out", workers=1)


def test_a_result_of_the_first_release_counts_as_done(tmp_path):
    text = STUDY.replace("[3, 4]", "[0]").partition("[arms")[0] + "[arms.a]\nbest_response = true"
    (trial,) = plan(tmp_path, text)
    stored = {
        "scoring": "5701bf5768e975a38f388244185b0d3df25f3e747e85af8506de40d25c90104f",
        "trained_episodes": 86,
        "figures": {"red": {"tags": 0.25}, "blue": {"tags": 0.75}},
        "scene": [{"team": "red", "fate": 1, "places": [[-10.4, -19.1, -63.1]]}],
        "format": 1,
    }
    trial.folder.mkdir(parents=True)
    (trial.folder / "result.json").write_text(json.dumps(stored))
    assert load_result(trial).scene[0].play_status == 1


def test_a_study_as_windows_saves_it_is_the_same(tmp_path):
    saved = "\ufeff" + STUDY.replace("\n", "\r\n").replace('"equations"', '"Equations"')
    assert plan(tmp_path, saved) == plan(tmp_path, STUDY)


def test_paths_start_from_the_file_and_rules_may_make_room_for_teams(tmp_path):
    (tmp_path / "far.toml").write_text("tag.range = 99")
    shutil.copy(policy_path("chaser"), tmp_path / "rival.onnx")
    text = 'scenario = "far.toml"\nblue = "rival.onnx"\nteams = "40v40"\nrules.arena.radius = 400'
    run = plan(tmp_path, text)[0].run
    assert (run.scenario.red.tag.range, run.scenario.size) == (99, 80)
    assert run.blue == str(tmp_path / "rival.onnx")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('rival = "chaser"\nrounds = [{kind = "pair"}, {kind = "main"}]', "must be algorithms"),
        ('rounds = [{kind = "main"}, {kind = "main", recipe.network.memory = 8}]', "that network"),
    ],
)
def test_a_bad_league_is_refused_before_any_training(tmp_path, text, words):
    (path := tmp_path / "league.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        plan_league(str(path), tmp_path / "out")


def test_a_sweep_multiplies_the_arms(tmp_path):
    trials = plan(tmp_path, STUDY + "[sweep]\nrecipe.update.clip = [0.1, 0.3]")
    found = {(t.run.red, t.run.recipe.update.clip, t.run.seed) for t in trials}
    assert len(found) == len({trial.folder for trial in trials}) == 8


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("[3, 4]", "[3, 3]", "named twice"),
        ('"ippo"', '"ipo"', "control: 'ipo' is neither an algorithm nor a policy"),
        ("horizon", "horizont", "Did you mean 'horizon'"),
        ("arms.ours", 'arms."../up"', "arms"),
        ("[arms.ours]", "[sweep]\nteams = '2v2'\n[arms.ours]", "must be a list"),
        ("[3, 4]", str(list(range(5001))), "limit is 10,000"),
    ],
    ids=range(6),
)
def test_a_bad_study_is_refused_before_any_training(tmp_path, old, new, words):
    with pytest.raises(InputError, match=words):
        plan(tmp_path, STUDY.replace(old, new))


def test_the_papers_study_treats_the_algorithms_alike(tmp_path, paper):
    trials = plan_trials(load_study("paper"), "paper", tmp_path)
    assert len({(t.run.red, t.run.blue, t.run.seed) for t in trials}) == 20
    assert all((t.run.scenario, t.run.recipe) == (paper, trials[0].run.recipe) for t in trials)
    assert all(plan_trials(load_study(name), name, tmp_path) for name in SHIPPED)


def test_a_league_meets_its_past_selves_and_its_exploiters(cli, tmp_path):
    kinds = "".join(f'[[rounds]]\nkind = "{kind}"\n' for kind in ("main", "exploiter", "main"))
    (tmp_path / "tiny.toml").write_text(f'opponents = ["hover"]\n{TINY}{kinds}')
    cli("league", "tiny.toml", "--out", "out", "--workers", 1)
    first, exploiter, last = plan_league(str(tmp_path / "tiny.toml"), tmp_path / "out")
    assert exploiter.run.red == str(first.folder / "red.onnx")
    assert last.run.pools()["blue"] == (
        "hover",
        exploiter.run.red,
        str(exploiter.folder / "blue.onnx"),
    )
    assert last.run.init == str(first.folder)
    card = load_policy(tmp_path / "out/main.onnx").card
    assert card.provenance["command"].startswith("swarmtag league tiny.toml")
    assert card.examples == load_policy(last.folder / "red.onnx").card.examples

    (exploiter.folder / "blue.onnx").write_bytes((first.folder / "red.onnx").read_bytes())
    with pytest.raises(InputError, match="met another"):
        check_unchanged(last.run, last.folder)


def test_priority_favours_the_opponent_that_is_in_doubt():
    matchmaker = Matchmaker(1, [1, 1, 1], 0.8, None)
    for game in range(400):
        for opponent, won in enumerate((True, False, game % 2 == 0)):
            matchmaker.record(0, opponent, won)
    assert matchmaker.chances()[0] == pytest.approx([0.07, 0.07, 0.86], abs=0.01)
