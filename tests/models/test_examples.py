"""Each example, run by the command at its head, on a small game."""

import re
import runpy
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import swarmtag
from swarmtag.cli import main
from swarmtag_models.evaluation.episodes import evaluate
from swarmtag_models.policies import load_policy
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.metrics import read_metrics

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = "--teams 2v3 --workers 1 --physics equations --samples 600 --set vehicles=30"


@pytest.fixture(autouse=True)
def in_a_copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def run_batched(*models):
    paper = swarmtag.load_scenario()
    return not any(load_policy(name).check_fit(paper, "red", batched=True) for name in models)


def train_with(*examples, more=""):
    """All of them in one run, as each run ends in an export that takes seconds."""
    commands = [re.search("swarmtag train (.*)", Path(name).read_text())[1] for name in examples]
    arguments = f"train {' '.join(commands)} {SMALL} --out run {more}".split()
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    assert run_batched("run/red.onnx")
    return read_metrics(Path("run")), Checkpoint.load(Path("run")).learners["red"]


def test_own_reward_network_and_memory_fly_against_an_outside_agent(cli, monkeypatch):
    examples = ("own_reward.py", "own_network.py", "recurrent.toml")
    lines, state = train_with(*examples, more="--set options.straying=1")
    assert lines[0]["red/reward"] < -5  # two vehicles start 10 m from their centre
    assert "body.2.inner.0.weight" in state["actor"]
    assert load_policy("run/red.onnx").memory_size == 32

    monkeypatch.setattr(sys, "argv", ["outside_library.py", "1"])
    runpy.run_path("outside_library.py", run_name="__main__")
    assert run_batched("outside.onnx")
    Path("short.toml").write_text("clock.duration = 4")
    teams = ("--red", "run/red.onnx", "--blue", "outside.onnx", "--teams", "1v1")
    match = cli("match", "short.toml", *teams, "--speed", "max", "--headless", "--json").json
    assert (match["sim_seconds"], match["red"]["survivors"], match["blue"]["survivors"]) == (
        4,
        1,
        1,
    )


def test_own_learner_keeps_its_state_and_its_metrics():
    lines, state = train_with("own_learner.py")
    assert state["adam"]["state"][0]["step"] == len(lines) > 1
    assert lines[0]["red/facing"] > 0.5  # the teams start face to face
    assert "own_learner:ActorCritic" in load_policy("run/red.onnx").card.provenance["command"]


def test_own_policy_tags_what_hovering_does_not(skirmish):
    runpy.run_path("own_policy.py", run_name="__main__")
    sentry, hover = (
        evaluate(skirmish, red, "hover", 40, physics="equations").summary["red"]["tags"]
        for red in ("sentry.onnx", "hover")
    )
    assert sentry > hover
    assert run_batched("sentry.onnx")


def test_the_vector_examples_train_export_and_fly(cli, monkeypatch):
    for example in ("vector_sb3.py", "vector_torchrl.py"):
        monkeypatch.setattr(sys, "argv", [example, "1"])
        runpy.run_path(example, run_name="__main__")
    assert run_batched("sb3.onnx", "torchrl.onnx")
    Path("short.toml").write_text("clock.duration = 2")
    teams = ("--red", "sb3.onnx", "--blue", "torchrl.onnx", "--teams", "1v1")
    match = cli("match", "short.toml", *teams, "--speed", "max", "--headless", "--json").json
    assert (match["sim_seconds"], match["red"]["survivors"] + match["blue"]["survivors"]) == (2, 2)


def test_the_sb3_example_learns_only_from_vehicles_that_acted(skirmish):
    example = runpy.run_path("vector_sb3.py")
    env = swarmtag.vector_env(skirmish, arenas=8, team="blue", physics="equations")
    acted, step = [], env.step
    env.step = lambda actions: (result := step(actions), acted.append(result[4]["acted"]))[0]
    settings = {"n_steps": 8, "n_epochs": 1, "rollout_buffer_class": example["InPlayBuffer"]}
    agent = example["PPO"]("MlpPolicy", example["Sb3Env"](env), seed=0, **settings).learn(1)
    learned = sum(len(batch.actions) for batch in agent.rollout_buffer.get(64))
    assert learned == np.sum(acted) < np.size(acted)
