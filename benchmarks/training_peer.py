"""Time to 12 tags against `chaser`: our MAPPO, then BenchMARL's on our PettingZoo environment.

Needs `pip install benchmarl "torchrl<0.12"`. Both get one core, Eq. 1 with the spread, the same
features, action head, kept actions, term weights, layer sizes and PPO settings, and a critic on
the global state. Each is timed from when its imports are done. The clock stops while its policy
is judged, without exploration: on Eq. 1 first, and in JSBSim if it passes there.
"""

import argparse
import tempfile
import time

import numpy as np
import torch
from benchmarl.algorithms import MappoConfig
from benchmarl.environments.pettingzoo.common import PettingZooClass
from benchmarl.experiment import Callback, Experiment, ExperimentConfig
from benchmarl.models import MlpConfig
from tensordict import TensorDict
from torchrl.envs import ExplorationType, PettingZooWrapper, set_exploration_type

from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.policy.model import Outputs
from swarmtag_models.actor.features import Features
from swarmtag_models.actor.heads import TiltHead
from swarmtag_models.evaluation.episodes import play_policies
from swarmtag_models.learning.peers import Peers
from swarmtag_models.policies import load_policy
from swarmtag_models.recipe import Recipe
from swarmtag_models.team_env import TeamEnv
from swarmtag_models.training.folder import first_checkpoint
from swarmtag_models.training.run import Run
from swarmtag_models.training.worker import Worker

GOAL, EPISODES = 12, 50
JUDGE_EVERY = 50_000  # samples
PEER_ENVIRONMENTS = 16  # it steps them one by one, so more would only lengthen its first matches
SCENARIO, RECIPE = load_scenario(), Recipe()


class Entrant:
    """Stands in for the model file of `network`, which maps features to actions."""

    memory_size = 0

    def __init__(self, network):
        senses = SCENARIO.red.senses
        self.features, self.network = Features(senses.opponents, senses.mates), network
        self.head = TiltHead()

    @torch.no_grad()
    def decide(self, observation, memory):
        own, contacts, mask, rules = map(torch.from_numpy, observation)
        action = self.network(self.features(own, contacts, mask, rules))
        commands = self.head(action, own, rules).numpy()
        return Outputs(commands, memory, messages=commands[:, :0])

    def tags(self, physics):
        policies = {"red": self, "blue": load_policy("chaser")}
        episodes, _ = play_policies(SCENARIO, policies, physics, 0, range(EPISODES))
        return np.mean([episode.score.red.tags for episode in episodes])


class Race:
    def __init__(self, name):
        self.name, self.samples, self.seconds, self.won = name, 0, 0.0, False
        self._judged, self._since = 0, time.perf_counter()

    def judge(self, network):
        if self.samples < self._judged + JUDGE_EVERY:
            return
        self._judged = self.samples
        self.seconds += time.perf_counter() - self._since
        for physics in ("equations", "jsbsim"):
            tags = Entrant(network).tags(physics)
            progress = f"{self.samples:,} samples in {self.seconds:.1f} s"
            print(f"{self.name}: {progress}, {tags:.1f} tags ({physics})", flush=True)
            if tags < GOAL:
                break
        self.won, self._since = tags >= GOAL, time.perf_counter()


def ours(seed):
    race, run = Race("swarmtag"), Run(SCENARIO, RECIPE, "mappo", "chaser", seed, "equations")
    worker = Worker(run, first_checkpoint(run), "cpu", Peers())
    while not (race.won or worker.finished):
        race.samples = worker.advance()["samples"]
        race.judge(lambda features: worker.learners["red"].actor.think(features, None)[0])
    return race


class OutOfRace(Exception):
    pass


class Task(PettingZooClass):
    def get_env_fun(self, num_envs, continuous_actions, seed, device):
        seeds = iter(range(1000 * seed + 1, 1000 * seed + 1000))
        return lambda: PettingZooWrapper(
            TeamEnv(SCENARIO, physics="equations", spread=True),
            return_state=True,
            use_mask=True,
            done_on_any=False,
            categorical_actions=False,
            seed=next(seeds),
        )

    def supports_continuous_actions(self):
        return True


class Judge(Callback):
    def __init__(self, race, cap):
        super().__init__()
        self.race, self.cap = race, cap

    def network(self, features):
        teams = features[:, None].expand(-1, SCENARIO.red.size, -1)
        inputs = TensorDict(red=TensorDict(observation=teams, batch_size=teams.shape[:2]))
        with set_exploration_type(ExplorationType.DETERMINISTIC):
            return self.experiment.policy(inputs.auto_batch_size_(1))["red", "action"][:, 0]

    def on_batch_collected(self, batch):
        self.race.samples += int(batch["red", "mask"].sum())
        self.race.judge(self.network)
        if self.race.won or self.race.seconds > self.cap:
            raise OutOfRace


def peer(seed, folder, cap):
    race, update = Race("BenchMARL"), RECIPE.update
    frames = RECIPE.vehicles // SCENARIO.size * RECIPE.horizon // RECIPE.repeat
    config = ExperimentConfig.get_from_yaml()
    vars(config).update(
        gamma=update.discount**RECIPE.repeat,
        lr=update.learning_rate,
        clip_grad_val=update.max_gradient,
        on_policy_collected_frames_per_batch=frames,
        on_policy_n_envs_per_worker=PEER_ENVIRONMENTS,
        on_policy_n_minibatch_iters=update.epochs,
        on_policy_minibatch_size=frames // update.minibatches,
        evaluation=False,
        loggers=[],
        create_json=False,
        save_folder=folder,
    )
    algorithm = MappoConfig.get_from_yaml()
    # Each vehicle has its own reward, which one value for the whole team could not predict.
    vars(algorithm).update(
        lmbda=update.trace**RECIPE.repeat, entropy_coef=update.entropy, share_param_critic=False
    )
    actor, critic = (
        MlpConfig(list(layers), torch.nn.Linear, torch.nn.ReLU)
        for layers in (RECIPE.network.layers, RECIPE.network.critic_layers)
    )
    task = Task("swarmtag", {"max_cycles": SCENARIO.clock.steps})
    try:
        Experiment(task, algorithm, actor, seed, config, critic, [Judge(race, cap)]).run()
    except OutOfRace:
        return race


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cap", type=float, default=12, help="on the peer, in multiples of ours")
    options = parser.parse_args()
    torch.set_num_threads(1)
    first = ours(options.seed)
    assert first.won, "our own run ended short of the goal"
    with tempfile.TemporaryDirectory() as folder:
        second = peer(options.seed, folder, options.cap * first.seconds)
    bound = "" if second.won else "more than "
    print(f"BenchMARL needs {bound}{second.seconds / first.seconds:.1f} x our wall time")
