import numpy as np
import onnx
import pytest
import torch

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.observation import Observation
from swarmtag_models.actor import Actor
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.export import export_policy, graphs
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
    assert not any(
        trace in path.read_bytes() for trace in (b".py", b"site-packages", bytes(path.parent))
    )
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    assert policy.check_fit(paper, "blue") == []
    assert "another airframe" in policy.check_fit(paper.changed(airframe={"mass": 2}), "red")[0]


class Formula(torch.nn.Module):
    def __init__(self, formula):
        super().__init__()
        self.formula, self.dropout = formula, torch.nn.Dropout()

    def forward(self, own, contacts, mask, rules):
        return self.dropout(self.formula(own[:, :4], contacts[..., :4], mask[..., None]))


MISTAKES = {
    r"shape \(11, 1\), not \(11, 4\)": lambda x, c, m: x[:, :1],
    r"shape \(4,\), not \(1, 4\)": lambda x, c, m: x.squeeze(),
    "needs a `memory_size`": lambda x, c, m: x[:, None],
    "float64": lambda x, c, m: x.double(),
    "fails on zero contacts": lambda x, c, m: c.amax(1),
    "NaN or infinity for zero contacts": lambda x, c, m: c.mean(1),
    "NaN or infinity for an ordinary batch": lambda x, c, m: x * torch.nan,
    "all masked": lambda x, c, m: x + (c / m).sum(1),
    "it samples": lambda x, c, m: x + 0.01 * torch.randn_like(x),
    "rows affect each other": lambda x, c, m: x - x.mean(0),
    "rest of the batch": lambda x, c, m: x * x.shape[0],
    "torch cannot export": lambda x, c, m: x if x.abs().sum() > 0 else -x,
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named_and_leaves_the_old_file(message, tmp_path, capfd):
    (path := tmp_path / "policy.onnx").write_text("old")
    with pytest.raises(InputError, match=message):
        export_policy(Formula(MISTAKES[message]), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
    assert capfd.readouterr() == ("", "")


def test_dropout_is_no_mistake_but_a_file_too_large_to_load_is(tmp_path, monkeypatch):
    module, path = Formula(lambda x, c, m: x + c.sum(1)), tmp_path / "policy.onnx"
    export_policy(module, path)
    assert module.training
    monkeypatch.setattr(graphs, "MAX_MODEL_BYTES", path.stat().st_size - 100)
    with pytest.raises(InputError, match="fewer or narrower layers"):
        export_policy(module, path)


def test_the_built_in_actors_take_the_quick_way_and_keep_rows_apart(exported, melee):
    _, policy, path = exported
    assert "/" in onnx.load(path).graph.node[-1].name  # the tracer names a node by its module
    assert all(policy.runs_batched(crowd(melee, slots)) for slots in (0, 1, 7))


def test_a_network_that_the_tracer_cannot_read_exports_without_a_word(tmp_path, capfd, melee):
    module = Formula(lambda x, c, m: x + (m.mT @ c)[:, 0])
    assert export_policy(module, tmp_path / "policy.onnx").runs_batched(crowd(melee, 7))
    assert capfd.readouterr() == ("", "")
