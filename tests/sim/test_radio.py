import numpy as np
import pytest

import swarmtag
from swarmtag_core import columns as col
from swarmtag_core.game.limits import HOVER
from swarmtag_core.game.scenario import TEAMS
from swarmtag_sim.arenas import Arenas


def converse(paper, radio, steps=6, episodes=(0,), say=None, **tables):
    """[steps, rows, slots, 4]: what four reds, 20 m apart, hear of (row, step, 0) / 100."""
    start = {"low": 60, "high": 60, "position_jitter": 0}
    red = {"size": 4, "senses": {"radio": {"size": 3, "mates": 3} | radio}}
    scenario = paper.changed(red=red, blue={"size": 1}, start=start, **tables)
    arenas, heard = Arenas(scenario, len(episodes), "equations", 0), []
    arenas.reset(range(len(episodes)), episodes)
    for step in range(steps):
        assert not arenas.observe("blue").extras
        heard.append(arenas.observe("red").extras["messages"])
        said = np.array([(row % 4, step, 0) for row in range(len(heard[0]))]) / 100
        arenas.send("red", said if say is None else say)
        arenas.step({team: np.tile(HOVER, (arenas.playing(team).sum(), 1)) for team in TEAMS})
    return np.array(heard)


def senders(slots):
    return (slots[slots[:, col.PRESENT] > 0, 0] * 100).round().tolist()


def test_mates_in_range_hear_a_message_at_their_next_decision(paper):
    heard = converse(paper, {"range": 45})
    assert not heard[0].any()
    assert (senders(heard[1, 0]), senders(heard[1, 3])) == ([1, 2], [2, 1])
    assert heard[1:, 0, 0, 1] * 100 == pytest.approx(range(5))
    assert senders(converse(paper, {"mates": 1})[1, 3]) == [2]


@pytest.mark.parametrize(("delay", "lag"), [(0.1, 1), (0.2, 1), (0.3, 2), (0.8, 4)])
def test_a_delay_is_rounded_up_to_decisions(paper, delay, lag):
    heard = converse(paper, {"delay": delay})
    assert not heard[:lag].any()
    assert heard[lag:, 0, 0, 1] * 100 == pytest.approx(range(6 - lag))


def test_losses_have_their_share_and_depend_on_the_episode_alone(paper):
    both, alone = (converse(paper, {"loss": 0.3}, 100, episodes) for episodes in ((3, 7), (7,)))
    assert both[1:, ..., col.PRESENT].mean() == pytest.approx(0.7, abs=0.03)
    assert np.array_equal(both[:, 4:], alone)
    assert not np.array_equal(both[:, :4], alone)


def test_a_message_is_cut_back_or_not_sent(paper):
    say = np.array([[0, 0, 0], [np.nan, 0, 0], [5, -5, 0.5], [np.inf, 0, 0]])
    assert converse(paper, {}, say=say)[1, 0].tolist() == [[1, -1, 0.5, 1], [0] * 4, [0] * 4]


def test_a_killed_agent_is_silent(paper):
    kill = {"vehicles": [2], "start": 0.4, "end": 0.8}
    heard = converse(paper, {}, faults={"kill": [kill]})
    assert [1 in senders(slots) for slots in heard[1:, 0]] == [True, True, False, False, True]


def test_in_pettingzoo_an_action_ends_with_the_message(paper):
    scenario = paper.changed(red={"senses": {"radio": {"size": 3, "mates": 2}}})
    env = swarmtag.parallel_env(scenario, teams="2v1", physics="equations")
    env.reset(0)
    actions = {"red_0": [*HOVER, 0.5, 0, -1], "red_1": [*HOVER, 0, 0, 0], "blue_0": HOVER}
    assert all(np.float32(action) in env.action_space(agent) for agent, action in actions.items())
    observations, *_ = env.step(actions)
    assert observations["red_1"] in env.observation_space("red_1")
    assert observations["red_1"]["messages"].tolist() == [[0.5, 0, -1, 1], [0] * 4]
