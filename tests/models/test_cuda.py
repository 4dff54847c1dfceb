import numpy as np
import pytest
import torch

from swarmtag_core.policy.model import Policy
from swarmtag_models.learning.peers import Peers
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.folder import first_checkpoint
from swarmtag_models.training.loop import train
from swarmtag_models.training.worker import Worker

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


@pytest.mark.parametrize("memory", [0, 8])
def test_the_gpu_decides_as_the_cpu_does_with_its_latest_weights(small_run, melee, memory):
    run = small_run(f"network.memory={memory}", blue="chaser")
    worker = Worker(run, first_checkpoint(run), "cuda", Peers())
    gpu, cpu = worker.learners["red"], run.make_learners(torch.device("cpu"), Peers())["red"]
    for rows in (8, 3000, 3):
        worker.advance()
        cpu.load_state_dict(gpu.state_dict())
        seen = melee(rows).observe("red").take(np.arange(rows) % 8)
        state = np.random.default_rng(0).random((rows, memory), np.float32)
        ours, again, theirs = (learner.act(seen, state) for learner in (gpu, gpu, cpu))
        np.testing.assert_allclose(ours.notes["mean"], theirs.notes["mean"], atol=1e-4)
        np.testing.assert_allclose(ours.memory, theirs.memory, atol=1e-4)
        for commands in (ours.commands, gpu.follow(ours.actions, seen)):
            np.testing.assert_allclose(commands, cpu.follow(ours.actions, seen), atol=1e-4)
        assert (ours.actions != again.actions).all()


def test_a_run_moves_between_the_gpu_and_the_cpu(small_run, melee, tmp_path):
    for samples, device, workers in ((200, "cuda", 2), (400, "cpu", 1), (600, "cuda", 1)):
        run = small_run(f"samples={samples}")
        assert train(run, tmp_path, workers, device, resume=True)
        assert Checkpoint.load(tmp_path).counts.samples >= samples
    policy = Policy.load(tmp_path / "red.onnx")
    assert np.isfinite(policy.act(melee().observe("red"), policy.blank_memory(8))[0]).all()
