import inspect
import json
import multiprocessing
import re
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch
from click.testing import CliRunner
from msgspec.structs import replace
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import swarmtag
from swarmtag.cli import main
from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, RunError, SwarmtagWarning
from swarmtag_core.plugins import plugin_name
from swarmtag_core.storage.folders import locked
from swarmtag_core.storage.versioned import DamagedError
from swarmtag_models.experiments.league import plan_league
from swarmtag_models.experiments.study.design import load_study, plan_trials
from swarmtag_models.learning.optimiser import SharedAdam
from swarmtag_models.learning.peers import PeerLost, Peers
from swarmtag_models.learning.ppo import Ippo
from swarmtag_models.policies import SHIPPED, load_policy
from swarmtag_models.recipe import default_recipe, load_recipe
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.folder import RunRecord, export_run, first_checkpoint
from swarmtag_models.training.loop import train
from swarmtag_models.training.metrics import read_metrics
from swarmtag_models.training.run import Run
from swarmtag_sim.referee import TERMS

OWN_CODE = """
import msgspec
import numpy as np
import torch
from swarmtag_models.actor import Actor
from swarmtag_models.learning.learner import Decision, Learner

def constant(rollout, setup, progress):
    size = setup.scenario.team(setup.team).size
    return np.full((*rollout.ended.shape, size), setup.recipe.options["pay"])

class Narrow(Actor):
    def __init__(self, senses, network):
        super().__init__(senses, network)
        self.body = torch.nn.Linear(self.features.size, network.layers[-1])

class Still(torch.nn.Module):
    def forward(self, own, contacts, mask, rules):
        return own[:, :4] * 0 + torch.tensor([0, 0, 0, 1.0])

class Tally(Learner):
    rows = 0

    def act(self, observation, memory):
        commands = Still()(*map(torch.from_numpy, observation)).numpy()
        return Decision(commands, commands, memory, {})

    def learn(self, rollout, experience, progress):
        self.rows += len(experience.observation.own)
        return {"rows": self.rows}

    def policy(self):
        return Still()

    def state_dict(self):
        return {"rows": self.rows}

    def load_state_dict(self, state):
        self.rows = state["rows"]
"""


def train_for(updates, run, folder, **options):
    lines = []
    options = {"workers": 1, "report": lines.append} | options
    assert not train(run, folder, should_stop=lambda: len(lines) == updates, **options)
    return Checkpoint.load(folder)


def weights(checkpoint, team="red"):
    return torch.cat([tensor.flatten() for tensor in checkpoint.learners[team]["actor"].values()])


def test_a_run_survives_a_kill_and_a_sigterm_and_then_flies(cli, wait_for, tmp_path):
    folder = tmp_path / "run"
    (tmp_path / "small.toml").write_text("vehicles = 12\nhorizon = 10\ncheckpoint_seconds = 0")
    options = ("--out", "run", "--blue", "chaser", "--teams", "1v2", "--recipe", "small.toml")
    process = cli.start("train", *options, "--workers", 2, "--set", "warm_up=0")
    wait_for(lambda: len(read_metrics(folder)) >= 3)
    process.kill()
    process.communicate()  # returns once the other worker has let go of the pipes too

    killed_at = len(read_metrics(folder))
    process = cli.start("train", "--out", "run", "--resume", "--workers", 1)
    wait_for(lambda: len(read_metrics(folder)) > killed_at + 1)
    process.terminate()
    assert "--resume" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM
    samples = Checkpoint.load(folder).counts.samples
    assert samples == read_metrics(folder)[-1]["samples"]

    arguments = ["train", "--out", str(folder), "--resume", "--samples", str(samples + 1)]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    lines = read_metrics(folder)
    assert [line["updates"] for line in lines] == list(range(1, len(lines) + 1))
    assert {line["physics"] for line in lines} == {"jsbsim"}
    events = EventAccumulator(str(folder / "tensorboard")).Reload()
    assert events.Scalars("red/kl")[-1].step == lines[-1]["samples"]
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert "torch" in json.loads((folder / "run.json").read_text())["versions"]
    assert [path.name for path in folder.glob("*.onnx")] == ["red.onnx"]
    assert "--set horizon=10" in load_policy(folder / "red.onnx").card.provenance["command"]


