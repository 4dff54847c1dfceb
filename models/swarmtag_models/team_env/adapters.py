"""Makes a policy of a network that an outside library trained on flat observations and actions."""

from typing import Any

import torch
from torch import Tensor, nn

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_models.actor import model_outputs
from swarmtag_models.actor.features import Features
from swarmtag_models.actor.speaker import MessageHead
from swarmtag_models.export.checks import check_output


class FlatPolicy(nn.Module):
    """The features, the network and the head, with a model file's inputs and outputs.

    A recurrent network learned to take one step of its memory for each `repeat` decisions. So the
    file's memory also holds the action that is being kept, and for how many more decisions.
    """

    def __init__(
        self, features: Features, network: Any, head: nn.Module, repeat: int, message_size: int = 0
    ) -> None:
        super().__init__()
        self.features, self.network, self.head = features, as_module(network), head
        self.extras = tuple(features.extras)
        self.repeat, inner = repeat, getattr(self.network, "memory_size", 0)
        self.message_size, self.width = message_size, col.COMMAND_SIZE + message_size
        self.message_head = MessageHead(message_size) if message_size else None
        self.parts = (inner, self.width, 1)
        self.memory_size = sum(self.parts) if inner else 0

    def forward(
        self,
        own: Tensor,
        contacts: Tensor,
        mask: Tensor,
        rules: Tensor,
        memory: Tensor | None = None,
        **extras: Tensor,
    ) -> Tensor | tuple[Tensor, ...]:
        observation, rows = self.features(own, contacts, mask, rules, **extras), own.shape[0]
        if memory is None:
            (action,) = check_output(self.network(observation), rows, None, self.width)
        else:
            inner, kept, wait = memory.split(self.parts, 1)
            output = self.network(observation, inner)
            action, next_inner = check_output(output, rows, inner, self.width)
            fresh = torch.cat([next_inner, action, wait * 0 + self.repeat - 1], 1)
            memory = torch.where(wait < 0.5, fresh, torch.cat([inner, kept, wait - 1], 1))
            action = memory.split(self.parts, 1)[1]
        message = None
        if self.message_head:
            action, said = action.split((col.COMMAND_SIZE, self.message_size), 1)
            message = self.message_head(said, own, rules)
        return model_outputs(self.head(action, own, rules), memory, message)


def as_module(network: Any) -> nn.Module:
    """A Stable-Baselines3 algorithm or policy is known by its methods, so that none is imported."""
    if hasattr(network, "get_vec_normalize_env"):
        return Sb3Actor(network.policy, network.get_vec_normalize_env())
    if hasattr(network, "obs_to_tensor"):
        return Sb3Actor(network, None)
    if not isinstance(network, nn.Module):
        raise InputError(
            "Export a torch module, or a Stable-Baselines3 algorithm or policy, not "
            f"a {type(network).__name__}."
        )
    return network


class Sb3Actor(nn.Module):
    """The action of `predict(deterministic=True)`, behind the statistics of any `VecNormalize`."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, policy: Any, normalizer: Any) -> None:
        super().__init__()
        self.policy, self.clip = policy, None
        if normalizer is not None and normalizer.norm_obs:
            self.clip, moments = float(normalizer.clip_obs), normalizer.obs_rms
            self.register_buffer("mean", torch.tensor(moments.mean).float())
            self.register_buffer(
                "deviation", torch.tensor(moments.var + normalizer.epsilon).sqrt().float()
            )
        lstm = getattr(policy, "lstm_actor", None)  # sb3-contrib's RecurrentPPO
        self.memory_size = 2 * lstm.num_layers * lstm.hidden_size if lstm else 0

    def forward(self, observation: Tensor, memory: Tensor | None = None) -> Any:
        policy = self.policy
        if self.clip is not None:
            observation = ((observation - self.mean) / self.deviation).clamp(-self.clip, self.clip)
        if hasattr(policy, "actor"):  # SAC, TD3 and their kin
            actor = policy.actor
            features = actor.features_extractor(observation)
            if hasattr(actor, "latent_pi"):
                return actor.mu(actor.latent_pi(features)).tanh()
            return actor.mu(features)
        features = policy.pi_features_extractor(observation)
        if memory is not None:
            features, memory = _lstm_step(policy.lstm_actor, features, memory)
        action = policy.action_net(policy.mlp_extractor.forward_actor(features))
        action = action.tanh() if policy.squash_output else action
        return action if memory is None else (action, memory)


def _lstm_step(lstm: nn.LSTM, x: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
    """`memory` has each layer's hidden state and then its cell."""
    states, after = memory.split(lstm.hidden_size, 1), []
    for layer, hidden, cell in zip(range(lstm.num_layers), states[::2], states[1::2], strict=True):
        weights = [getattr(lstm, f"{name}_l{layer}", None) for name in _LSTM_WEIGHTS]
        x, cell = torch.lstm_cell(x, (hidden, cell), *weights)  # type: ignore[arg-type]
        after += [x, cell]
    return x, torch.cat(after, 1)


_LSTM_WEIGHTS = ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
