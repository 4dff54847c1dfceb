import numpy as np
import pytest
import torch

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import load_scenario
from swarmtag_models.evaluation.episodes import evaluate
from swarmtag_models.policies import BY_TASK, SHIPPED, load_policy
from swarmtag_models.scripted import SCRIPTED
from swarmtag_sim.arenas import Arenas

OF_A_TASK = {name: task for task in ("flag", "cover") for name in BY_TASK[task]}


def commands(name, arenas):
    policy, observation = load_policy(name), arenas.observe("red")
    return policy.act(observation, policy.blank_memory(len(observation.own)))[0]


def play(red, blue, teams, episodes):
    return evaluate(load_scenario("paper", teams), red, blue, episodes, physics="equations").summary


@pytest.mark.parametrize("name", SHIPPED)
def test_each_is_small_and_says_how_it_was_made(name):
    policy, content = load_policy(name), SHIPPED[name].read_bytes()
    assert policy.name == name
    assert len(content) < 1_000_000
    assert b".py" not in content
    assert "/" not in policy.card.provenance["command"]
    assert policy.check_fit(load_scenario(OF_A_TASK.get(name, "paper")), "red") == []


@pytest.mark.parametrize("name", SCRIPTED)
def test_scripted_files_match_their_source(name, melee):
    arenas = melee()
    if name in OF_A_TASK:
        arenas = Arenas(load_scenario(OF_A_TASK[name]), 8, "equations", 0)
        arenas.reset(range(8), range(8))
        arenas.states[..., col.POSITION] += np.random.default_rng(0).normal(0, 20, (8, 1, 3))
    inputs = {key: torch.from_numpy(each) for key, each in arenas.observe("red").inputs().items()}
    assert commands(name, arenas) == pytest.approx(SCRIPTED[name]()(**inputs).numpy(), abs=1e-4)


def test_the_yardstick_is_frozen(melee):
    """Every reported strength is measured against `chaser`. Do not update these numbers."""
    everything = np.concatenate([commands("chaser", melee(seed)) for seed in range(40)])
    assert everything.mean(0) == pytest.approx([0.011899, -0.063158, 0.007431, 0.985393], abs=1e-5)
    assert everything.std(0) == pytest.approx([0.173753, 0.07055, 0.186916, 0.331499], abs=1e-5)


@pytest.mark.parametrize("name", sorted(set(SHIPPED) - {"hover", *OF_A_TASK}))
def test_a_vehicle_beyond_sensing_range_changes_nothing(name, melee):
    def command(*offset):
        arenas = melee()
        arenas.referee.play_status[0, 1:-1] = col.TAGGED
        arenas.states[0, 0] = [-100, 0, -60, *[0] * 9]
        arenas.states[0, -1, col.POSITION] = arenas.states[0, 0, col.POSITION] + offset
        return commands(name, arenas)

    assert np.array_equal(command(200.1, 0, 0), command(150, 140, 20))
    assert not np.array_equal(command(200.1, 0, 0), command(50, 10, 5))


def test_chaser_is_a_fair_opponent():
    red = play("chaser", "hover", "8v16", 40)["red"]
    assert red["tags"] >= 12
    assert red["left_arena"] == 0
    assert red["close_passes"] < 0.2


def test_evader_outlasts_hover_and_stays_inside():
    evader, hover = (play("chaser", name, "8v8", 20) for name in ("evader", "hover"))
    assert evader["blue"]["survivors"] > hover["blue"]["survivors"] + 1
    assert evader["blue"]["left_arena"] == 0


@pytest.mark.parametrize(("teams", "tags"), [("8v16", 14), ("5v11", 9), ("16v8", 7), ("1v1", 0.7)])
def test_champion_beats_chaser_at_any_size(teams, tags):
    red = play("champion", "chaser", teams, 20)["red"]
    assert red["tags"] >= tags
    assert red["left_arena"] < 0.2


def test_the_trained_policies_of_flag_and_cover_beat_their_yardsticks():
    def red(task, policy, blue):
        return evaluate(load_scenario(task), policy, blue, 20, physics="equations").summary["red"]

    assert red("flag", "raider", "hover")["wins"] >= 0.9
    assert red("flag", "flag-champion", "raider")["wins"] >= 0.9
    scripted, trained = (red("cover", name, name) for name in ("spreader", "cover-champion"))
    assert trained["coverage"] > scripted["coverage"] > 0.6
    assert trained["intervals"]["wins"] is None  # one team has nobody to beat