def test_ctrl_c_in_python_checkpoints_first(tmp_path):
    def pay(rollout, setup, progress):
        signal.raise_signal(signal.SIGINT)
        return rollout.terms[:, :, :1, 0]

    settings = {"vehicles": 4, "horizon": 5, "reward.function": pay}
    with pytest.raises(KeyboardInterrupt):
        swarmtag.train(out=tmp_path, blue="hover", teams="1v1", set=settings)
    assert Checkpoint.load(tmp_path).counts.updates == len(read_metrics(tmp_path)) == 1


def test_one_seed_gives_one_result(small_run, tmp_path):
    first, again, other = (
        weights(train_for(3, small_run(seed=seed), tmp_path / str(place)))
        for place, seed in enumerate((1, 1, 2))
    )
    assert torch.equal(first, again)
    assert not torch.equal(first, other)


def test_resuming_between_matches_loses_nothing(small_run, tmp_path, worker_for):
    run = small_run()
    saved = train_for(2, run, tmp_path)
    with (tmp_path / "metrics.jsonl").open("a") as file:
        file.write('{"format": 1, "updates": 3}\n{"upda')  # as a kill leaves it
    resumed = train_for(1, run, tmp_path, resume=True)
    assert [line["updates"] for line in read_metrics(tmp_path)] == [1, 2, 3]

    unbroken = worker_for(run)
    unbroken.advance(), unbroken.advance()
    assert torch.equal(weights(unbroken.checkpoint()), weights(saved))
    unbroken._collectors.clear()
    unbroken.advance()
    assert torch.equal(weights(unbroken.checkpoint()), weights(resumed))


def test_workers_take_the_step_of_one_with_all_their_samples():
    def fit(inputs, peers):
        weight = torch.nn.Parameter(torch.ones(3))
        optimiser = SharedAdam([[weight]], peers)
        for _ in range(5):
            optimiser.step((inputs @ weight - 1).square().sum(), 0.1, 100.0)
        return weight.detach()

    inputs, pipes = torch.randn(9, 3), [multiprocessing.Pipe() for _ in range(2)]
    peers = [Peers(0, 3, [ours for ours, _ in pipes])]
    peers += [Peers(rank, 3, [theirs]) for rank, (_, theirs) in enumerate(pipes, 1)]
    with ThreadPoolExecutor(3) as threads:
        first, *others = threads.map(fit, inputs.split(3), peers)
    assert all(torch.equal(first, other) for other in others)
    assert torch.allclose(first, fit(inputs, Peers()), atol=1e-5)
    pipes[0][1].close()
    with pytest.raises(PeerLost):
        fit(inputs, peers[0])


def test_the_warm_up_gives_way_to_jsbsim(small_run, worker_for):
    worker, lines = worker_for(small_run("samples=400", physics=None)), []
    while not worker.finished:
        lines.append(worker.advance())
    stages = [(line["physics"], line["repeat"]) for line in lines]
    warm = 1 + sum(line["samples"] < 400 * worker.run.recipe.warm_up for line in lines)
    assert stages == [("equations", 5)] * warm + [("jsbsim", 1)] * (len(lines) - warm)
    assert stages[-1][0] == "jsbsim"


def test_a_longer_run_does_not_return_to_the_warm_up(small_run, tmp_path):
    train_for(3, small_run("samples=4000", "warm_up=0.01"), tmp_path)
    train_for(1, small_run("samples=400000", "warm_up=0.01"), tmp_path, resume=True)
    assert [line["repeat"] for line in read_metrics(tmp_path)] == [5, 1, 1, 1]


def test_resuming_judges_an_opponent_by_its_content(small_run, tmp_path):
    shutil.copy(SHIPPED["chaser"], opponent := tmp_path / "opponent.onnx")
    train_for(1, small_run(red="MAPPO", blue=str(opponent)), folder := tmp_path / "run")
    respelt = small_run(red="mappo", blue=f"{tmp_path}/run/../opponent.onnx")
    train_for(1, respelt, folder, resume=True)
    shutil.copy(SHIPPED["hover"], opponent)
    with pytest.raises(InputError, match="met another"):
        train(respelt, folder, resume=True)


