import numpy as np
import pytest

from swarmtag_models.learning.learner import Rollout, Setup
from swarmtag_models.learning.returns import lambda_returns
from swarmtag_models.learning.reward import weighted
from swarmtag_models.recipe import load_recipe
from swarmtag_sim.referee import TERMS

REWARDS, VALUES = np.array([1.0, 0.0, 2.0]), np.array([0.5, 1.0, -1.0, 4.0])


@pytest.mark.parametrize(
    ("continues", "by_hand"),
    [
        # The deltas are 1 + 0.9 - 0.5, 0 - 0.9 - 1 and 2 + 3.6 + 1, and gamma * lambda is 0.45.
        ([1, 1, 1], [0.5 + 1.4 - 0.45 * 1.9 + 0.45**2 * 6.6, 1 - 1.9 + 0.45 * 6.6, 5.6]),
        ([1, 1, 0], [0.5 + 1.4 - 0.45 * 1.9 + 0.45**2 * 3.0, 1 - 1.9 + 0.45 * 3.0, 2.0]),
        ([1, 0, 1], [0.5 + 1.4 - 0.45 * 1.0, 0.0, 5.6]),
    ],
    ids=["a cut rollout bootstraps", "the end does not", "nothing leaks from the next match"],
)
def test_equation_3(continues, by_hand):
    assert lambda_returns(REWARDS, VALUES, np.array(continues), 0.9, 0.5) == pytest.approx(by_hand)


def test_a_full_trace_telescopes_to_the_discounted_return():
    returns = lambda_returns(REWARDS, VALUES, np.array([1, 1, 0]), 0.9, 1.0)
    assert returns == pytest.approx([1 + 0.81 * 2, 0.9 * 2, 2])


def test_reward_by_hand(skirmish):
    states, terms = np.zeros((2, 1, 5, 14)), np.zeros((1, 1, 5, len(TERMS)), np.float32)
    states[..., 2] = -60
    states[1, 0, 1, 0] = 195  # 5 m from the edge
    terms[0, 0, 0, TERMS.index("tag")] = 0.5
    terms[0, 0, 0, TERMS.index("facing")] = 1  # faded to a quarter
    terms[0, 0, 4, TERMS.index("tagged")] = 1  # blue's business
    everyone, ended = np.ones((2, 1, 5), bool), np.zeros((1, 1), bool)
    rollout = Rollout(states, everyone, None, terms, ended, 2, present=everyone, commanded=())
    weights = (
        "tag=3",
        "facing=2",
        "facing_fade=0.5",
        "near_edge=-1",
        "margin=20",
        "team_share=0.5",
    )
    recipe = load_recipe(None, [f"reward.{weight}" for weight in weights])
    rewards = weighted(rollout, Setup(skirmish, "red", recipe, None, None), 0.375)
    assert rewards[0, 0] == pytest.approx([(2 + 0.25) / 2, (-1.5 + 0.25) / 2])
