import copy
import pickle

import gymnasium
import numpy as np
import pytest
import supersuit
import torch
from pettingzoo.test import parallel_api_test, parallel_seed_test
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO, SAC, TD3
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from swarmtag_core.errors import InputError
from swarmtag_models.evaluation.episodes import evaluate
from swarmtag_models.policies import load_policy
from swarmtag_models.team_env import TeamEnv
from swarmtag_models.team_env.adapters import as_module
from swarmtag_sim import parallel_env
from swarmtag_sim.arenas import Arenas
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
        scores.append(env.score())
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


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"team": None}, "Choose from: red"),
        ({"opponent": 3}, "shipped policy"),
        ({"repeat": 2.5}, "whole number"),
        ({"reward": 1}, "dict of weights"),
        ({"oponent": "hover"}, "Did you mean 'opponent'"),
    ],
)
def test_a_mistaken_argument_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        TeamEnv(teams="1v1", physics="equations", **mistake)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(skirmish, clone):
    def play(env):
        return env.step(dict.fromkeys(env.agents, (0.5, -1, 1, 0.2)))[1], env.state().tolist()

    original = TeamEnv(skirmish, repeat=2)
    original.reset(0)
    play(original)
    twin = clone(original)
    assert [play(twin) for _ in range(3)] == [play(original) for _ in range(3)]


@pytest.mark.parametrize(("game", "workers"), [("team", 0), ("whole", 2)])
def test_supersuit_vectorises_it(skirmish, game, workers):
    if game == "team":
        env = supersuit.black_death_v3(TeamEnv(skirmish))
    else:
        env = parallel_env(skirmish, teams="1v1")
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 2, workers)

    def starts(seed):
        observations = envs.reset(seed)[0]
        return (observations if game == "team" else observations["own"]).tolist()

    unseeded = starts(None)
    assert unseeded[:2] != unseeded[2:]
    assert starts(5) == starts(5)
    ends = sum(envs.step(np.ones((4, 4), np.float32))[2] for _ in range(32))
    assert ends.min() >= 1
    envs.close()


class Solo(gymnasium.Env):
    def __init__(self, env):
        self.env = env
        self.observation_space = env.observation_space("red_0")
        self.action_space = env.action_space("red_0")

    def reset(self, *, seed=None, options=None):
        return tuple(part["red_0"] for part in self.env.reset(seed))

    def step(self, action):
        return tuple(part["red_0"] for part in self.env.step({"red_0": action}))


def trained(env, algorithm, policy="MlpPolicy", normalize=False, **options):
    solo = DummyVecEnv([lambda: Solo(env)])
    agent = algorithm(policy, VecNormalize(solo) if normalize else solo, seed=0, **options).learn(
        16
    )
    for parameter in agent.policy.parameters():  # so that the actions are far from zero
        parameter.data += 0.1 * torch.randn_like(parameter)
    return agent


ON_POLICY = {"n_steps": 16, "batch_size": 16, "n_epochs": 1}
OFF_POLICY = {"buffer_size": 16, "learning_starts": 14}
LSTM = {"policy": "MlpLstmPolicy", "policy_kwargs": {"lstm_hidden_size": 8, "n_lstm_layers": 2}}


@pytest.mark.parametrize(
    ("algorithm", "repeat", "options"), [(PPO, 1, {"normalize": True}), (RecurrentPPO, 3, LSTM)]
)
def test_an_exported_sb3_agent_flies_as_it_predicts(skirmish, tmp_path, algorithm, repeat, options):
    apart = skirmish.changed(start={"front": 60})
    env = TeamEnv(apart, teams="1v1", opponent="hover", repeat=repeat, physics="equations")
    agent = trained(env, algorithm, **ON_POLICY, **options)
    policy = env.export(agent, tmp_path / "sb3.onnx")
    normalize = getattr(agent.get_vec_normalize_env(), "normalize_obs", lambda same: same)
    flown = Arenas(env.game.scenario, 1, "equations", 1)
    observations, state = env.reset(1)[0], None
    memory = policy.blank_memory(1)
    flown.reset([0], [0])
    assert policy.runs_batched(flown.observe("red"))
    hover = load_policy("hover")
    while env.agents:
        action, state = agent.predict(normalize(observations["red_0"]), state, deterministic=True)
        observations = env.step({"red_0": action})[0]
        while flown.referee.steps[0] < env.game.arenas.referee.steps[0]:
            command, memory = policy.act(flown.observe("red"), memory)
            flown.step({"red": command, "blue": hover.act(flown.observe("blue"), memory)[0]})
        assert flown.states == pytest.approx(env.game.arenas.states, abs=1e-3)
    assert flown.referee.steps[0] > 3 * repeat


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        (PPO, ON_POLICY | {"use_sde": True, "policy_kwargs": {"squash_output": True}}),
        (SAC, OFF_POLICY | {"policy_kwargs": {"net_arch": [8]}}),
        (TD3, OFF_POLICY | {"policy_kwargs": {"net_arch": [8]}}),
    ],
)
def test_each_kind_of_sb3_policy_gives_its_deterministic_action(skirmish, algorithm, options):
    agent = trained(TeamEnv(skirmish, teams="1v1", physics="equations"), algorithm, **options)
    observations = torch.rand(5, *agent.observation_space.shape)
    expected = agent.predict(observations.numpy(), deterministic=True)[0]
    assert as_module(agent.policy)(observations).detach().numpy() == pytest.approx(
        expected, abs=1e-6
    )


def test_an_action_of_the_wrong_shape_is_not_broadcast(skirmish, tmp_path):
    env = TeamEnv(skirmish, physics="equations")
    with pytest.raises(InputError, match=r"shape \(11, 1\), not \(11, 4\)"):
        env.export(torch.nn.Linear(*env.observation_space("red_0").shape, 1), tmp_path / "a.onnx")
