"""Trains TorchRL's PPO on a whole team in many arenas, and wraps it as a model file.

pip install torchrl
python vector_torchrl.py [STEPS]
swarmtag match --red torchrl.onnx --blue hover
"""

import sys

import torch
from tensordict import TensorDict
from tensordict.nn import AddStateIndependentNormalScale, TensorDictModule
from torchrl.modules import MLP, IndependentNormal, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import swarmtag

HORIZON, EPOCHS, MINIBATCHES = 32, 4, 8


@torch.no_grad()
def collect(env, actor, observations):
    """A rollout, [rows, HORIZON], and the observations that follow it."""
    steps = []
    for _ in range(HORIZON):
        step = actor(TensorDict(observation=observations, batch_size=env.num_envs))
        observations, rewards, terminated, _, infos = env.step(step["action"].numpy())
        step["acted"] = infos["acted"]
        step["next"] = {
            "observation": observations,
            "reward": rewards[:, None].astype("float32"),
            "done": terminated[:, None],
            "terminated": terminated[:, None],
        }
        steps.append(step)
    return torch.stack(steps, 1), observations


if __name__ == "__main__":
    steps = int(sys.argv[1]) if sys.argv[1:] else 200_000
    torch.set_num_threads(1)
    torch.manual_seed(0)
    env = swarmtag.vector_env(teams="4v6", arenas=32, opponent="hover", physics="equations")
    (features,), (actions,) = env.single_observation_space.shape, env.single_action_space.shape

    mean = MLP(features, actions, num_cells=[64, 64])
    normal = torch.nn.Sequential(mean, AddStateIndependentNormalScale(actions))
    actor = ProbabilisticActor(
        TensorDictModule(normal, ["observation"], ["loc", "scale"]),
        in_keys=["loc", "scale"],
        distribution_class=IndependentNormal,
        default_interaction_type="random",
        return_log_prob=True,
    )
    critic = ValueOperator(MLP(features, 1, num_cells=[64, 64]))
    estimate = GAE(gamma=0.97, lmbda=0.95, value_network=critic)
    loss = ClipPPOLoss(actor, critic, entropy_bonus=False, normalize_advantage=True)
    optimizer = torch.optim.Adam(loss.parameters(), 1e-3)

    observations, _ = env.reset(seed=0)
    for _ in range(0, steps, HORIZON * env.num_envs):
        rollout, observations = collect(env, actor, observations)
        with torch.no_grad():
            samples = estimate(rollout)[rollout["acted"]]  # without the vehicles that are out
        for _ in range(EPOCHS):
            for rows in torch.randperm(len(samples)).chunk(MINIBATCHES):
                losses = loss(samples[rows])
                optimizer.zero_grad()
                (losses["loss_objective"] + losses["loss_critic"]).backward()
                optimizer.step()
    env.export(mean, "torchrl.onnx", command=f"python vector_torchrl.py {steps}")
