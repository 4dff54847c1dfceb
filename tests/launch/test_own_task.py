"""The docs' example, used as its author would: from the folder that it lies in."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test

import swarmtag
from swarmtag.tasks import Tag

ROOT = Path(__file__).parents[2]
TINY = {"vehicles": 24, "horizon": 8, "network.layers": [8]}
# Red starts on its way, so that a match is short.
NEAR = 'task = "reach_avoid:ReachAvoid"\nsenses.markers = 1\nclock.duration = 4\nstart.front = 30\n'
NEAR += "red.size = 2\nblue.size = 1\noptions = { goal_radius = 58, reach = 1 }\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own_task")
    for file in ROOT.glob("examples/reach_avoid.*"):
        shutil.copy(file, folder)
    (folder / "near.toml").write_text(NEAR)
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.syspath_prepend(folder)


@pytest.fixture(scope="module")
def train(folder):
    settings = {"blue": "hover", "physics": "equations", "workers": 1, "set": TINY, "samples": 200}
    return lambda **more: swarmtag.train("near.toml", out=folder / "run", **settings | more)


def test_the_example_is_short_and_sound_and_is_the_one_in_the_docs():
    text = Path("reach_avoid.py").read_text()
    assert len(text.splitlines()) < 80
    assert text[text.index("import numpy") :] in (ROOT / "docs/tasks.md").read_text()
    scenario = swarmtag.load_scenario("reach_avoid.toml")
    assert scenario.options == {"goal_radius": 30, "reach": 20}


def test_it_trains_and_a_resumed_run_notices_an_edit(train, folder):
    run = train(set=TINY | {"reward.arrive": 3})
    assert any("red/points" in line for line in run.table())
    result = swarmtag.evaluate("near.toml", red=run.policy("red"), blue="hover", episodes=2)
    assert [*result.table()[0]][3:5] == ["red_points", "red_survivors"]
    with pytest.raises(swarmtag.InputError, match="Did you mean 'arrive'"):
        train(set={"reward.arive": 1}, resume=True)
    source = (folder / "reach_avoid.py").read_text()
    try:
        (folder / "reach_avoid.py").write_text(source.replace("was - now", "now - was"))
        sys.modules.pop("reach_avoid")
        with pytest.raises(swarmtag.InputError, match=r"reach_avoid\.py"):
            train(resume=True, samples=400)
    finally:
        (folder / "reach_avoid.py").write_text(source)
        sys.modules.pop("reach_avoid", None)


def test_a_live_match_scores_as_eval_does_and_its_recording_needs_no_task(folder):
    same = {"red": "chaser", "blue": "hover", "episodes": 1, "seed": 3}
    flown = swarmtag.match("near.toml", speed="max", headless=True, out="match", **same)
    assert flown.red.points == swarmtag.evaluate("near.toml", **same).red.points == 2
    script = (
        "import json, sys, swarmtag; swarmtag.replay('match', csv='m.csv', figure='m.png');"
        "swarmtag.replay('match', verify=True);"
        "print(json.dumps(['reach_avoid' in sys.modules, swarmtag.load('match').table()]))"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout
    imported, rows = json.loads(output.splitlines()[-1])
    assert not imported
    assert "arrived" in {value for row in rows for value in row.values()}


@pytest.mark.parametrize("scenario", ["near.toml", "cover"])
def test_it_is_an_environment(scenario):
    parallel_api_test(swarmtag.parallel_env(scenario, physics="equations"), num_cycles=30)
    env = swarmtag.vector_env(scenario, arenas=2, physics="equations")
    env.reset(seed=0)
    _, rewards, _, _, infos = env.step(np.full(env.action_space.shape, -0.5))
    assert rewards.all()
    assert "approach" in infos


def test_a_task_with_one_team_can_be_studied(folder):
    (folder / "alone.toml").write_text(
        'scenario = "cover"\nseeds = [0]\nphysics = "equations"\nrules.clock.duration = 2\n'
        "recipe = { samples = 200, vehicles = 24, horizon = 8 }\n"
        'score = { episodes = 2, physics = "equations" }\narms.ours.red = "cb-mappo"\n'
    )
    result = swarmtag.study("alone.toml", workers=1)
    assert "red's coverage" in str(result)
    assert {row["team"] for row in result.table()} == {"red"}
    assert (result.folder / "figures/comparison.png").exists()


def test_a_match_refuses_a_task_that_only_the_script_has(monkeypatch, tmp_path):
    monkeypatch.setattr(sys.modules["__main__"], "Mine", type("Mine", (Tag,), {}), raising=False)
    game = swarmtag.load_scenario(teams="1v1").changed(task="__main__:Mine", clock={"duration": 1})
    with pytest.raises(swarmtag.InputError, match="a module of its own"):
        swarmtag.match(game, speed="max", headless=True, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()
