"""A whole learner of your own: a plain actor-critic, with one step a rollout. In this folder:

swarmtag train --out plain --blue chaser --red own_learner:ActorCritic
"""

from typing import Any

import numpy as np
import torch
from swarmtag.observation import Observation

from swarmtag_models.actor import Actor, perceptron
from swarmtag_models.learning.learner import Decision, Experience, Learner, Rollout, Setup
from swarmtag_models.learning.returns import lambda_returns
from swarmtag_sim.referee import TERMS

NOISE, DISCOUNT, TRACE = 0.5, 0.995, 0.97


class ActorCritic(Learner):
    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.members = setup.scenario.members(setup.team)
        self.actor = Actor(setup.scenario.team(setup.team).senses, setup.recipe.network)
        # The critic is told who is in play, which no vehicle can sense.
        inputs = self.actor.features.size + setup.scenario.size
        self.critic = torch.nn.Sequential(perceptron(inputs, [64]), torch.nn.Linear(64, 1))
        self.networks = torch.nn.ModuleList([self.actor, self.critic])
        self.adam = torch.optim.Adam(self.networks.parameters(), lr=2e-3)

    @torch.no_grad()
    def act(self, observation: Observation, memory: np.ndarray) -> Decision:
        inputs = {name: torch.from_numpy(array) for name, array in observation.inputs().items()}
        features = self.actor.features(**inputs)
        actions = torch.normal(self.actor.think(features, None)[0], NOISE).numpy()
        commands = self.follow(actions, observation)
        messages = self.actor.speak(features, inputs["own"], inputs["rules"]).numpy()
        return Decision(commands, actions, memory, {"features": features.numpy()}, messages)

    def follow(self, actions: np.ndarray, observation: Observation) -> np.ndarray:
        inputs = map(torch.from_numpy, (actions, observation.own, observation.rules))
        return self.actor.head(*inputs).numpy()

    def learn(self, rollout: Rollout, experience: Experience, progress: float) -> dict[str, float]:
        playing, features = experience.playing, torch.from_numpy(experience.notes["features"])
        frame, arena, _ = np.nonzero(playing)
        in_play = torch.from_numpy(rollout.in_play[frame, arena]).float()
        value = self.critic(torch.cat([features, in_play], 1))[:, 0]

        values = np.zeros(playing.shape, np.float32)
        values[playing] = value.detach().numpy()
        continues = rollout.continues[..., self.members]
        discounts = DISCOUNT**rollout.repeat, TRACE**rollout.repeat
        returns = lambda_returns(experience.rewards, values, continues, *discounts)

        # The last frame's rows come last. They were not flown, and serve only to bootstrap from.
        flown = int(playing[:-1].sum())
        error = torch.from_numpy(returns[playing[:-1]]) - value[:flown]
        taken = torch.from_numpy(rollout.actions[:, :, self.members][playing][:flown])
        means = self.actor.think(features[:flown], None)[0]
        log_density = torch.distributions.Normal(means, NOISE).log_prob(taken).sum(1)
        self.adam.zero_grad()
        (error.square() - (error - error.mean()).detach() * log_density).mean().backward()
        self.adam.step()

        facing = rollout.terms[:, :, self.members, TERMS.index("facing")][playing[:-1]]
        return {
            "critic_loss": error.square().mean().item(),
            "facing": float(facing.mean()) / rollout.repeat,
        }

    def policy(self) -> torch.nn.Module:
        return self.actor

    def state_dict(self) -> dict[str, Any]:
        return {"networks": self.networks.state_dict(), "adam": self.adam.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.networks.load_state_dict(state["networks"])
        self.adam.load_state_dict(state["adam"])
