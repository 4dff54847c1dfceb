"""The built-in reward. A recipe may name any function of this form as `reward.function`."""

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.game import pillars
from swarmtag_models.learning.learner import Rollout, Setup
from swarmtag_sim.tasks.declaring import default_weights


def weighted(rollout: Rollout, setup: Setup, progress: float) -> np.ndarray:
    """[steps, arenas, team size]: the recipe's mix of each vehicle's reward and its team's mean."""
    weights, arena = setup.recipe.reward, setup.scenario.arena
    members = setup.scenario.members(setup.team)
    terms = weights.weights(default_weights(setup.scenario))
    scale = np.array([*terms.values()], np.float32)
    if "facing" in terms:
        scale[[*terms].index("facing")] *= max(1 - progress / weights.facing_fade, 0)
    own = rollout.terms[:, :, members] @ scale

    after = rollout.states[1:, :, members]
    height, radius = -after[..., col.DOWN], np.hypot(after[..., col.NORTH], after[..., col.EAST])
    room = np.minimum.reduce([arena.radius - radius, height - arena.floor, arena.ceiling - height])
    if setup.scenario.pillars:
        room = np.minimum(room, pillars.room(after, pillars.pillar_array(setup.scenario)))
    nearness = np.maximum(1 - room / weights.margin, 0) * rollout.continues[..., members]
    own += weights.near_edge * rollout.repeat * nearness

    present = rollout.present[:-1, :, members]
    mean = own.mean(2, keepdims=True, where=present)
    return (own + weights.team_share * (mean - own)) * present
