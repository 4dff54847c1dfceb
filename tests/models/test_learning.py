from pathlib import Path

import numpy as np
import pytest
import torch

from swarmtag_core import columns as col
from swarmtag_models.learning.batch import TOKEN_SIZE, Batch, Batches
from swarmtag_models.learning.critics import CounterfactualCritic, SampledCritic
from swarmtag_models.learning.optimiser import SharedAdam
from swarmtag_models.learning.peers import Peers
from swarmtag_models.learning.reward import weighted
from swarmtag_models.recipe import Network
from swarmtag_models.training.collector import Collector
from swarmtag_models.training.matchmaker import Matchmaker
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.referee import TERMS


def play(run, steps=70, repeat=1):
    learners = run.make_learners(torch.device("cpu"), Peers())
    for learner in learners.values():
        torch.nn.init.normal_(learner.critic.output.weight, std=1.0)
    arenas = Arenas(run.scenario, 6, "equations", 0)
    rollout, experiences, _ = Collector(arenas, learners, {}, run.lineups(), 0).collect(
        steps, repeat, 0
    )
    learner, experience = learners["blue"], experiences["blue"]
    return learner, rollout, experience, Batches(rollout, experience, learner.setup)


@pytest.mark.parametrize(("algorithm", "repeat"), [("cb-mappo", 1), ("mappo", 2), ("ippo", 1)])
def test_targets_match_a_plain_loop_over_real_matches(small_run, algorithm, repeat):
    learner, rollout, experience, batches = play(small_run(blue=algorithm), repeat=repeat)
    update = learner.setup.recipe.update
    gamma, trace = update.discount**repeat, update.trace**repeat
    places = list(map(tuple, np.argwhere(experience.playing)))
    with torch.no_grad():
        q, baselines = learner.critic(next(batches.in_order(1)))
    q = dict(zip(places, q.tolist(), strict=True))

    expected, endings = [], set()
    for first, arena, vehicle in (place for place in places if place[0] < 70):
        target = q[first, arena, vehicle]
        for t in range(first, 70):
            ended, removed = rollout.ended[t, arena], (t + 1, arena, vehicle) not in q
            later = 0 if ended or removed else gamma * q[t + 1, arena, vehicle]
            delta = experience.rewards[t, arena, vehicle] + later - q[t, arena, vehicle]
            target += (gamma * trace) ** (t - first) * delta
            if ended or removed:
                break
        expected.append(target)
        endings.add("ended" if ended else "removed" if removed else "cut")

    targets, advantages = learner.estimate(rollout, experience, batches)
    assert endings == {"ended", "removed", "cut"}
    assert targets == pytest.approx(expected, abs=1e-3)
    assert advantages == pytest.approx(targets - baselines.numpy()[: len(targets)], abs=1e-3)


@pytest.mark.parametrize("algorithm", ["cb-mappo", "cb-mappo-sampled"])
def test_the_baseline_is_blind_to_the_vehicles_own_action_alone(small_run, algorithm):
    learner, rollout, experience, batches = play(small_run(blue=algorithm), steps=1)
    torch.manual_seed(1)
    q, baseline = learner.critic(next(batches.in_order(1)))
    red_size = learner.setup.scenario.red.size
    rollout.actions[0, 0, red_size] = experience.notes["action"][0] = 0.9
    torch.manual_seed(1)
    other_q, other = learner.critic(next(Batches(rollout, experience, learner.setup).in_order(1)))
    assert other[0].item() == pytest.approx(baseline[0].item(), abs=1e-5)
    assert abs(other_q[0] - q[0]) > 1e-2
    assert abs(other[1] - baseline[1]) > 1e-4  # a team-mate's baseline does see it


@pytest.mark.parametrize(("algorithm", "shared"), [("mappo-shared", True), ("mappo", False)])
def test_only_the_papers_control_gives_a_whole_team_one_value(small_run, algorithm, shared):
    learner, _, _, batches = play(small_run(blue=algorithm), steps=1)
    values = learner.critic.value(next(batches.in_order(1))).view(-1, 3)  # a row for each frame
    assert bool(values.std(1).max() < 1e-6) == shared
    assert values[:, 0].std() > 1e-3


def test_vehicles_that_are_out_change_no_value(small_run):
    learner, rollout, experience, batches = play(small_run(blue="cb-mappo"))
    assert not rollout.in_play.all()
    rollout.states[~rollout.in_play] = rollout.actions[~rollout.in_play] = 7
    again = Batches(rollout, experience, learner.setup)
    first, second = (learner.estimate(rollout, experience, b)[0] for b in (batches, again))
    assert np.array_equal(first, second)


