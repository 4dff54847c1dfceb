"""Plays many episodes between two model files."""

import json
import time
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarmtag_core.game.results import Score, summarise, versions
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_core.storage.files import write_whole
from swarmtag_core.storage.spreadsheet import write_csv
from swarmtag_models.compute.jobs import run_jobs
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.policies import load_policy
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.physics import Physics

FORMAT = 1
# Vehicles that fly at once. JSBSim slows down once its instances outgrow the cache.
BATCH_VEHICLES = {"jsbsim": 120, "equations": 2400}
JOB_ROUNDS = 4  # episodes that each arena of a job plays


class Evaluation(NamedTuple):
    summary: dict[str, Any]
    scores: list[Score]  # by episode

    def save(self, folder: Path) -> None:
        rows = [{"episode": k, **score.row()} for k, score in enumerate(self.scores)]
        write_csv(folder / "episodes.csv", rows)
        write_whole(folder / "summary.json", json.dumps(self.summary, indent=2).encode())


def evaluate(
    scenario: Scenario,
    red: str | Path,
    blue: str | Path,
    episodes: int,
    seed: int = 0,
    physics: Physics = "jsbsim",
    workers: int | None = 1,
    progress: Callable[[int], None] = lambda finished: None,
    ray: str | None = None,
) -> Evaluation:
    """Episode k starts from `start_states(scenario, seed, k)`, whatever the number of workers."""
    sources: dict[TeamName, str | Path] = {"red": red, "blue": blue}
    policies = {team: load_policy(source) for team, source in sources.items()}
    for team, policy in policies.items():
        policy.check_fit(scenario, team)
    arenas = max(BATCH_VEHICLES[physics] // scenario.size, 1)
    size = arenas * JOB_ROUNDS
    jobs = [range(first, min(first + size, episodes)) for first in range(0, episodes, size)]
    job = partial(_play, scenario, sources, physics, seed, arenas)

    started = time.perf_counter()
    played: dict[int, Score] = {}
    for numbers, finished in run_jobs(job, jobs, workers, ray):
        played.update(zip(numbers, finished, strict=True))
        progress(len(played))
    scores = [played[episode] for episode in range(episodes)]
    summary = {"format": FORMAT, **summarise(scores)}
    for team, policy in policies.items():
        summary[team] |= {"policy": policy.name, "policy_sha256": policy.sha256}
    summary |= {
        "wall_seconds": round(time.perf_counter() - started, 3),
        "seed": seed,
        "physics": physics,
        "scenario_sha256": scenario.digest(),
        "versions": versions("jsbsim", "numba", "numpy", "onnxruntime"),
    }
    return Evaluation(summary, scores)


def _play(
    scenario: Scenario,
    sources: Mapping[TeamName, str | Path],
    physics: Physics,
    seed: int,
    count: int,
    episodes: range,
) -> list[Score]:
    policies = {team: load_policy(source) for team, source in sources.items()}
    return play_episodes(scenario, policies, physics, seed, count, episodes)


def play_episodes(
    scenario: Scenario,
    policies: Mapping[TeamName, Policy],
    physics: Physics,
    seed: int,
    count: int,
    episodes: range,
) -> list[Score]:
    """In this process, in `count` arenas at a time."""
    arenas = Arenas(scenario, min(count, len(episodes)), physics, seed)
    frozen_teams = {team: TeamPolicy([policies[team]], arenas, team) for team in TEAMS}
    waiting, playing, scores = iter(episodes), dict[int, int](), dict[int, Score]()
    while True:
        for arena in np.flatnonzero(arenas.referee.over).tolist():
            if arena in playing:
                scores[playing.pop(arena)] = arenas.referee.score(arena)
            if (episode := next(waiting, None)) is not None:
                arenas.reset([arena], [episode])
                playing[arena] = episode
        if not playing:
            return [scores[episode] for episode in episodes]
        arenas.step({team: frozen.commands() for team, frozen in frozen_teams.items()})
