"""Trains Stable-Baselines3's PPO on a whole team in many arenas, and wraps it as a model file.

pip install stable-baselines3
python vector_sb3.py [STEPS]
swarmtag match --red sb3.onnx --blue hover
"""

import sys

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.vec_env import VecEnv

import swarmtag


class Sb3Env(VecEnv):
    """The library has a vector interface of its own. Nothing is truncated, so it needs no infos."""

    def __init__(self, env):
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self):
        return self.env.reset(seed=self._seeds[0])[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        observations, rewards, terminated, _, _ = self.env.step(self.actions)
        return observations, rewards, terminated, [{} for _ in rewards]

    def close(self):
        self.env.close()

    def get_attr(self, attr_name, indices=None):
        return [getattr(self.env, attr_name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    env_method = set_attr = None  # the rows are no environments of their own


class InPlayBuffer(RolloutBuffer):
    """Leaves out the rows of vehicles that are out, whose observations are all zeros."""

    def get(self, batch_size=None):
        (whole,) = super().get()
        rows = np.random.permutation(np.flatnonzero(whole.observations.any(1).cpu()))
        for batch in np.array_split(rows, max(1, len(rows) // batch_size)):
            yield type(whole)(*(column[batch] for column in whole))


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 200_000
    torch.set_num_threads(1)
    env = swarmtag.vector_env(teams="4v6", arenas=32, opponent="hover", physics="equations")
    settings = {
        "learning_rate": 1e-3,
        "n_steps": 32,
        "batch_size": 512,
        "n_epochs": 4,
        "gamma": 0.97,
    }
    agent = PPO(
        "MlpPolicy",
        Sb3Env(env),
        rollout_buffer_class=InPlayBuffer,
        seed=0,
        device="cpu",
        **settings,
    )
    agent.learn(steps)
    env.export(agent, "sb3.onnx", command=f"python vector_sb3.py {steps}")