@pytest.mark.parametrize("kind", [CounterfactualCritic, SampledCritic])
def test_the_gradient_is_unbiased_on_a_small_game(small_run, kind):
    """Two vehicles act once and share the reward -(a_0 + a_1 - 1)^2 on their first axes.

    Its gradient in either mean is -2 (mean_0 + mean_1 - 1).
    """
    count, means, deviation = 60_000, torch.tensor([[0.3], [-0.2]]).expand(2, 4), 0.5
    actions = means + deviation * torch.randn(count, 2, 4)
    reward = -((actions[:, :, 0].sum(1) - 1) ** 2).repeat_interleave(2)
    rows = torch.arange(2 * count)
    batch = Batch(
        tokens=torch.cat([torch.zeros(count, 2, TOKEN_SIZE), actions], 2),
        shares=torch.tensor([[0.5, 0.5], [0, 0]]).expand(count, 2, 2),
        row=rows,
        frame=rows // 2,
        vehicle=rows % 2,
        features=torch.eye(2).repeat(count, 1),
        action=actions.flatten(0, 1),
        mean=means.repeat(count, 1),
        deviation=torch.full((2 * count, 4), deviation),
    )
    critic = kind(2, Network(critic_layers=(16,), summary=8))
    torch.nn.init.normal_(critic.output.weight, std=2.0)  # no critic, however wrong, may bias it
    if kind is CounterfactualCritic:
        critic.output.bias.data[1] = 40
    else:
        critic.body[0].weight.data[:, -4] = critic.output.weight.data[0].sign() / 4
    learner = small_run(f"update.noise={deviation}").make_learners(torch.device("cpu"), Peers())[
        "red"
    ]
    with torch.no_grad():
        q, baseline = critic(batch)

    def gradient(advantage):
        mean = batch.mean.clone().requires_grad_()
        learner.actor_loss(batch, mean, advantage)[0].backward()
        samples = -mean.grad[:, 0]
        return samples.mean().item(), 4 * samples.std().item() / len(samples) ** 0.5

    estimate, error = gradient(reward - baseline)
    assert error < 0.15
    assert estimate == pytest.approx(1.8, abs=error)
    assert gradient(reward - q)[0] != pytest.approx(1.8, abs=0.5)  # a baseline that peeks
    # The baseline is the expectation of Q over the vehicle's own action.
    assert (q - baseline).mean().item() == pytest.approx(0, abs=0.02 * (q - baseline).std().item())


def test_the_actors_loss_is_ppos(small_run):
    learner, _, _, batches = play(small_run("update.entropy=0.1"), steps=10)
    batch = next(batches.in_order(1))
    learner.log_deviation.data += 0.05
    mean = (batch.mean + 0.2 * torch.randn_like(batch.mean)).requires_grad_()
    advantage = torch.randn(len(mean))
    loss, (_, clipped) = learner.actor_loss(batch, mean, advantage)

    then = torch.distributions.Normal(batch.mean, batch.deviation)
    now = torch.distributions.Normal(mean, learner.log_deviation.exp())
    ratio = (now.log_prob(batch.action) - then.log_prob(batch.action)).sum(1).exp()
    # A step that has gone far enough in the advantage's direction earns no more.
    gain = torch.where(advantage > 0, ratio.clamp(max=1.2), ratio.clamp(min=0.8)) * advantage
    expected = -gain.sum() - 0.1 * now.entropy().sum()
    assert 0.2 * len(mean) < clipped == ((ratio - 1).abs() > 0.2).sum() < 0.8 * len(mean)
    inputs = mean, learner.log_deviation
    torch.testing.assert_close(
        torch.autograd.grad(loss, inputs), torch.autograd.grad(expected, inputs)
    )

    far = torch.full_like(mean, 2, requires_grad=True)
    learner.actor_loss(batch, far, advantage * 0)[0].backward()
    assert (far.grad > 0).all()


def test_acting_on_few_rows_and_updating_on_many_agree(small_run):
    learner, _, _, batches = play(small_run())
    batch = next(batches.in_order(1))
    assert len(batch.row) > 256
    assert torch.allclose(learner.actor.think(batch.features, None)[0], batch.mean, atol=1e-6)


def test_the_critic_sees_all_of_a_frozen_teams_command(small_run, worker_for):
    worker = worker_for(small_run(blue="hover"))
    rollout, experiences, _ = worker._make_collector("equations").collect(1, 1, 0)
    rollout.actions[0, 0, 2:] = [[0.2, -0.1, 0.1, 1.5], [0, 0, 0, 1.25], [0, 0, 0, 0.5]]
    batch = next(Batches(rollout, experiences["red"], worker.learners["red"].setup).in_order(1))
    seen = batch.tokens[0, :, TOKEN_SIZE:].numpy()
    assert seen[2:] == pytest.approx(np.array([[1, -1, 0.5, 1], [0, 0, 0, 0.5], [0, 0, 0, -1]]))
    assert seen[:2] == pytest.approx(rollout.actions[0, 0, :2].clip(-1, 1))


