import json
import os
import signal
import subprocess
import sys
import time

import numpy as np
import onnx
import pytest

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.policy.model import ModelError, Policy


def decide(policy, time_left):
    observation = policy.card.examples[0].observation()
    observation.own[0, col.TIME_LEFT] = time_left
    return policy.act(observation, policy.blank_memory(1))[0][0]


def test_a_hung_model_is_stopped_and_runs_again_afterwards(write_model):
    policy = Policy.load(write_model(["hang", (0.1, 0, 0, 1)]))
    policy.patience = 0.05
    with pytest.raises(ModelError, match=r"gave no answer in 0\.05 s"):
        decide(policy, 0.4)
    policy.patience = 60
    np.testing.assert_allclose(decide(policy, 0.2), (0.1, 0, 0, 1))


@pytest.mark.parametrize("width", ["wide", "seen", "later"], ids=["load", "self-test", "play"])
def test_a_model_that_hangs_inside_one_operation_is_given_up(width):
    model = onnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["" : 20]>
        stuck (float[N, {col.OWN_SIZE}] own) => (float[N, 4] command)
        <float[1] wide = {{1000}}, float[4] picture = {{0, 0, 1, 1}},
         float[4] least = {{1, 1, 1000, 1000}}, float[14, 4] none = {{{"0, " * 55}0}}> {{
            given = ReduceMax <keepdims = 0> (own)
            seen = Add(given, wide)
            later = Mul(given, wide)
            more = Mul({width}, picture)
            sides = Add(more, least)
            shape = Cast <to = 7> (sides)
            image = Expand(wide, shape)
            pooled = MaxPool <kernel_shape = [1000, 1000]> (image)
            top = ReduceMax <keepdims = 0> (pooled)
            zeros = MatMul(own, none)
            command = Mul(zeros, top)
        }}""")
    example = {"own": [0] * col.OWN_SIZE, "contacts": [], "rules": [0] * col.RULES_SIZE}
    card = dict.fromkeys(("decision_rate", "airframe", "limits")) | {"format": 1, "provenance": {}}
    card["examples"] = [example | {"command": [0] * 4}]
    onnx.helper.set_model_props(model, {"swarmtag": json.dumps(card)})
    script = """
import sys
from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.policy import model, watchdog
model.PATIENCE, watchdog.GRACE = 0.5, 0.05
policy = model.Policy(sys.stdin.buffer.read(), "stuck")
print(*policy.check_fit(load_scenario(), "red", batched=True))
observation = policy._alone(load_scenario().red.senses)
observation.own[:] = 1
policy.act(observation, policy.blank_memory(1))
"""
    done = subprocess.run(
        [sys.executable, "-c", script], input=model.SerializeToString(), capture_output=True
    )
    assert done.returncode == 1
    assert done.stderr.endswith(b"ModelError: stuck gave no answer in 0.5 s.\n")
    assert (b"row by row" in done.stdout) == (width == "later")


@pytest.mark.parametrize("content", [b"", b"[red]\nsize = 2", b"\x08\x08\x3a\xff\x01"])
def test_a_file_that_is_no_model_is_refused(tmp_path, content):
    (tmp_path / "notes.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"notes\.onnx is not a whole ONNX model"):
        Policy.load(tmp_path / "notes.onnx")


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ({"format": 2}, "newer than this swarmtag reads"),
        ({"examples": []}, "no self-test"),
        ({"examples": [{"own": [1]}]}, "card of .* is damaged"),
    ],
)
def test_a_bad_card_is_refused(write_model, card, message):
    with pytest.raises(InputError, match=message):
        Policy.load(write_model([], **card))


def test_a_model_that_disagrees_with_its_card_is_refused(write_model):
    model = (
        write_model([]).read_bytes().replace(b'"command": [0, 0, 0, 1]', b'"command": [0, 0, 0, 2]')
    )
    with pytest.raises(InputError, match="fails its self-test"):
        Policy(model, "altered")


def test_another_rate_is_refused_and_another_airframe_or_limit_is_warned_of(write_model, paper):
    with pytest.raises(
        InputError, match="trained for 10 decisions a second, but the scenario has 5"
    ):
        Policy.load(write_model([], decision_rate=10.0)).check_fit(paper, "red")
    policy = Policy.load(write_model([], airframe={"mass": 1.4}, limits={"tilt": 0.5}))
    assert policy.check_fit(paper, "red") == []
    other = paper.changed(airframe={"mass": 2}, blue={"limits": {"tilt": 0.3}})
    assert len(policy.check_fit(other, "red")) == 1
    heavier, stiffer = policy.check_fit(other, "blue")
    assert "another airframe (mass 1.4, now 2.0)" in heavier
    assert "other limits (tilt 0.5, now 0.3)" in stiffer


def test_telemetry_is_off_before_onnx_runtime_loads():
    code = "import os, sys, swarmtag; print(os.environ['ORT_DISABLE_TELEMETRY'], *sys.modules)"
    clean = {name: value for name, value in os.environ.items() if not name.startswith("ORT")}
    words = subprocess.check_output([sys.executable, "-c", code], env=clean, text=True).split()
    assert words[0] == "1"
    assert "onnxruntime" not in words


def test_time_spent_suspended_does_not_count_against_a_model():
    script = """
import os, signal, time
from swarmtag_core.policy.watchdog import Watchdog
watchdog = Watchdog(1.0)
with watchdog:
    time.sleep(0.1)
    print(flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)
    time.sleep(0.2)
    print(watchdog.fired)
    time.sleep(2)
    print(watchdog.fired)
"""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as run:
        run.stdout.readline()
        time.sleep(2.5)
        run.send_signal(signal.SIGCONT)
        assert run.stdout.read().split() == ["False", "True"]