@pytest.mark.parametrize("edited", ["paying.py", "pay/rate.py"])
def test_resuming_refuses_edited_code(small_run, tmp_path, monkeypatch, edited):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "pay").mkdir()
    (tmp_path / "pay/rate.py").write_text("RATE = 1\n")
    (tmp_path / "paying.py").write_text(
        "from pay import rate\ndef f(rollout, *_): return rollout.terms[:, :, :2, 0] * rate.RATE\n"
    )

    def as_a_new_process():
        for name in ("paying", "pay", "pay.rate"):
            sys.modules.pop(name, None)

    as_a_new_process()
    run, folder = small_run("reward.function=paying:f", blue="hover"), tmp_path / "run"
    train_for(1, run, folder)
    with (tmp_path / edited).open("a") as file:
        file.write("RATE = 2\n")
    with pytest.raises(InputError, match=f"{edited} was edited after it was imported"):
        train(run, tmp_path / "other")
    as_a_new_process()
    with pytest.raises(InputError, match=f"{edited} was edited after the run"):
        train(run, folder, resume=True)

    record = json.loads((folder / "run.json").read_text()) | {"format": 1}
    assert set(record.pop("code")) == {"paying.py", "pay/rate.py"}
    (folder / "run.json").write_text(json.dumps(record))
    assert train_for(1, run, folder, resume=True).counts.updates == 2


def test_an_opponent_is_read_once(small_run, tmp_path, monkeypatch):
    shutil.copy(SHIPPED["chaser"], opponent := tmp_path / "opponent.onnx")
    run, save = small_run(blue=str(opponent)), Checkpoint.save
    expected = train_for(1, run, tmp_path / "a")

    def replace_and_save(checkpoint, folder):
        shutil.copy(SHIPPED["hover"], opponent)
        save(checkpoint, folder)

    monkeypatch.setattr(Checkpoint, "save", replace_and_save)
    assert torch.equal(weights(train_for(1, run, tmp_path / "b")), weights(expected))
    assert RunRecord.load(tmp_path / "b").opponents == (load_policy("chaser").sha256,)


def test_scheduled_faults_act_in_training(small_run, skirmish, worker_for):
    scenario = skirmish.changed(faults={"kill": [{"team": "blue", "vehicles": [3]}]})
    worker = worker_for(
        small_run("sizes=[[1,1]]", "vehicles=100", scenario=scenario, blue="chaser")
    )
    rollout, _, _ = worker._make_collector("equations").collect(10, 1, 0)
    dead, alive = np.abs(rollout.states[:, :, 2:4, col.PITCH]).max(axis=(0, 1))
    assert dead < 0.01 < 0.1 < alive


def test_a_recipe_as_windows_saves_it_is_the_same(tmp_path):
    text = "samples = 2e6\r\n[network]\r\nhead = 'Rates'\r\n[reward]\r\ntag = 2\r\n"
    (path := tmp_path / "ma recette é.toml").write_bytes(text.encode("utf-8-sig"))
    clean = ("samples=2000000", "network.head=rates", "reward.tag=2.0")
    assert load_recipe(path) == load_recipe(None, clean) != load_recipe()


def test_export_replaces_no_file_but_a_model(tmp_path):
    result = CliRunner().invoke(main, ["export", str(tmp_path), "--out", "checkpoint.pt"])
    assert (result.exit_code, "must end in .onnx" in result.stderr) == (2, True)


def test_episodes_draw_from_the_pool_and_the_sizes(small_run, worker_for):
    worker = worker_for(small_run("vehicles=200", "pool=['chaser']", "sizes=[[1,2]]", blue="hover"))
    rollout, _, _ = worker._make_collector("equations").collect(1, 1, 0)
    assert {tuple(row) for row in rollout.in_play[0]} == {(1, 1, 1, 1, 1), (1, 0, 1, 1, 0)}
    assert set(rollout.actions[0, :, 2, 2] != 0) == {False, True}  # only a chaser turns


def test_init_takes_the_actor_into_another_algorithm_and_team(small_run, tmp_path):
    trained = train_for(1, small_run(blue="hover"), tmp_path)
    start = first_checkpoint(small_run(red="ippo", seed=3, init=str(tmp_path)))
    assert torch.equal(weights(start, "red"), weights(trained))
    assert torch.equal(weights(start, "blue"), weights(trained))
    assert start.counts.samples == 0
    with pytest.raises(InputError, match="does not fit"):
        first_checkpoint(small_run("network.layers=[8]", init=str(tmp_path)))


