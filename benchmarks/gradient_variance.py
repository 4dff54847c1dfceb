"""The policy gradient's variance and bias under each critic, on the same batches.

    python benchmarks/gradient_variance.py RUN_FOLDER [--set KEY=VALUE]...

The run's actors stay frozen. A new critic of each kind is fitted to red's share of the same
rollouts, and then each gives red's gradient on the same further ones. `--learner module:name` adds
one of your own.
"""

import argparse
from pathlib import Path

import torch
from msgspec.structs import replace

from swarmtag_models.learning.batch import Batches
from swarmtag_models.learning.peers import Peers
from swarmtag_models.recipe import load_recipe
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.collector import Collector
from swarmtag_models.training.folder import RunRecord
from swarmtag_models.training.worker import Worker
from swarmtag_sim.arenas import Arenas

FITTED, MEASURED = 120, 120  # rollouts


def judge_for(algorithm, run, runner):
    """A learner with the trained actor, of which only the critic learns."""
    judge = replace(run, red=algorithm).make_learners(torch.device("cpu"), Peers())["red"]
    judge.actor.load_state_dict(runner.actor.state_dict())
    judge.log_deviation.data.copy_(runner.log_deviation)
    for parameter in (*judge.actor.parameters(), judge.log_deviation):
        parameter.register_hook(torch.zeros_like)
    return judge


def gradient(judge, runner, rollout, experience):
    batches = Batches(rollout, experience, judge.setup)
    advantages = batches.tensor(judge.estimate(rollout, experience, batches)[1])
    ((batch, _),) = batches.shuffled(1, 1)
    mean = runner.actor.think(batch.features, None)[0]
    loss = runner.actor_loss(batch, mean, (advantages - advantages.mean())[batch.row])[0]
    parts = torch.autograd.grad(loss / len(mean), list(runner.actor.parameters()))
    return torch.cat([part.flatten() for part in parts])


def main(folder, changes, algorithms):
    run = RunRecord.load(folder).run
    run = replace(run, recipe=load_recipe(None, changes, run.recipe))
    worker = Worker(run, Checkpoint.load(folder), "cpu", Peers())
    runner, recipe = worker.learners["red"], run.recipe
    judges = {name: judge_for(name, run, runner) for name in algorithms}
    arenas = Arenas(run.scenario, recipe.vehicles // run.scenario.size, "equations", run.seed)
    collector = Collector(arenas, worker.learners, worker.pools, run.lineups(), 0)
    found = {name: [] for name in judges}
    for number in range(FITTED + MEASURED):
        rollout, experiences, _ = collector.collect(
            recipe.horizon // recipe.repeat, recipe.repeat, 1
        )
        for name, judge in judges.items():
            if number < FITTED:
                judge.learn(rollout, experiences["red"], number / FITTED)
            else:
                found[name].append(gradient(judge, runner, rollout, experiences["red"]))

    reference = torch.stack(found["mappo"])
    # The squared length of a mean, less what noise adds to it.
    signal = reference.mean(0).square().sum() - reference.var(0).sum() / MEASURED
    print(f"MAPPO's variance in one batch is {reference.var(0).sum() / signal:.0f} x its signal")
    for name in algorithms[1:]:
        gradients = torch.stack(found[name])
        gap = gradients - reference
        shift = gap.mean(0).square().sum() - gap.var(0).sum() / MEASURED
        print(
            f"{name}: {gradients.var(0).sum() / reference.var(0).sum():.2f} x MAPPO's variance; "
            f"its mean is {shift.clamp(min=0).div(signal).sqrt():.0%} of MAPPO's length away"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--learner", action="append", default=[])
    options = parser.parse_args()
    ours = ["mappo", "mappo-shared", "cb-mappo", "cb-mappo-sampled"]
    main(options.folder, options.set, [*ours, *options.learner])
