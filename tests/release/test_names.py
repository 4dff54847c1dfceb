"""Every name that the user docs and examples of 0.1.0 show."""

import pkgutil

import pytest

IMPORTS = {
    "swarmtag": "columns",
    "swarmtag.columns": "OWN_SIZE",
    "swarmtag.observation": "Observation",
    "swarmtag.scenario": "Senses",
    "swarmtag_ground.recording.reader": "Recording.steps",
    "swarmtag_models.actor": "Actor perceptron",
    "swarmtag_models.export": "export_policy",
    "swarmtag_models.learning.learner": "Decision Experience Rollout Setup Learner.act "
    "Learner.follow Learner.learn Learner.policy Learner.state_dict Learner.load_state_dict "
    "Learner.shares_updates",
    "swarmtag_models.learning.ppo": "CbMappo.critic_class",
    "swarmtag_models.learning.returns": "lambda_returns",
    "swarmtag_models.learning.reward": "weighted",
    "swarmtag_models.recipe": "Network",
    "swarmtag_models.scripted": "Hover",
    "swarmtag_models.team_env": "TeamEnv.export TeamEnv.state",
    "swarmtag_models.view": "Scene",
    "swarmtag_sim": "parallel_env",
    "swarmtag_sim.arenas": "Arenas.reset Arenas.observe Arenas.step Arenas.global_state",
    "swarmtag_sim.referee": "TERMS",
}


@pytest.mark.parametrize("module", IMPORTS)
def test_a_released_name_still_imports(module):
    for name in IMPORTS[module].split():
        assert pkgutil.resolve_name(f"{module}:{name}") is not None
