import csv
import shutil

import numpy as np
import pytest

from swarmtag_models.policies import policy_path
from swarmtag_models.tournament.ratings import ELO, fit_ratings, rating_intervals


def test_ratings_recover_known_strengths_despite_an_unfair_side():
    strengths = np.array([1.0, 0.0, -0.25, -0.75])
    chances = 1 / (1 + np.exp(-(strengths[:, None] - strengths + 0.8)))
    points = (np.random.default_rng(0).random((4, 4, 2000)) < chances[..., None]).astype(float)
    assert fit_ratings(points) == pytest.approx(ELO * strengths, abs=10)
    low, high = rating_intervals(points[..., :100]).T
    assert all(low < ELO * strengths) and all(ELO * strengths < high) and max(high - low) < 100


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
        ("big", "over 1,000,000"),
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
