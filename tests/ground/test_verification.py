"""`replay --verify` on a model with a memory, whose reports may be lost."""

import pkgutil
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import pytest
from msgspec.structs import replace
from onnx.helper import make_node, make_tensor_value_info

import swarmtag
from swarmtag_core.errors import CheckError
from swarmtag_core.policy.model import Policy
from swarmtag_ground.recording.writer import MessageBatch, RecordingFile
from swarmtag_models.policies import policy_path
from swarmtag_onboard.policy_runner import PolicyRunner

SAMPLE = Path(__file__).with_name("format-1.mcap")
STEPS = 20


def counter(width, stride=0.001):
    """`hover`, with a count of its decisions added to each command."""
    model = onnx.load(policy_path("hover"))
    graph = model.graph
    (last,) = (node for node in graph.node if "command" in node.output)
    last.output[0] = "hovering"
    for name, ports in (("memory", graph.input), ("next_memory", graph.output)):
        ports.append(make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", width]))
    nodes = [
        make_node("Constant", [], ["stride"], value_float=stride),
        make_node("Constant", [], ["across"], value_ints=[1]),
        make_node("Add", ["memory", "stride"], ["next_memory"]),
        make_node("ReduceMax", ["memory", "across"], ["count"]),
        make_node("Add", ["hovering", "count"], ["command"]),
    ]
    graph.node.extend(nodes)
    return model.SerializeToString()


@pytest.fixture
def verify(tmp_path):
    sample = swarmtag.load(SAMPLE)
    step = next(step for step in sample.steps() if 1 in step.reports and step.reports[1].decision)
    own = np.frombuffer(step.reports[1].own, "<f4")

    def run(width=8, lost=(), restart=None, released=False, flown_stride=0.001):
        (path := tmp_path / "model.onnx").write_bytes(counter(width))
        sha256, flown = Policy(counter(width), "").sha256, Policy(counter(width, flown_stride), "")
        entries = {team: replace(e, sha256=sha256) for team, e in step.status.entries.items()}
        batch = MessageBatch(statuses=[(0, replace(step.status, entries=entries))])
        for number in range(STEPS):
            if number in (0, restart):
                runner = PolicyRunner(flown, sample.header.scenario, "red")
            time, decision = number / 5, runner.decide(own, b"")
            decision = replace(decision, sequence=None, memory=b"") if released else decision
            score = replace(step.snapshot.score, seconds=time)
            batch.snapshots.append(replace(step.snapshot, time=time, score=score))
            report = replace(step.reports[1], time=time, policy=sha256, decision=decision)
            batch.reports += [(time, 1, report)] * (number not in lost)
        with closing(RecordingFile(tmp_path / "r.mcap", sample.header, {sha256: path})) as file:
            file.write(batch)
        return swarmtag.replay(tmp_path / "r.mcap", verify=True)

    return run


@pytest.mark.parametrize(
    ("flight", "unchecked"),
    [
        ({}, 0),
        ({"lost": (0, 5, 6)}, 0),
        ({"restart": 9}, 0),
        ({"restart": 9, "lost": (8, 9)}, 0),
        ({"width": 1024, "lost": (4,)}, 3),  # its memory is in each fourth report
        ({"released": True}, 0),
        ({"released": True, "lost": (15,)}, 4),
        ({"released": True, "lost": (7, 8), "restart": 9}, 0),
    ],
)
def test_a_sound_model_passes_and_the_unchecked_are_counted_apart(verify, flight, unchecked):
    verdict = verify(**flight)
    heard = STEPS - len(flight.get("lost", ()))
    assert (verdict.decisions, verdict.unchecked) == (heard - unchecked, unchecked)
    assert ("cannot be checked" in str(verdict)) == bool(unchecked)


@pytest.mark.parametrize("flight", [{}, {"lost": (0, 5)}, {"released": True, "lost": (15,)}])
def test_a_model_that_differs_only_in_what_it_remembers_fails(verify, flight):
    with pytest.raises(CheckError, match="differs from its models"):
        verify(flown_stride=0.002, **flight)


def test_no_module_takes_the_place_of_a_public_function_when_it_is_imported():
    assert not {module.name for module in pkgutil.iter_modules(swarmtag.__path__)} & set(
        swarmtag.__all__
    )
