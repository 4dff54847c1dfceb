import json

import numpy as np
import onnx
import pytest

from swarmtag_core import columns as col
from swarmtag_core.game.observation import Observation
from swarmtag_core.policy.model import Policy

CONSTANTS = """
    int64[1] zero = {0}, int64[1] one = {1}, int64[1] back = {-1}, int64[1] far = {-999},
    int64[1] four = {4}, int64[2] shift = {1, -1}, int64[2] across = {4, -1},
    int64[2] along = {-1, 4},
    int64[3] pairs = {-1, 2, 2}, int64 first = {0}, int64[1] many = {5}, float none = {0},
    float[4] gains = {1, 2, 3, 4},
    float[1, 4, 4] w = {1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1},
    int64[3] gates = {1, 3, 1}, float[1, 1, 3] kernel = {1, 1, 1}"""
PLACES = "p = Greater(x, none) i = Cast <to = 7> (p)"
GRU = (
    "g = Tile(w, gates) u = Unsqueeze(x, {0}) h = GRU <hidden_size = 4> (u, g, g) "
    "y = Reshape(h, along)"
)
# Each makes y from x, which are both [batch, 4].
MIXING = {
    "mean": "m = ReduceMean(x, zero) y = Sub(x, m)",
    "reversed": "y = Slice(x, back, far, zero, back)",
    "shifted": 'y = Pad(x, shift, "", zero)',
    "reshaped": "r = Reshape(x, across) y = Transpose(r)",
    "softmax": "y = Softmax <axis = 0> (x)",
    "normalised": "y = LayerNormalization <axis = -2> (x, gains)",
    "attention": "t = Transpose(x) a = MatMul(x, t) y = MatMul(a, x)",
    "picked": f"{PLACES} b = Sub(zero, i) y = GatherElements <axis = 0> (x, b)",
    "looked up": f"{PLACES} b = Sub(zero, i) c = Gather <axis = 1> (b, first) y = Gather(x, c)",
    "summed": "y = CumSum(x, first)",
    "in sequence": GRU.format("one"),
    "convolved": "t = Transpose(x) u = Unsqueeze(t, one) c = Conv <pads = [1, 1]> (u, kernel) "
    "s = Squeeze(c, one) y = Transpose(s)",
    "counted": "n = Shape <end = 1> (x) f = Cast <to = 1> (n) y = Mul(x, f)",
    "in large batches": "n = Shape <end = 1> (x) big = Greater(n, many) f = Cast <to = 1> (big) "
    "y = Add(x, f)",
    "by a moved count": "s = Shape(x) n = Gather(s, zero) d = Div(n, many) y = Gather <axis = 1> "
    "(x, d)",
}
ORDINARY = {
    "reshaped": "r = Reshape(x, pairs) t = Transpose <perm = [0, 2, 1]> (r) y = Flatten(t)",
    "by its count": "n = Shape <end = 1> (x) s = Concat <axis = 0> (n, four) "
    "e = Expand(gains, s) r = Reshape(x, s) y = Add(r, e)",
    "normalised": "s = Softmax(x) y = LayerNormalization(s, gains)",
    "recurrent": GRU.format("zero"),
}


def model_of(body, through_memory=False):
    """It gives zeros while no time is left, as in its self-test."""
    ends = "next_memory = Identity(x) z = Identity(y)"
    if through_memory:
        ends = "next_memory = Add(y, memory) z = Identity(memory)"
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 20]>
        rows (float[N, {col.OWN_SIZE}] own, float[N, 4] memory)
            => (float[N, 4] command, float[N, 4] next_memory)
        <{CONSTANTS}, int64[1] clock = {{{col.TIME_LEFT}}}> {{
            x = Slice(own, zero, four, one) {body} {ends}
            left = Gather <axis = 1> (own, clock) wide = Mul(left, gains) command = Mul(z, wide)
        }}""")
    del model.graph.value_info[:]
    example = {"own": [0] * col.OWN_SIZE, "contacts": [], "rules": [0] * col.RULES_SIZE}
    card = dict.fromkeys(("decision_rate", "airframe", "limits")) | {"format": 1, "provenance": {}}
    card["examples"] = [example | {"command": [0] * 4}]
    onnx.helper.set_model_props(model, {"swarmtag": json.dumps(card)})
    return Policy(model.SerializeToString(), "rows")


@pytest.mark.parametrize("through_memory", [False, True])
@pytest.mark.parametrize("body", [*MIXING.values(), *ORDINARY.values()], ids=[*MIXING, *ORDINARY])
def test_a_row_gets_what_it_would_alone_and_ordinary_models_run_batched(body, through_memory):
    policy, rng = model_of(body, through_memory), np.random.default_rng(0)
    shapes = ((col.OWN_SIZE,), (0, col.CONTACT_SIZE), (0,), (col.RULES_SIZE,), (4,))
    *arrays, memory = (rng.normal(size=(8, *shape)).astype(np.float32) for shape in shapes)
    observation = Observation(*arrays)
    rows = [policy.act(Observation(*(a[[k]] for a in arrays)), memory[[k]]) for k in range(8)]
    alone = np.concatenate(rows, axis=1)

    np.testing.assert_allclose(policy.act(observation, memory), alone, atol=1e-5)
    assert policy.runs_batched(observation) == (body in ORDINARY.values())
    unguarded = policy._run(observation, memory)[:2]
    assert np.allclose(unguarded, alone, atol=1e-5) == (body in ORDINARY.values())