def test_init_refuses_weights_that_mean_something_else(small_run, skirmish, tmp_path):
    train_for(1, small_run(), folder := tmp_path / "run")
    path, bare = folder / "checkpoint.pt", tmp_path / "bare.pt"
    shutil.copy(path, bare)
    table = torch.load(path)
    torch.save({"format": 1, "counts": table["counts"], "learners": table["learners"]}, path)
    swapped = skirmish.changed(red={"senses": {"opponents": 3, "mates": 4}})
    for init in map(str, (bare, folder, path)):
        with pytest.raises(InputError, match="head = tilt, not rates"):
            first_checkpoint(small_run("network.head=rates", init=init))
        with pytest.raises(InputError, match="opponents = 4, not 3"):
            first_checkpoint(small_run(scenario=swapped, init=init))
    warnings = []
    first_checkpoint(small_run(init=str(path.replace(bare))), warnings.append)
    assert "cannot be checked" in warnings[0]


def test_best_responses_start_from_weights_of_their_own(small_run):
    starts = [weights(first_checkpoint(small_run(seed=1)), team) for team in ("red", "blue")]
    for team, rival in (("red", "blue"), ("blue", "red")):
        run = small_run(seed=1 + 2**32, **{rival: "hover"})
        starts.append(weights(first_checkpoint(run), team))
    assert len(torch.stack(starts).unique(dim=0)) == 4


def test_a_damaged_checkpoint_never_gives_other_weights(small_run):
    content = first_checkpoint(small_run(blue="hover")).to_bytes()
    whole = Checkpoint.from_bytes(content, "it").to_bytes()
    for start in range(0, len(content), 4096):
        zeroed = content[:start] + bytes(4096) + content[start + 4096 :]
        with pytest.raises(DamagedError):
            Checkpoint.from_bytes(zeroed, "it")
    rng, refused = np.random.default_rng(0), 0
    for place in (*rng.integers(len(content), size=50), *rng.integers(-1500, 0, size=150)):
        flipped = bytearray(content)
        flipped[place] ^= 1 << rng.integers(8)
        try:
            assert Checkpoint.from_bytes(bytes(flipped), "it").to_bytes() == whole
        except InputError:
            refused += 1
    assert refused > 100


def test_damaged_metrics_are_named_and_the_rest_is_read(small_run, tmp_path):
    train_for(3, small_run(), tmp_path)
    content = (path := tmp_path / "metrics.jsonl").read_bytes()
    for damaged, left in (
        (content[:-50] + bytes(50), [1, 2]),
        (content.replace(b'"updates": 2', b'"updates": 3'), [1, 3]),
    ):
        path.write_bytes(damaged)
        with pytest.warns(SwarmtagWarning, match="is damaged"):
            assert [line["updates"] for line in read_metrics(tmp_path)] == left
    train_for(1, small_run(), tmp_path, resume=True)
    assert path.read_bytes().startswith(damaged)


@pytest.mark.parametrize("name", ["metrics.jsonl", "tensorboard"])
def test_a_failed_write_loses_no_update(small_run, tmp_path, name):
    path, aside = tmp_path / name, tmp_path / "aside"

    def block(line):
        path.rename(aside)
        path.symlink_to(tmp_path / "no/where")

    with pytest.raises(InputError, match=name):
        train(small_run(), tmp_path, 1, report=block)
    path.unlink()
    aside.rename(path)
    assert train_for(1, small_run(), tmp_path, resume=True).counts.updates == 3
    assert [line["updates"] for line in read_metrics(tmp_path)] == [1, 2, 3]


def test_a_model_too_large_to_load_is_refused_at_the_start(small_run, tmp_path):
    class Large(Ippo):
        def policy(self):
            return torch.nn.Linear(4000, 4000, device="meta")

    with pytest.raises(InputError, match="cannot be loaded"):
        train(small_run(red=plugin_name(Large)), tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("method", "spoil", "error", "message"),
    [
        ("act", tuple, InputError, "Spoilt.act must return Decision"),
        ("act", lambda d: d._replace(commands=d.commands[:, :1]), InputError, r"not \(12, 1\)"),
        ("act", lambda d: d._replace(actions=torch.ones(12, 4)), InputError, "not a Tensor"),
        ("act", lambda d: d._replace(memory=d.actions), InputError, "memory of Spoilt.act"),
        ("act", lambda d: d._replace(notes={"n": 1}), InputError, "note 'n'"),
        ("follow", lambda commands: commands * np.nan, RunError, "Spoilt.follow became nan"),
        ("learn", lambda _: None, InputError, "Spoilt.learn must return a dict"),
    ],
)
def test_a_learners_mistakes_are_named(small_run, worker_for, method, spoil, error, message):
    kind = type("Spoilt", (Ippo,), {method: lambda *given: spoil(getattr(Ippo, method)(*given))})
    with pytest.raises(error, match=message):
        worker_for(small_run(red=plugin_name(kind))).advance()


