import csv
import shutil
import sys

import numpy as np
import onnx
import psutil
import pytest
from scipy import special

import swarmtag
from swarmtag_core.errors import InputError
from swarmtag_models.policies import policy_path
from swarmtag_models.tournament import schedule
from swarmtag_models.tournament.pairing import Entrant, Finished, Pairing, Rules
from swarmtag_models.tournament.ratings import ELO, fit_ratings


def points_of(strengths, episodes, rng, shared=False):
    """With `shared`, a start suits each entry more or less, alike in all its pairings."""
    luck = rng.random((len(strengths), len(strengths), episodes))
    if shared:
        form = rng.normal(size=(len(strengths), episodes))
        luck = special.ndtr((form[:, None] - form) / 2**0.5)
    return 1.0 * (luck < special.expit(strengths[:, None] - strengths + 0.8)[..., None])


def test_ratings_recover_known_strengths_despite_an_unfair_side():
    strengths = np.array([1.0, 0.0, -0.25, -0.75])
    rating, low, high = fit_ratings(points_of(strengths, 2000, np.random.default_rng(0))).T
    assert rating == pytest.approx(ELO * strengths, abs=10)
    assert max(high - low) < 25


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("strengths", [(1, 0, -0.25, -0.75), (4, 0, -4), (2.5, -2.5), (0,) * 8])
def test_rating_intervals_cover_and_never_collapse(strengths, shared):
    strengths, rng, shares = np.array(strengths), np.random.default_rng(0), []
    for episodes in (1, 5, 50):
        fits = [fit_ratings(points_of(strengths, episodes, rng, shared)) for _ in range(100)]
        _, low, high = np.transpose(fits, (2, 0, 1)) / ELO
        shares.append(np.mean((low <= strengths) & (strengths <= high)))
        assert (high - low).min() > 0.1
    # One share of 100 draws has a standard error of 0.022.
    assert np.mean(shares) >= 0.95 and min(shares) >= 0.95 - 0.022


def test_an_entry_from_another_airframe_is_warned_of_once(cli, tmp_path):
    (tmp_path / "heavy.toml").write_text("airframe.mass = 2\nclock.duration = 2")
    entries = (".", "--with", "champion", "--with", "hover", "--episodes", 1)
    done = cli("tournament", *entries, "--scenario", "heavy.toml", "--physics", "equations")
    assert done.stderr.count("another airframe") == 1


def test_bad_entries_forfeit_and_the_rest_are_rated(cli, tmp_path, write_model):
    (folder := tmp_path / "entries").mkdir()
    shutil.copy(policy_path("chaser"), folder / "=1+1.onnx")
    shutil.copy(write_model(["hang"] * 450), folder / "hung.onnx")
    (folder / "broken.onnx").write_bytes(policy_path("chaser").read_bytes()[:5000])
    (folder / "big.onnx").write_bytes(bytes(1_000_001))
    options = ("--teams", "1v1", "--episodes", 4, "--physics", "equations", "--patience", 1)
    found = cli(
        "tournament",
        folder,
        "--with",
        "hover",
        *options,
        "--max-megabytes",
        1,
        "--out",
        "out",
        "--json",
    ).json
    assert [row["policy"] for row in found["ratings"]] == ["=1+1", "hover"]
    for name, words in (
        ("big", "1,000,000 bytes at most"),
        ("broken", "not a whole"),
        ("hung", "out of time"),
    ):
        assert words in found["forfeits"][name]
    evaluated = cli("eval", "--red", "chaser", "--blue", "hover", *options[:6], "--json").json
    (pairing,) = (pairing for pairing in found["bouts"] if pairing["blue"]["policy"] == "hover")
    assert (pairing["red"]["tags"], pairing["sim_seconds"]) == (
        evaluated["red"]["tags"],
        evaluated["sim_seconds"],
    )
    assert next(csv.DictReader((tmp_path / "out/ratings.csv").open()))["policy"] == "'=1+1"


def test_a_stopped_tournament_goes_on_with_the_files_as_it_read_them(
    skirmish, tmp_path, monkeypatch, write_model
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(write_model([(np.nan, 0, 0, 1)] * 30), "broken.onnx")
    options = {"with_": ["hover"], "scenario": skirmish, "episodes": 2, "physics": "equations"}
    whole, started = swarmtag.tournament(".", **options, out="whole"), []
    assert {row["policy"]: row["failsafes"] > 0 for row in whole.table()} == {
        "broken": True,
        "hover": False,
    }

    def start(*arguments):
        started.append(arguments)
        if len(started) == 2:
            raise KeyboardInterrupt
        if len(started) == 3:
            shutil.copy(policy_path("chaser"), "broken.onnx")
            (folder / "summary.json").mkdir()  # so that the last write fails
        return Pairing(*arguments)

    monkeypatch.setattr(schedule, "Pairing", start)
    with pytest.raises(KeyboardInterrupt):
        swarmtag.tournament(".", **options, workers=1)
    (folder,) = tmp_path.glob("runs/tournament-*")
    with pytest.raises(InputError, match=r"summary\.json") as failure:
        swarmtag.tournament(".", **options, workers=1, out=folder)
    assert len(started) == 3
    assert failure.value.result.as_dict() == whole.as_dict()


def hoarder(write_model, megabytes):
    """It hovers, and holds this much memory from its first decision on."""
    model = onnx.load(write_model([]))
    model.graph.node[-1].output[0] = "wanted_command"
    extra = onnx.parser.parse_graph(f"""hoard () => () {{
        size = Constant <value_ints = [{megabytes * 2**18}]> ()
        last = ReduceMax <keepdims = 0> (left)
        nothing = Mul(last, zero)
        heap = Expand(nothing, size)
        total = ReduceMax <keepdims = 0> (heap)
        command = Add(wanted_command, total)
    }}""")
    model.graph.node.extend(extra.node)
    return Entrant("hoarder.onnx", model.SerializeToString())


@pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux alone")
def test_each_entry_has_a_memory_limit_of_its_own(paper, write_model):
    duel = paper.changed(red={"size": 1}, blue={"size": 1}, clock={"duration": 0.2})
    rules = Rules(duel, 1, 0, "equations", 20, memory=100 * 2**20)
    within, beyond = hoarder(write_model, 60), hoarder(write_model, 120)
    assert isinstance(Pairing(rules, within, within).result(), Finished)
    assert Pairing(rules, within, beyond).result().team == "blue"
    assert Pairing(rules, beyond, within).result().team == "red"


def test_no_worker_outlives_a_killed_tournament(cli, wait_for):
    entries = (".", "--with", "hover", "--with", "evader", "--episodes", 10_000, "--workers", 1)
    tournament = cli.start("tournament", *entries)

    def with_a_worker():
        family = psutil.Process(tournament.pid).children(recursive=True)
        workers = (
            each for each in family if each.ppid() != tournament.pid or sys.platform != "linux"
        )
        return any(each.num_threads() > 2 for each in workers) and family

    family = wait_for(with_a_worker)
    tournament.kill()
    tournament.communicate(timeout=30)  # all of them hold its pipes
    wait_for(lambda: all(not p.is_running() or p.status() == "zombie" for p in family), 10)
