"""CB-MAPPO, MAPPO and IPPO: one clipped update, with different critics."""

import math
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_core.game.observation import Observation
from swarmtag_core.plugins import load_plugin
from swarmtag_models.actor import Actor
from swarmtag_models.learning.batch import Batch, Batches
from swarmtag_models.learning.critics import (
    CentralCritic,
    CounterfactualCritic,
    LocalCritic,
    SampledCritic,
    SharedCritic,
)
from swarmtag_models.learning.learner import Decision, Experience, Learner, Rollout, Setup
from swarmtag_models.learning.messages import MessagePaths
from swarmtag_models.learning.optimiser import SharedAdam
from swarmtag_models.learning.returns import lambda_returns

# Far beyond +-1 every sample is clipped to the same command, and a mean could never come back.
MEAN_BOUND, BOUND_WEIGHT = 1.3, 0.01
CACHED_ROWS = 2048  # about as many as fit the cache in one pass
LAST_RATE = 0.1  # share of the learning rate that is left at the end of the run


class Ippo(Learner):
    shares_updates = True
    critic_class: ClassVar[type[LocalCritic]] = LocalCritic

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        network, senses = setup.recipe.network, setup.scenario.team(setup.team).senses
        self.actor: Actor = load_plugin(network.actor, Actor)(senses, network).to(setup.device)
        self.critic = self.critic_class(self.actor.features.size, network)
        if senses.markers:
            self.critic.take_markers(network)
        self.critic.to(setup.device)
        noise = torch.full((col.COMMAND_SIZE,), setup.recipe.update.noise, device=setup.device)
        self.log_deviation = nn.Parameter(noise.log())
        self.memory_size = self.actor.memory_size
        groups = ([*self.actor.parameters(), self.log_deviation], self.critic.parameters())
        bodies = [getattr(network, "body", None) for network in (self.actor, self.critic)]
        hidden = [p for body in bodies if isinstance(body, nn.Module) for p in body.parameters()]
        muon = hidden if setup.recipe.update.muon_rate else []
        self.optimiser = SharedAdam(groups, setup.peers, muon)

    @torch.inference_mode()
    def act(self, observation: Observation, memory: np.ndarray) -> Decision:
        own, contacts, mask, rules, state = self._tensors(*observation, memory)
        extras = dict(
            zip(observation.extras, self._tensors(*observation.extras.values()), strict=True)
        )
        features = self.actor.features(own, contacts, mask, rules, **extras)
        mean, next_state = self.actor.think(features, state)
        deviation = self.log_deviation.exp().expand_as(mean)
        action = mean + deviation * torch.randn_like(mean)
        tensors = {"features": features, "action": action, "mean": mean, "deviation": deviation}
        if self.actor.message_size:
            tensors["message"] = self.actor.speak(features, own, rules)
        notes = {name: tensor.cpu().numpy() for name, tensor in tensors.items()}
        commands = self.actor.head(action, own, rules).cpu().numpy()
        assert next_state is not None
        return Decision(
            commands, notes["action"], next_state.cpu().numpy(), notes, notes.get("message")
        )

    @torch.inference_mode()
    def follow(self, actions: np.ndarray, observation: Observation) -> np.ndarray:
        inputs = self._tensors(actions, observation.own, observation.rules)
        return self.actor.head(*inputs).cpu().numpy()

    def _tensors(self, *arrays: np.ndarray) -> list[Tensor]:
        return [torch.from_numpy(array).to(self.setup.device) for array in arrays]

    def learn(self, rollout: Rollout, experience: Experience, progress: float) -> dict[str, float]:
        update, peers = self.setup.recipe.update, self.setup.peers
        batches = Batches(rollout, experience, self.setup)
        targets, advantages = self.estimate(rollout, experience, batches)
        moments = [[len(x), x.sum(), np.square(x).sum()] for x in (advantages, targets)]
        (samples, _), sums, squares = peers.total(np.array(moments, float)).T
        means, variances = sums / samples, np.maximum(squares / samples - (sums / samples) ** 2, 0)
        advantage = batches.tensor(advantages).sub(means[0]).div(math.sqrt(variances[0]) + 1e-8)
        target, memory = batches.tensor(targets), batches.tensor(experience.memory)

        parts = update.minibatches
        left = 1 - (1 - LAST_RATE) * progress
        rate, muon_rate = update.learning_rate * left, (update.muon_rate or 0) * left
        sequence = update.sequence if self.memory_size else 1
        paths = MessagePaths(self.actor, experience, batches) if self.actor.message_size else None
        totals = []
        for _ in range(update.epochs):
            for batch, present in batches.shuffled(parts, sequence):
                heard = batch._replace(features=paths.features(batch)) if paths else batch
                mean = self.means(heard, present, memory)
                actor_loss, figures = self.actor_loss(batch, mean, advantage[batch.row])
                critic_loss = (self.critic.value(batch) - target[batch.row]).square().sum() / 2
                loss = (actor_loss + critic_loss) * (parts / samples)
                self.optimiser.step(loss, rate, update.max_gradient, muon_rate)
                totals.append(torch.stack([actor_loss, critic_loss, *figures]).detach())

        total = peers.total(torch.stack(totals).sum(0).cpu().numpy()) / (samples * update.epochs)
        names = ("actor_loss", "critic_loss", "kl", "clip_fraction")
        return dict(zip(names, total.tolist(), strict=True)) | {
            "noise": self.log_deviation.exp().mean().item(),
            "advantage_variance": float(variances[0]),
            "explained_variance": float(1 - variances[0] / (variances[1] + 1e-12)),
        }

    @torch.no_grad()
    def estimate(
        self, rollout: Rollout, experience: Experience, batches: Batches
    ) -> tuple[np.ndarray, np.ndarray]:
        """The critic's target and the advantage for each row that was flown.

        Both come from the critic as it stands before the fit, which is the target critic.
        """
        update, playing = self.setup.recipe.update, experience.playing
        parts = batches.in_order(math.ceil(playing.sum() / CACHED_ROWS))
        estimates = torch.cat([torch.stack(self.critic(batch)) for batch in parts], 1)
        values, baselines = np.zeros((2, *playing.shape), np.float32)
        values[playing], baselines[playing] = estimates.cpu().numpy()
        continues = rollout.continues[..., self.setup.scenario.members(self.setup.team)]
        discount, trace = update.discount**rollout.repeat, update.trace**rollout.repeat
        returns = lambda_returns(experience.rewards, values, continues, discount, trace)
        return returns[playing[:-1]], (returns - baselines[:-1])[playing[:-1]]

    def actor_loss(
        self, batch: Batch, mean: Tensor, advantage: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """PPO's clipped loss, then the KL estimate and the clipped count, all summed over rows."""
        update = self.setup.recipe.update
        now = _log_density(batch.action, mean, self.log_deviation)
        log_ratio = now - _log_density(batch.action, batch.mean, batch.deviation.log())
        ratio = log_ratio.exp()
        clipped = ratio.clamp(1 - update.clip, 1 + update.clip)
        gain = torch.minimum(ratio * advantage, clipped * advantage).sum()
        entropy = self.log_deviation.sum() * len(mean)
        overshoot = (mean.abs() - MEAN_BOUND).relu().square().sum()
        loss = BOUND_WEIGHT * overshoot - gain - update.entropy * entropy
        with torch.no_grad():
            return loss, [(ratio - 1 - log_ratio).sum(), (ratio != clipped).sum().float()]

    def means(self, batch: Batch, present: np.ndarray, stored: Tensor) -> Tensor:
        """A memory is carried through each run of steps, from the one stored at its start."""
        if not self.memory_size:
            return self.actor.think(batch.features, None)[0]
        counts = present.sum(1).tolist()
        carried, means = stored.new_zeros(present.shape[1], self.memory_size), []
        steps = zip(present, batch.features.split(counts), batch.row.split(counts), strict=True)
        for step, (here, features, rows) in enumerate(steps):
            lanes, memory = torch.from_numpy(np.flatnonzero(here)).to(stored.device), stored[rows]
            if step:  # a blank one marks a new match
                memory = torch.where(memory.any(1, keepdim=True), carried[lanes], memory)
            mean, next_memory = self.actor.think(features, memory)
            assert next_memory is not None
            carried = carried.index_copy(0, lanes, next_memory)
            means.append(mean)
        return torch.cat(means)

    def policy(self) -> nn.Module:
        return self.actor

    def state_dict(self) -> dict[str, Any]:
        return {
            "actor": self.actor.state_dict(),
            "log_deviation": self.log_deviation.detach(),
            self.critic_class.__name__: self.critic.state_dict(),
            "adam": self.optimiser.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.start_from(state)
        self.log_deviation.detach().copy_(state["log_deviation"])
        self.optimiser.load_state_dict(state["adam"])

    def start_from(self, state: dict[str, Any]) -> None:
        """Take the actor, and the critic if it is of this kind. Exploration starts afresh."""
        self.actor.load_state_dict(state["actor"])
        if critic := state.get(self.critic_class.__name__):
            self.critic.load_state_dict(critic)


class Mappo(Ippo):
    critic_class = CentralCritic


class SharedMappo(Ippo):
    critic_class = SharedCritic


class CbMappo(Ippo):
    critic_class = CounterfactualCritic


class SampledCbMappo(Ippo):
    critic_class = SampledCritic


def _log_density(action: Tensor, mean: Tensor, log_deviation: Tensor) -> Tensor:
    """Of a Gaussian, less the constant."""
    return -(((action - mean) * (-log_deviation).exp()).square() / 2 + log_deviation).sum(1)