def test_absent_vehicles_dilute_neither_reward_nor_the_critics_summary(small_run):
    run = small_run("sizes=[[1,1]]", "reward.near_edge=0", "reward.team_share=0.5", "reward.win=1")
    learner, rollout, _, batches = play(run, steps=1)
    sizes = rollout.in_play[0, :, 2:].sum(1)
    assert set(sizes) == {1, 3}
    rollout.terms[:] = 0
    rollout.terms[..., TERMS.index("win")] = 1  # the referee gives it to the absent too
    rollout.terms[:, :, 2, TERMS.index("tag")] = 1
    assert weighted(rollout, learner.setup, 1)[0, :, 0] == pytest.approx(1.5 + 0.5 / sizes)
    assert next(batches.in_order(1)).shares[:6].sum(2).numpy() == pytest.approx(1)


def test_priority_follows_who_wins_when_both_teams_learn(small_run, worker_for, monkeypatch):
    calls = []
    monkeypatch.setattr(Matchmaker, "record", lambda _, *arguments: calls.append(arguments[2]))
    collector = worker_for(small_run("priority=1"))._make_collector("equations")
    winners = [score.winner for score in collector.collect(70, 1, 0)[2]]
    assert {"red", "blue"} <= set(winners)
    assert calls == [[winner == "red", winner == "blue"] for winner in winners]
    monkeypatch.undo()

    matchmaker = Matchmaker(4, [1], 1, None)
    for game in range(400):
        for lineup, won in enumerate(([1, 0], [0, 1], [0, 0], [game % 2, 1 - game % 2])):
            matchmaker.record(lineup, 0, won)
    assert matchmaker.chances()[:, 0] == pytest.approx([0, 0, 0, 1], abs=0.02)


def test_a_row_names_its_arena_and_vehicle(small_run):
    _, rollout, experience, _ = play(small_run("sizes=[[1,1]]"), steps=1)
    observation, frame = experience.observation, np.nonzero(experience.playing)[0]
    own, _, _, _ = observation
    truth = rollout.states[frame, observation.arena, 2 + observation.vehicle]
    assert np.array_equal(own[:, col.POSITION], truth[:, col.POSITION])


@pytest.mark.parametrize("memory", [0, 8])
def test_an_epoch_visits_each_decision_once_and_repeats_it(small_run, memory):
    run = small_run(f"network.memory={memory}", "sizes=[[1,1]]")
    learner, _, experience, batches = play(run)
    stored, seen = batches.tensor(experience.memory), []
    for batch, present in batches.shuffled(3, 8 if memory else 1):
        assert torch.allclose(learner.means(batch, present, stored), batch.mean, atol=1e-6)
        seen += batch.row.tolist()
    assert sorted(seen) == list(range(experience.playing[:-1].sum()))


@pytest.mark.parametrize(
    ("algorithm", "head"), [("cb-mappo", "tilt"), ("mappo", "rates"), ("ippo", "tilt")]
)
def test_it_learns_to_face_an_opponent(small_run, worker_for, skirmish, algorithm, head):
    duel = skirmish.changed(
        red={"size": 1}, blue={"size": 1}, start={"front": 60, "heading_jitter": 1.5}
    )
    settings = (
        "vehicles=128",
        "horizon=30",
        "warm_up=1",
        "reward.facing=0.1",
        "reward.near_edge=0",
    )
    run = small_run(
        *settings, "update.learning_rate=0.01", f"network.head={head}",
        scenario=duel, red=algorithm, blue="hover",
    )  # fmt: skip
    worker = worker_for(run)
    rewards = [worker.advance()["red/reward"] for _ in range(25)]
    assert np.mean(rewards[-5:]) > 1.2 * np.mean(rewards[:2])


@pytest.mark.parametrize("shape", [(8, 20), (20, 8)])
def test_muon_takes_a_step_of_one_size_along_each_singular_vector(shape):
    matrix, bias = torch.nn.Parameter(torch.zeros(shape)), torch.nn.Parameter(torch.zeros(3))
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    gradient = left * torch.logspace(0, -1.5, 8) @ right
    optimiser = SharedAdam([[matrix, bias]], Peers(), muon=[matrix, bias])
    optimiser.step((matrix * gradient).sum() + bias.sum(), 0.001, 100, muon_rate=0.1)
    step = left.T @ matrix.detach() @ right.T / -0.1
    assert ((step.diagonal() > 0.65) & (step.diagonal() < 1.25)).all()
    assert torch.allclose(step, step.diagonal().diag(), atol=1e-4)
    assert bias.tolist() == pytest.approx([-0.001] * 3, rel=1e-3)  # Adam's first step


@pytest.mark.parametrize(("memory", "decides"), [(0, [0, 3]), (4, [0, 1, 2, 3, 4])])
def test_a_frozen_team_keeps_its_commands_unless_it_has_a_memory(
    small_run, worker_for, monkeypatch, memory, decides
):
    opponent = (
        str(Path(__file__).parents[1] / "release/0.1.0/recurrent/red.onnx") if memory else "chaser"
    )
    worker = worker_for(small_run("frozen_repeat=3", "horizon=5", "vehicles=5", blue=opponent))
    given, step = [], Arenas.step
    monkeypatch.setattr(Arenas, "step", lambda self, c: given.append(c["blue"]) or step(self, c))
    worker.advance()
    assert [n for n in range(5) if not n or (given[n] != given[n - 1]).any()] == decides
