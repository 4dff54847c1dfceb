"""Trains Stable-Baselines3's PPO in the PettingZoo environment, and wraps it as a model file.

pip install stable-baselines3
python outside_library.py [STEPS]
swarmtag match --red outside.onnx --blue hover
"""

import sys
from typing import Any

import gymnasium
import numpy as np
import torch
from stable_baselines3 import PPO

from swarmtag_models.team_env import TeamEnv


class Solo(gymnasium.Env):
    """The library trains one agent, so red has one vehicle. The model file flies any number."""

    def __init__(self, env: TeamEnv) -> None:
        self.env = env
        self.observation_space = env.observation_space("red_0")
        self.action_space = env.action_space("red_0")

    def reset(self, *, seed: int | None = None, options: Any = None) -> Any:
        return tuple(part["red_0"] for part in self.env.reset(seed))

    def step(self, action: np.ndarray) -> Any:
        return tuple(part["red_0"] for part in self.env.step({"red_0": action}))


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 40_000
    torch.set_num_threads(1)
    env = TeamEnv(teams="1v6", opponent="hover", physics="equations")
    agent = PPO("MlpPolicy", Solo(env), 1e-3, 512, 128, 4, gamma=0.97, seed=0, device="cpu")
    agent.learn(steps)
    env.export(agent, "outside.onnx", command=f"python outside_library.py {steps}")
