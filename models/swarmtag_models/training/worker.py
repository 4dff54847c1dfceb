"""One worker's part of the loop. Every worker plays its own arenas and joins in every update."""

import math
import pickle
import time
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np
import torch

from swarmtag_core.errors import InputError
from swarmtag_core.game.results import Score
from swarmtag_core.plugins import GIVEN
from swarmtag_core.policy.model import Policy
from swarmtag_models.compute.torch_state import mixed_seed, seeded, without_denormals
from swarmtag_models.learning.checks import checked_metrics
from swarmtag_models.learning.peers import Peers
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.collector import Collector
from swarmtag_models.training.inputs import Inputs
from swarmtag_models.training.run import Run
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.physics import Physics
from swarmtag_sim.tasks import declare


class Worker:
    def __init__(
        self, run: Run, start: Checkpoint, device: str, peers: Peers, inputs: Inputs | None = None
    ) -> None:
        self.run, self.peers, self._device = run, peers, torch.device(device)
        self.counts, self._line = msgspec.structs.replace(start.counts), start.line
        self.learners = run.make_learners(self._device, peers)
        for team, learner in self.learners.items():
            learner.load_state_dict(start.learners[team])
        models = (inputs or Inputs.read(run)).opponents
        policies = {source: Policy(model, source) for source, model in models.items()}
        self.pools = {t: [policies[name] for name in pool] for t, pool in run.pools().items()}
        self._collectors: dict[Physics, Collector] = {}
        self._figures = declare(run.scenario).reported

    @property
    def finished(self) -> bool:
        return self.counts.samples >= self.run.recipe.samples

    def checkpoint(self) -> Checkpoint:
        states = {team: learner.state_dict() for team, learner in self.learners.items()}
        return Checkpoint(
            self.counts, states, self.run.layouts(), self._line, self.run.recipe.format
        )

    def advance(self) -> dict[str, Any]:
        """One rollout and one update. Returns its line of metrics, over all workers."""
        with seeded(mixed_seed(self.run.seed, self.counts.updates, self.peers.rank), self._device):
            self._line = self._advance()
        return self._line

    def _advance(self) -> dict[str, Any]:
        run, counts = self.run, self.counts
        started, cpu_started = time.perf_counter(), time.process_time()
        progress = counts.progress = max(counts.progress, counts.samples / run.recipe.samples)
        physics, repeat = run.stage_at(progress)
        if physics not in self._collectors:
            self._collectors = {physics: self._make_collector(physics)}
        steps = math.ceil(run.recipe.horizon / repeat)
        rollout, experiences, scores = self._collectors[physics].collect(steps, repeat, progress)

        metrics = self._score_metrics(scores)
        for team, experience in experiences.items():
            learner, flown = self.learners[team], experience.playing[:-1]
            samples, reward = self._total(flown.sum(), experience.rewards[flown].sum())
            counts.samples += int(samples)
            with without_denormals():
                figures = learner.learn(rollout, experience, progress)
            figures = {"samples": samples, "reward": reward / samples} | checked_metrics(
                figures, learner
            )
            metrics |= {f"{team}/{name}": value for name, value in figures.items()}

        episodes, cpu_seconds = self._total(len(scores), time.process_time() - cpu_started)
        counts.updates += 1
        counts.episodes += int(episodes)
        counts.cpu_seconds += cpu_seconds
        counts.seconds += time.perf_counter() - started
        return {**msgspec.to_builtins(counts), "physics": physics, "repeat": repeat, **metrics}

    def _make_collector(self, physics: Physics) -> Collector:
        run, peers = self.run, self.peers
        count = max(round(run.recipe.vehicles / run.scenario.size / peers.count), 1)
        arenas = Arenas(run.scenario, count, physics, run.seed, spread=True, coarse=True)
        # Numbers that no other worker, no resumed run and no `eval` uses.
        first_episode = (self.counts.updates + 1) << 48 | peers.rank << 32
        return Collector(arenas, self.learners, self.pools, run.lineups(), first_episode)

    def _score_metrics(self, scores: Sequence[Score]) -> dict[str, float]:
        """Means over the matches that ended, if any did."""
        sums = {"match_seconds": sum(score.seconds for score in scores)}
        for team in self.run.scenario.sides:
            rows = [score.figures(team) for score in scores]
            sums |= {f"{team}/{name}": sum(row[name] for row in rows) for name in self._figures}
        count, *totals = self._total(len(scores), *sums.values())
        return {name: total / count for name, total in zip(sums, totals, strict=True) if count}

    def _total(self, *values: float) -> list[float]:
        return self.peers.total(np.array(values, float)).tolist()


def follow(
    run: Run, inputs: Inputs, plugins: bytes, start: bytes, device: str, peers: Peers
) -> None:
    """The whole life of every worker but the first, wherever it runs."""
    GIVEN.update(pickle.loads(plugins))
    for file, digest in Inputs.read(run).code.items():
        if file not in GIVEN and inputs.code.get(file) != digest:
            raise InputError(f"{file} was edited while the run went on. Undo that, and resume it.")
    worker = Worker(run, Checkpoint.from_bytes(start, "the first worker"), device, peers, inputs)
    while not worker.finished:
        worker.advance()
