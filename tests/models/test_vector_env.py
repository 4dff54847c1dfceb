import copy

import numpy as np
import pytest
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

import swarmtag
from swarmtag_models.team_env import TeamEnv

ACTION = np.array([0.2, -0.5, 0.4, 0.1], np.float32)


def make(scenario, **options):
    return swarmtag.vector_env(scenario, **{"arenas": 4, "physics": "equations"} | options)


def step(env):
    return env.step(np.tile(ACTION, (env.num_envs, 1)))


def test_each_arena_plays_as_team_env_does(skirmish):
    many = make(skirmish, team="blue", repeat=2)
    one = TeamEnv(skirmish, team="blue", repeat=2, physics="equations")
    first, idle = many.reset(seed=3)[0], 0
    steps = [step(many) for _ in range(15)]
    for arena in range(4):
        rows = {agent: 3 * arena + place for place, agent in enumerate(one.possible_agents)}
        seen = one.reset(None if arena else 3)[0]
        assert first[list(rows.values())] == pytest.approx(np.array(list(seen.values())), abs=1e-4)
        for observations, rewards, terminated, truncated, infos in steps:
            assert observations in many.observation_space
            assert not truncated.any()
            seen, earned, ended, _, told = one.step(dict.fromkeys(one.agents, ACTION))
            for agent, row in rows.items():
                assert infos["acted"][row] == (agent in earned)
                assert rewards[row] == pytest.approx(earned.get(agent, 0), abs=1e-4)
                assert terminated[row] == ended.get(agent, True)
                for term, value in told.get(agent, {}).items():
                    assert infos[term][row] == pytest.approx(value, abs=1e-4)
                if one.agents:
                    assert observations[row] == pytest.approx(seen.get(agent, 0), abs=1e-3)
                idle += agent not in earned
            assert infos["score"][3 * arena] == (None if one.agents else one.score())
            if not one.agents:
                assert observations[list(rows.values())].any(1).all()  # the next match has begun
                break
    assert idle > 0


def test_a_copy_goes_on_alike_and_unseeded_ones_start_apart(skirmish):
    env = make(skirmish, physics="jsbsim", arenas=2)
    assert not np.array_equal(copy.deepcopy(env).reset()[0], copy.deepcopy(env).reset()[0])
    env.reset(seed=0)
    step(env)
    twin = copy.deepcopy(env)
    for _ in range(8):
        assert np.array_equal(step(env)[0], step(twin)[0])


def test_gymnasiums_wrappers_take_it(skirmish):
    env = DictInfoToList(RecordEpisodeStatistics(make(skirmish, render_mode="rgb_array")))
    env.reset(seed=0)
    infos = [info for _ in range(6) for info in step(env)[4]]
    assert sum("score" in info for info in infos) >= 4
    assert env.render()[0].shape == (512, 512, 3)


def test_mistakes_are_named(skirmish):
    with pytest.raises(swarmtag.InputError, match="arenas is 0"):
        make(skirmish, arenas=0)
    with pytest.raises(swarmtag.InputError, match="at most 4,000 arenas"):
        make(skirmish, arenas=5000)
    env = make(skirmish)
    with pytest.raises(swarmtag.InputError, match="Call `reset`"):
        step(env)
    env.reset()
    with pytest.raises(swarmtag.InputError, match=r"\(4,\), not \(8, 4\)"):
        env.step(ACTION)
    for bad in (np.nan, -np.inf):
        with pytest.raises(swarmtag.InputError, match="has NaN or infinity"):
            env.step(np.full((8, 4), bad))
