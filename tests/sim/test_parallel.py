import copy
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test, render_test
from pettingzoo.utils import parallel_to_aec

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.observation import Observation
from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.game.start import start_states
from swarmtag_models.policies import load_policy
from swarmtag_sim import parallel_env
from swarmtag_sim.env.render import COLOURS, PIXELS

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


def test_the_window_shows_the_picture_of_each_step(monkeypatch, paper):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    quick = paper.changed(clock={"decision_rate": 50})
    render_test(lambda **mode: parallel_to_aec(parallel_env(quick, teams="1v1", **mode)))
    shown, drawn = (parallel_env(quick, teams="2v2", render_mode=m) for m in ("human", "rgb_array"))
    for env in (shown, drawn):
        env.reset(seed=1)
        for _ in range(3):
            env.step(dict.fromkeys(env.agents, (0, 0, 0.2, 1)))
    surface = shown.renderer._window._window.get_surface()
    assert np.array_equal(
        sys.modules["pygame"].surfarray.array3d(surface).swapaxes(0, 1), drawn.render()
    )
    assert np.array_equal(copy.deepcopy(shown).state(), shown.state())
    shown.close()
    sys.modules["pygame"].display.quit()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can be without a display")
def test_a_window_that_cannot_open_says_why(monkeypatch):
    for variable in ("DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(variable, raising=False)
    env = parallel_env(teams="1v1", render_mode="human")
    with pytest.raises(InputError, match="No window opens"):
        env.reset()
    monkeypatch.setitem(sys.modules, "pygame", None)
    with pytest.raises(InputError, match="pip install pygame-ce"):
        env.reset()


@pytest.mark.parametrize("physics", ["equations", "jsbsim"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(physics, clone):
    gusts = {"wind": [{"start": 1, "north": 5}, {"start": 5, "east": -4}]}
    scenario = load_scenario(LOSSY, "2v2", {"faults": gusts})

    def play(env, steps):
        for step in range(steps):
            env.step(dict.fromkeys(env.agents, (0.1, -0.1, 0.2, 1 + 0.2 * np.sin(step))))
        return env.arenas.states.copy()

    original = parallel_env(scenario, physics=physics, spread=True)
    for seed in (3, None):
        original.reset(seed)
        play(original, 15)
    twin = clone(original)
    for _ in range(2):
        assert np.array_equal(play(twin, 20), play(original, 20))
        twin.reset(), original.reset()


def test_copies_that_were_never_seeded_play_different_starts():
    original = parallel_env(teams="1v1", physics="equations")
    original.reset()
    envs = [original, copy.deepcopy(original), copy.deepcopy(original)]
    assert len({env.reset()[0]["red_0"]["own"].tobytes() for env in envs}) == 3


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"reward": {"tags": 1}}, "Did you mean 'tag'"),
        ({"reward": {"tag": "1"}}, "finite number"),
        ({"reward": {"tag": np.nan}}, "finite number"),
        ({"reward": [1]}, "dict of weights"),
        ({"scenario": 3}, "a shipped name"),
        ({"teams": (2, 3)}, "such as '8v16'"),
        ({"physics": None}, "Choose from: jsbsim"),
        ({"physic": "jsbsim"}, "Did you mean 'physics'"),
        ({"spread": "no"}, "True or False"),
        ({"render_mode": "ansi"}, "'human' or 'rgb_array'"),
    ],
)
def test_a_mistaken_argument_is_named(mistake, message):
    with pytest.raises(InputError, match=message):
        parallel_env(**mistake)


def test_mistakes_in_play_are_named():
    env = parallel_env(teams="1v1", physics="equations")
    with pytest.raises(InputError, match="seed is -1"):
        env.reset(-1)
    env.reset()
    for bad in (np.nan, np.inf):
        with pytest.raises(InputError, match="blue_0 has NaN or infinity"):
            env.step({"red_0": np.zeros(4), "blue_0": np.array([0, 0, bad, 1])})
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
