"""Markers, pillars and the radio, from training to a live match and its recording."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import swarmtag
from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.live.messages import unpack_array
from swarmtag_models.actor.features import Features
from swarmtag_models.actor.speaker import SPAN, MessageHead
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.export import export_policy
from swarmtag_models.learning.batch import Batches
from swarmtag_models.learning.messages import MessagePaths, find_sources
from swarmtag_models.policies import load_policy
from swarmtag_models.training.collector import Collector
from swarmtag_sim.arenas import Arenas

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def scenario():
    """The example, with every field of the senses in use, and a vehicle that loses ticks."""
    errors = {"position_noise": 2, "miss": 0.2, "delay": 0.2, "field_of_view": 5}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        patch.chdir(EXAMPLES)
        yield swarmtag.load_scenario("search.toml").changed(
            red={"size": 3},
            clock={"duration": 6},
            start={"low": 20, "high": 22},
            senses={"range": 200, "radio": {"loss": 0.3}} | errors,
            pillars=[{"north": 0, "east": 15, "radius": 4}],
            faults={
                "link": [{"vehicles": [3], "link": "simulator", "start": 2, "end": 2.2, "loss": 1}]
            },
        )
    sys.modules.pop("search", None)


@pytest.fixture(scope="module")
def trained(scenario, small_run, worker_for, tmp_path_factory):
    worker = worker_for(small_run("network.memory=4", scenario=scenario))
    learner = worker.learners["red"]
    before = [weight.clone() for weight in learner.actor.speaker.parameters()]
    worker.advance()
    path = tmp_path_factory.mktemp("senses") / "red.onnx"
    return learner, before, path, export_policy(learner.actor, path, scenario)


def test_an_update_changes_what_is_said(trained):
    learner, before, *_ = trained
    assert not any(map(torch.equal, before, learner.actor.speaker.parameters(), strict=True))


@pytest.mark.parametrize("repeat", [1, 5])
def test_each_message_heard_is_traced_to_its_sender(scenario, trained, repeat):
    learner, *_ = trained
    collector = Collector(Arenas(scenario, 4, "equations", 0), {"red": learner}, {}, [scenario], 0)
    rollout, experiences, _ = collector.collect(8, repeat, 0)
    experience = experiences["red"]
    heard, arena = experience.observation.extras["messages"], experience.observation.arena
    sources = find_sources(experience.notes["message"], heard)
    rows, slots = np.nonzero(heard[..., col.PRESENT])
    assert len(rows) > 40
    assert np.array_equal(sources >= 0, heard[..., col.PRESENT] > 0)
    assert np.array_equal(arena[sources[rows, slots]], arena[rows])
    batches = Batches(rollout, experience, learner.setup)
    (batch,) = batches.in_order(1)
    again = MessagePaths(learner.actor, experience, batches).features(batch)
    torch.testing.assert_close(again.detach(), batch.features, atol=1e-4, rtol=0)


def test_a_place_that_is_pointed_at_is_heard_in_the_listeners_frame(scenario):
    own, rules = torch.zeros(2, col.OWN_SIZE), torch.full((2, col.RULES_SIZE), 200.0)
    own[0, col.NORTH], own[0, col.YAW] = 50, np.pi / 2  # the sender faces east
    own[1, col.EAST], own[1, col.YAW] = 30, np.pi  # and the listener south
    message = MessageHead(4)(torch.tensor([[0.3, 0.1, 1, 0]] * 2), own, rules)[0]
    assert (message[:2] * SPAN * 200).tolist() == pytest.approx([40, 30], abs=1e-3)
    slots = torch.cat([message, torch.ones(1)]).expand(2, 1, 5)
    part = Features.of(scenario.red.senses).extras["messages"]
    _, _, _, _, line_ahead, line_right, *_ = part(own, own[:, :8] * 0, rules, slots)[1].tolist()
    assert line_ahead < -1 and line_right == pytest.approx(0, abs=1e-4)


def test_the_file_takes_each_input_and_is_proved_to_keep_rows_apart(scenario, trained, paper):
    *_, policy = trained
    assert policy.card.slots == {"markers": 1, "pillars": 1, "messages": 5}
    assert policy.check_fit(scenario, "red", batched=True) == []
    assert sum("here it senses 0" in warning for warning in policy.check_fit(paper, "red")) == 3
    assert "takes no pillars" in load_policy("hover").check_fit(scenario, "red")[0]
    with pytest.raises(InputError, match="messages of 4 numbers, but red's radio carries 8"):
        policy.check_fit(scenario.changed(senses={"radio": {"size": 8}}), "red")

    arenas = Arenas(scenario, 1, "equations", 0)
    arenas.reset([0], [0])
    team = TeamPolicy([policy], arenas, "red")
    for _ in range(4):
        arenas.step({"red": team.commands()})
    observation, memory = arenas.observe("red"), policy.blank_memory(3)
    said = policy.decide(observation, memory).messages
    for name in observation.extras:
        without = type(observation).from_inputs(
            {n: a for n, a in observation.inputs().items() if n != name}
        )
        assert not np.allclose(policy.decide(without, memory).messages, said, atol=1e-4), name


def decisions(folder):
    """By the time left and the vehicle."""
    return {
        (round(float(unpack_array(report.own, col.OWN_SIZE)[0, col.TIME_LEFT]), 1), vehicle): made
        for _, _, reports, _ in swarmtag.load(folder).steps()
        for vehicle, report in reports.items()
        if (made := report.decision)
    }


def test_a_live_match_repeats_and_senses_and_hears_what_eval_does(scenario, trained, tmp_path):
    *_, path, _ = trained
    folders = [tmp_path / name for name in ("live", "twin", "eval")]
    for folder in folders[:2]:
        swarmtag.match(scenario, red=path, seed=3, speed="max", headless=True, out=folder)
    swarmtag.evaluate(scenario, red=path, seed=3, episodes=1, record=1, out=folders[2])
    live, twin, evaluated = map(decisions, folders)
    assert [(d.messages, d.sent) for d in live.values()] == [
        (twin[k].messages, twin[k].sent) for k in live
    ]
    for folder, count in ((folders[0], 89), (folders[2], 90)):  # eval decides on an old tick too
        verification = swarmtag.replay(folder, verify=True)
        assert (verification.decisions, verification.mismatches) == (count, 0)

    for key, decision in live.items():
        for name in ("contacts", "markers", "pillars", "messages"):
            ours, theirs = (
                np.frombuffer(getattr(d, name), "<f4") for d in (decision, evaluated[key])
            )
            np.testing.assert_allclose(ours, theirs, atol=0.02 if name == "messages" else 0.3)
    heard = [row for d in live.values() for row in unpack_array(d.messages, 5) if row[col.PRESENT]]
    assert len(heard) > 80
    assert {row[:4].tobytes() for row in heard} <= {decision.sent for decision in live.values()}


def test_a_users_program_senses_and_uses_the_radio(scenario, tmp_path):
    short = scenario.changed(
        clock={"duration": 3},
        senses={"radio": {"loss": 0}, "field_of_view": 6.3},
        faults={"link": []},
    ).changed(pillars=[{"north": 0, "east": 190, "radius": 4}])
    options = {"red": "external", "teams": "2", "speed": "max", "headless": True, "out": tmp_path}
    with ThreadPoolExecutor(1) as pool:
        match, steps = pool.submit(swarmtag.match, short, **options), []
        with swarmtag.Client(tmp_path) as client:
            for step in client:
                with pytest.raises(InputError, match="4 finite numbers"):
                    client.send([0.5])
                client.send([step.system / 4, 0, 0, 7])
                steps += [step] * (step.role == "in play" and step.system == 1)
        match.result()
    assert [step.messages for step in steps] == [[]] * 2 + [[[0.5, 0, 0, 1]]] * 13
    assert (steps[0].markers[0].radius, steps[0].pillars[0].east) == (30, 190)


def test_outside_libraries_speak_through_the_end_of_an_action(scenario, tmp_path):
    env = swarmtag.vector_env(scenario, arenas=2, physics="equations", repeat=3)
    assert env.single_action_space.shape == (8,)
    observations, _ = env.reset(seed=0)
    heard = -len(Features.of(scenario.red.senses).extras["messages"].features.sum.matrix.T)
    assert not observations[:, heard:].any()
    observations, *_ = env.step(np.tile([0, 0, 0, 0, 0, 0, 1, -0.5], (6, 1)))
    assert observations[:, heard + 1].min() < -0.5
    policy = env.export(torch.nn.Linear(observations.shape[1], 8), tmp_path / "flat.onnx")
    assert (policy.message_size, policy.check_fit(scenario, "red", batched=True)) == (4, [])