def test_a_nan_reward_is_named(small_run, worker_for):
    def pay(rollout, setup, progress):
        return rollout.terms[:, :, :2, 0] * np.nan

    with pytest.raises(RunError, match=r"rewards of \S+_pay,.* became nan"):
        worker_for(small_run(f"reward.function={plugin_name(pay)}")).advance()


def test_the_docs_give_each_field_with_its_shape(small_run, worker_for):
    text = (Path(__file__).parents[2] / "docs/extending.md").read_text()
    rows = dict(re.findall(r"^\| `(\w+\.\w+)` \|(.*?)\|", text, re.MULTILINE))
    worker = worker_for(small_run("network.memory=5"))
    rollout, experiences, _ = worker._make_collector("equations").collect(8, 1, 0)
    experience, learner = experiences["blue"], worker.learners["blue"]
    given = {
        "setup": learner.setup,
        "observation": experience.observation,
        "Decision": learner.act(experience.observation, experience.memory),
        "rollout": rollout,
        "experience": experience,
    }
    fields = {
        f"{name}.{field}": getattr(value, field)
        for name, value in given.items()
        for field in set(dir(value)) - set(dir(tuple))
        if field[0] != "_" and not inspect.ismethod(getattr(value, field))
    }
    assert rows.keys() == fields.keys()
    sizes = {"steps": 8, "frames": 9, "arenas": 6, "vehicles": 5, "team": 3, "slots": 7}
    sizes |= {"markers": 0, "terms": 6}
    sizes |= {"rows": experience.playing.sum(), "memory_size": 5}
    for name, value in fields.items():
        if isinstance(value, np.ndarray):
            shape = [int(sizes.get(axis, axis)) for axis in re.findall(r"\w+", rows[name])]
            assert list(value.shape) == shape, name
    assert f"`{'`, `'.join(TERMS)}`" in text


SCRIPT = """
import threading
import torch, swarmtag
from swarmtag_models.learning.ppo import Mappo

class Mine(Mappo):
    def learn(self, *given):
        return super().learn(*given) | {"workers": self.setup.peers.total(torch.ones(1).numpy())[0]}

def pay(rollout, setup, progress):
    return rollout.terms[:, :, :1, 0] * 0 + 3

def work():
    torch.set_num_threads(3)
    state, settings = torch.get_rng_state(), {"vehicles": 8, "reward.function": pay}
    run = swarmtag.train(out="run", red=Mine, blue="hover", teams="1v1", samples=40, workers=2,
                         physics="equations", set=settings)
    print(run.table()[0]["red/workers"], run.table()[0]["red/reward"], run.policy("red"))
    print(torch.get_num_threads(), torch.equal(state, torch.get_rng_state()))

print("once")
(thread := threading.Thread(target=work)).start()
thread.join()
"""


