import numpy as np
import pytest
import torch
from pettingzoo.test import parallel_api_test, parallel_seed_test

from swarmtag_core.errors import InputError
from swarmtag_models.evaluation.episodes import evaluate
from swarmtag_models.team_env import TeamEnv
from swarmtag_sim.referee import TERMS


def test_it_passes_pettingzoos_own_tests(skirmish):
    parallel_api_test(TeamEnv(skirmish, physics="equations"))
    parallel_seed_test(lambda: TeamEnv(skirmish, team="blue", physics="equations"))


def test_an_exported_network_plays_as_it_did_in_the_environment(skirmish, tmp_path):
    reward = dict.fromkeys(TERMS, 0) | {"tag": 1}
    env = TeamEnv(skirmish, team="blue", repeat=1, physics="equations", reward=reward)
    network = torch.nn.Linear(*env.observation_space("blue_0").shape, 4).requires_grad_(False)
    scores, total = [], 0
    for seed in (3, *[None] * 7):
        observations, _ = env.reset(seed)
        while env.agents:
            actions = {a: network(torch.tensor(observations[a])).numpy() for a in env.agents}
            observations, rewards, *_ = env.step(actions)
            assert all(seen in env.observation_space(a) for a, seen in observations.items())
            total += sum(rewards.values())
        scores.append(env.game.score())
    assert env.state() in env.state_space
    assert total == pytest.approx(sum(score.blue.tags for score in scores)) != 0
    env.export(network, path := tmp_path / "linear.onnx")
    assert evaluate(skirmish, "chaser", path, 8, 3, "equations").scores == scores


def test_an_opponent_from_another_airframe_is_warned_of(skirmish):
    with pytest.warns(UserWarning, match="champion was trained for another airframe"):
        TeamEnv(skirmish.changed(airframe={"mass": 2}), opponent="champion", physics="equations")


def test_a_kept_action_flies_and_earns_as_if_repeated(skirmish):
    def play(repeat):
        env = TeamEnv(skirmish, opponent="hover", repeat=repeat, physics="equations")
        env.reset(0)
        actions = dict.fromkeys(env.agents, np.array([0.5, -1, 1, 0.2]))
        return sum(env.step(actions)[1]["red_1"] for _ in range(4 // repeat)), *env.state()

    assert play(4) == pytest.approx(play(1))
    with pytest.raises(InputError, match="at least 1"):
        play(0)
