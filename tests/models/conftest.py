import numpy as np
import pytest
import torch

from swarmtag_models.learning.peers import Peers
from swarmtag_models.recipe import load_recipe
from swarmtag_models.training.folder import first_checkpoint
from swarmtag_models.training.run import Run
from swarmtag_models.training.worker import Worker
from swarmtag_sim.arenas import Arenas

SMALL = ("vehicles=30", "horizon=10", "network.layers=[16]", "network.critic_layers=[16]")


@pytest.fixture(scope="session")
def skirmish(paper):
    """2 v 3, starting close enough for tags within its 6 s."""
    return paper.changed(
        red={"size": 2},
        blue={"size": 3},
        clock={"duration": 6},
        start={"front": 19, "low": 55, "high": 65},
    )


@pytest.fixture(scope="session")
def small_run(skirmish):
    def make(*settings, **fields):
        fields = {"scenario": skirmish, "physics": "equations"} | fields
        return Run(recipe=load_recipe(None, (*SMALL, *settings)), **fields)

    return make


@pytest.fixture(scope="session")
def worker_for():
    return lambda run: Worker(run, first_checkpoint(run), "cpu", Peers())


@pytest.fixture(scope="session")
def melee(paper):
    """An arena with every vehicle in sight of others, and in motion."""

    def make(seed=0):
        arenas, rng = Arenas(paper, 1, "equations", seed), np.random.default_rng(seed)
        arenas.reset([0], [0])
        arenas.states[0] += rng.normal(0, [20, 20, 3, 3, 3, 1, 0.1, 0.1, 1, 0, 0, 0], (24, 12))
        arenas.states[0, :, :2] *= 0.5
        return arenas

    return make


@pytest.fixture(autouse=True)
def seeded_torch():
    torch.manual_seed(0)
    torch.set_num_threads(1)
