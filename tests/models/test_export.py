import numpy as np
import onnx
import pytest
import torch

from swarmtag_core import columns as col
from swarmtag_core.game.observation import Observation
from swarmtag_models.actor import Actor
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.export import export_policy
from swarmtag_models.recipe import Network

NETWORKS = {"plain": Network(), "recurrent": Network(memory=8, head="rates", layers=(32,))}


@pytest.fixture(scope="module", params=NETWORKS)
def exported(request, paper, tmp_path_factory):
    torch.manual_seed(0)
    actor = Actor(paper.red.senses, NETWORKS[request.param])
    torch.nn.init.normal_(actor.output.weight, std=0.05)
    path = tmp_path_factory.mktemp("export") / "policy.onnx"
    return actor, export_policy(actor, path, paper), path


def crowd(melee, slots, rows=8):
    rng, sensed = np.random.default_rng(slots), melee().observe("red")
    contacts = rng.normal(0, [60, 60, 10, 5, 5, 2, 2, 1], (8, slots, 8)).astype(np.float32)
    contacts[..., col.POSITION] += sensed.own[:, None, col.POSITION]
    contacts[..., col.OPPONENT] = rng.integers(2, size=(8, slots))
    mask = (rng.random((8, slots)) < np.linspace(1, 0, 8)[:, None]).astype(np.float32)
    return Observation(*(array[:rows] for array in (sensed.own, contacts, mask, sensed.rules)))


@pytest.mark.parametrize("rows", [1, 8])
@pytest.mark.parametrize("slots", [0, 1, 2, 7, 50])
def test_the_file_gives_what_torch_gives(exported, melee, slots, rows):
    actor, policy, _ = exported
    observation, memory = crowd(melee, slots, rows), policy.blank_memory(rows)
    inputs, state = list(map(torch.from_numpy, observation)), torch.from_numpy(memory)
    for _ in range(3):
        command, memory = policy.act(observation, memory)
        with torch.no_grad():
            expected, state = (
                actor(*inputs, state) if actor.memory_size else (actor(*inputs), state)
            )
        assert command == pytest.approx(expected.numpy(), abs=1e-4)
        assert memory == pytest.approx(state.numpy(), abs=1e-4)


def test_neither_the_order_of_slots_nor_masked_ones_matter(exported, melee):
    _, policy, _ = exported
    own, contacts, mask, rules = crowd(melee, 12)
    scrambled = np.where(mask[..., None] > 0, contacts, own[:, None, :8])[:, ::-1].copy()

    def command(contacts, mask):
        return policy.act(Observation(own, contacts, mask, rules), policy.blank_memory(8))[0]

    assert command(scrambled, mask[:, ::-1].copy()) == pytest.approx(command(contacts, mask))
    assert command(contacts, mask * 0) != pytest.approx(command(contacts, mask), abs=1e-3)


def test_a_memory_lasts_one_match(exported, melee):
    _, policy, _ = exported
    arenas = melee()
    frozen = TeamPolicy([policy], arenas, "red")
    first = frozen.commands()
    arenas.referee.steps[:] = 1
    peek = frozen.commands(remember=False)
    assert np.array_equal(frozen.commands(), peek)
    arenas.referee.steps[:] = 0
    assert np.array_equal(frozen.commands(), first)


def test_the_file_is_portable_and_knows_what_it_was_trained_for(exported, paper):
    _, policy, path = exported
    model = onnx.load(path)
    onnx.checker.check_model(model)
    assert (model.ir_version, [opset.version for opset in model.opset_import]) == (10, [20])
    assert b".py" not in path.read_bytes()
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    assert policy.check_fit(paper, "blue") == []
    assert "another airframe" in policy.check_fit(paper.changed(airframe={"mass": 2}), "red")[0]
