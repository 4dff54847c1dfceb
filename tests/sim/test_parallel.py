from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.observation import Observation
from swarmtag_core.game.start import start_states
from swarmtag_models.policies import load_policy
from swarmtag_sim import parallel_env
from swarmtag_sim.render import COLOURS, PIXELS

LOSSY = Path(__file__).parents[2] / "examples/lossy.toml"


@pytest.mark.parametrize("physics", ["equations", "jsbsim"])
def test_it_passes_pettingzoos_own_tests(physics):
    parallel_api_test(parallel_env(teams="2v3", physics=physics), num_cycles=500)
    parallel_seed_test(lambda: parallel_env(teams="2v3", physics=physics, spread=True))


def test_a_seed_gives_the_starts_of_eval_and_match(paper):
    env = parallel_env("paper", physics="equations")
    for episode, seed in enumerate((7, None)):
        env.reset(seed=seed)
        expected = start_states(paper, 7, episode)
        np.testing.assert_allclose(env.state()[:, : col.STATE_SIZE], expected, rtol=1e-6)


def test_a_model_file_plays_it_and_the_rewards_count_its_tags():
    weights = {"tagged": 0, "left_arena": 0}
    env, chaser = (
        parallel_env(teams="3v3", physics="equations", reward=weights),
        load_policy("chaser"),
    )
    observations, _ = env.reset(seed=0)
    red_reward, ended = 0, []
    while env.agents:
        actions = dict.fromkeys(env.agents, (0, 0, 0, 1))
        for agent in (agent for agent in env.agents if agent.startswith("red")):
            batch = Observation(
                **{name: array[None] for name, array in observations[agent].items()}
            )
            actions[agent] = chaser.act(batch, chaser.blank_memory(1))[0][0]
        observations, rewards, terminated, _, _ = env.step(actions)
        assert all(observations[agent] in env.observation_space(agent) for agent in observations)
        red_reward += sum(reward for agent, reward in rewards.items() if agent.startswith("red"))
        ended += [agent for agent in terminated if terminated[agent]]
    assert red_reward == pytest.approx(env.score().red.tags) != 0
    assert sorted(ended) == sorted(env.possible_agents)
    assert env.state() in env.state_space


def test_the_picture_shows_each_vehicle_where_it_is():
    env = parallel_env(teams="1v1", physics="equations", render_mode="rgb_array")
    env.reset(seed=1)
    image = env.render()
    for team, state in zip(COLOURS, env.state(), strict=True):
        row, column = (np.array([-state[col.NORTH], state[col.EAST]]) / 420 + 0.5) * PIXELS
        assert tuple(image[int(row), int(column)]) == COLOURS[team]


def test_mistakes_are_named():
    with pytest.raises(InputError, match="Did you mean 'tag'"):
        parallel_env(reward={"tags": 1})
    env = parallel_env(teams="1v1", physics="equations")
    env.reset()
    with pytest.raises(InputError, match="no action for blue_0"):
        env.step({"red_0": np.zeros(4)})
    with pytest.raises(InputError, match="must be 4 numbers"):
        env.step(dict.fromkeys(env.agents, np.zeros(3)))


def test_a_seed_also_decides_the_faults():
    def state_after_a_while():
        env = parallel_env(LOSSY, teams="2v2", physics="equations")
        env.reset(seed=4)
        for step in range(40):
            env.step(dict.fromkeys(env.agents, (0, 0, 0, 1 + 0.1 * (-1) ** step)))
        return env.state()

    assert np.array_equal(state_after_a_while(), state_after_a_while())