def test_a_plain_script_trains_its_own_class_on_two_workers_from_a_thread(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.split() == ["once", "2.0", "3.0", "run/red.onnx", "3", "True"]


@pytest.mark.parametrize(
    ("text", "ours"),
    [
        ("lr = 1", "recipe.update.learning_rate"),
        ("recipe.update.n_steps = 1", "recipe.horizon"),
        ("recipe.ppo.gamma = 1", "recipe.update.discount"),
        ("recipe.update.layers = [8]", "recipe.network.layers"),
        ("recipe.teams = '1v1'", "teams"),
        ("arms.a.recipe.GAE_lambda = 1", "arms.a.recipe.update.trace"),
        ("best_response.ent_coef = 1", "best_response.recipe.update.entropy"),
        ("sweep.clip_range = [1]", "recipe.update.clip"),
        ("[[rounds]]\nkind = 'main'\ntotal_timesteps = 1", "rounds[0].recipe.samples"),
    ],
)
def test_another_name_or_table_leads_to_ours(tmp_path, text, ours):
    (path := tmp_path / "file.toml").write_text(text)
    with pytest.raises(InputError, match=re.escape(f"Did you mean '{ours}'")):
        if "rounds" in text:
            plan_league(str(path), tmp_path)
        plan_trials(load_study(str(path)), str(path), tmp_path)


def test_a_users_own_learner_network_and_reward(small_run, tmp_path, monkeypatch):
    (tmp_path / "own_code.py").write_text(OWN_CODE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    settings = ("reward.function=own_code:constant", "network.actor=own_code:Narrow")
    run, folder = small_run(*settings, "options.pay=0.25", red="own_code:Tally"), tmp_path / "run"
    with pytest.raises(InputError, match="--workers 1"):
        train(run, folder, workers=2)
    train_for(1, run, folder, workers=None)
    checkpoint = train_for(1, run, folder, resume=True)
    first, second = read_metrics(folder)
    assert second["red/rows"] == checkpoint.learners["red"]["rows"] > first["red/rows"]
    assert second["blue/reward"] == 0.25
    assert "body.weight" in checkpoint.learners["blue"]["actor"]
    assert export_run(folder, "red", tmp_path / "own.onnx").card.examples[0].command == [0, 0, 0, 1]


def test_a_run_is_never_overwritten(small_run, tmp_path):
    run = small_run()
    train_for(1, run, tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.glob("*.*")}
    with pytest.raises(InputError, match="never overwritten"):
        train(run, tmp_path)
    with pytest.raises(InputError, match="seed = 0, not 1"):
        train(replace(run, seed=1), tmp_path, resume=True)
    with locked(tmp_path), pytest.raises(InputError, match="Another run"):
        train(run, tmp_path, resume=True)
    with pytest.raises(InputError, match="--team red or --team blue"):
        export_run(tmp_path, None, tmp_path / "either.onnx")
    (checkpoint := tmp_path / "checkpoint.pt").unlink()
    del before[checkpoint]
    with pytest.raises(InputError, match="lost its checkpoint"):
        train(run, tmp_path, resume=True)
    assert {path: path.read_bytes() for path in tmp_path.glob("*.*")} == before


def test_a_run_that_diverges_stops(small_run, worker_for):
    worker = worker_for(small_run())
    worker.learners["red"].critic.output.bias.data[0] = torch.nan
    with pytest.raises(RunError, match="became nan"):
        worker.advance()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--red mapo", "Did you mean 'mappo'"),
        ("--red chaser --blue hover", "Neither team learns"),
        ("--red nowhere:Learner", "No module named 'nowhere'"),
        ("--red json:loads", "must be a subclass"),
        ("--set reward.tags=1", "Did you mean 'tag'"),
        ("--set lr=1", "Did you mean 'update.learning_rate'"),
        ("--set reward.function=json:load_", "Did you mean 'load'"),
        ("--set reward.function=json:loads", "must take (rollout, setup, progress)"),
        ("--red swarmtag_models.learning.learner:Learner", "must define act, learn"),
        ("--set update.discount=2", "at most 1"),
        ("--set sizes=[[9,9]]", "Raise --teams"),
        ("--set pool=['hover']", "every team learns"),
        ("--samples lots", "samples"),
        ("--device cuda:99", "--device cpu"),
        ("--init nowhere", "No such file"),
        (f"--init {__file__}", "is no checkpoint"),
    ],
)
def test_bad_input_is_explained_before_anything_is_written(options, message, tmp_path):
    result = CliRunner().invoke(main, ["train", "--out", str(tmp_path / "run"), *options.split()])
    assert result.exit_code == 2
    assert message in result.stderr
    assert not (tmp_path / "run").exists()


def test_a_run_takes_the_defaults_of_its_files_or_its_first_checkpoints_format(
    tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    Path("old.toml").write_text("horizon = 5")
    Path("new.toml").write_text("format = 2")
    runs = []
    monkeypatch.setattr("swarmtag_models.training.loop.train", lambda run, *_: runs.append(run))
    for options in ({"recipe": "old.toml"}, {"set": ["format=1"]}, {"recipe": "new.toml"}, {}):
        swarmtag.train(out="run", **options)
        first_checkpoint(runs[-1]).save(tmp_path)
        swarmtag.train(out="run", init="checkpoint.pt")
        first_checkpoint(runs[-1])  # the networks fit
    assert [run.recipe.format for run in runs] == [1, 1, 1, 1, 2, 2, 2, 2]


def test_the_first_formats_defaults_are_kept_and_named_in_a_card(paper):
    first, second = (default_recipe(paper, format) for format in (1, 2))
    assert first == load_recipe()
    assert second.update.muon_rate
    assert b"muon" not in msgspec.json.encode(first)
    assert Run(paper, first).command().endswith("--blue mappo --set format=1")
    assert Run(paper, second).command().endswith("--blue mappo")
