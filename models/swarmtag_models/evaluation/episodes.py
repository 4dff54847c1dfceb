"""Plays many episodes between two model files."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from swarmtag_core.game.declaration import Declaration
from swarmtag_core.game.results import Score, summarise, versions
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_core.storage.files import write_json
from swarmtag_core.storage.spreadsheet import write_csv
from swarmtag_models.compute.jobs import run_jobs
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.policies import load_policy
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.physics import Physics
from swarmtag_sim.tasks import declare

FORMAT = 2
# Vehicles that fly at once. JSBSim slows down once its instances outgrow the cache.
BATCH_VEHICLES = {"jsbsim": 120, "equations": 2400}
JOB_ROUNDS = 4  # episodes that each arena of a job plays

type Decide = Callable[[], Mapping[TeamName, np.ndarray]]  # the commands for the next step


class Episode(NamedTuple):
    score: Score
    failsafes: dict[TeamName, int]

    def row(self) -> dict[str, Any]:
        return {**self.score.row(), "failsafes": sum(self.failsafes.values())}


class Evaluation(NamedTuple):
    summary: dict[str, Any]
    episodes: list[Episode]

    @property
    def scores(self) -> list[Score]:
        return [episode.score for episode in self.episodes]

    def rows(self) -> list[dict[str, Any]]:
        return [{"episode": k, **episode.row()} for k, episode in enumerate(self.episodes)]

    def save(self, folder: Path) -> None:
        write_csv(folder / "episodes.csv", self.rows())
        write_json(folder / "summary.json", self.summary)


def evaluate(
    scenario: Scenario,
    red: str | Path | Policy,
    blue: str | Path | Policy,
    episodes: int,
    seed: int = 0,
    physics: Physics = "jsbsim",
    workers: int | None = 1,
    progress: Callable[[int], None] = lambda finished: None,
    ray: str | None = None,
) -> Evaluation:
    """Episode k depends on `seed` and k alone, whatever the number of workers."""
    loaded = (each if isinstance(each, Policy) else load_policy(each) for each in (red, blue))
    policies = dict(zip(TEAMS, loaded, strict=True))
    for team, policy in policies.items():
        policy.check_fit(scenario, team)
    size = _arena_count(scenario, physics) * JOB_ROUNDS
    jobs = [range(first, min(first + size, episodes)) for first in range(0, episodes, size)]
    job = partial(play_policies, scenario, policies, physics, seed)

    numbered, seconds = dict[int, Episode](), 0.0
    for numbers, (finished, took) in run_jobs(job, jobs, workers, ray):
        numbered.update(zip(numbers, finished, strict=True))
        seconds += took
        progress(len(numbered))
    played = [numbered[number] for number in range(episodes)]
    summary = {"format": FORMAT, **summarise_episodes(played, declare(scenario))}
    for team, policy in policies.items():
        name, digest = (policy.name, policy.sha256) if team in scenario.sides else ("", None)
        summary[team] |= {"policy": name, "policy_sha256": digest}
    summary["wall_seconds"] = round(seconds / episodes, 6)
    return Evaluation(summary | describe_conditions(scenario, physics, seed), played)


def summarise_episodes(episodes: Sequence[Episode], task: Declaration) -> dict[str, Any]:
    failsafes = sum(sum(episode.failsafes.values()) for episode in episodes)
    return summarise([episode.score for episode in episodes], task) | {"failsafes": failsafes}


def describe_conditions(scenario: Scenario, physics: Physics, seed: int) -> dict[str, Any]:
    return {
        "seed": seed,
        "physics": physics,
        "scenario_sha256": scenario.digest(),
        "versions": versions("jsbsim", "numba", "numpy", "onnxruntime"),
    }


def play_policies(
    scenario: Scenario,
    policies: Mapping[TeamName, Policy],
    physics: Physics,
    seed: int,
    numbers: range,
) -> tuple[list[Episode], float]:
    """In this process. Also gives the seconds that play alone took."""
    arenas = Arenas(scenario, min(_arena_count(scenario, physics), len(numbers)), physics, seed)
    decide = decide_by(policies, arenas)
    arenas.reset([0], numbers)
    arenas.step(decide())  # the first step loads compiled code, which is not play
    started = time.perf_counter()
    return play(arenas, decide, numbers), time.perf_counter() - started


def decide_by(policies: Mapping[TeamName, Policy], arenas: Arenas) -> Decide:
    teams = {team: TeamPolicy([policies[team]], arenas, team) for team in arenas.scenario.sides}
    return lambda: {team: policy.commands() for team, policy in teams.items()}


def play(
    arenas: Arenas, decide: Decide, numbers: Sequence[int], watch: Callable[[], None] = lambda: None
) -> list[Episode]:
    """Each arena starts the next episode when its own is over. `watch` follows each change."""
    waiting, playing, played = iter(numbers), dict[int, int](), dict[int, Episode]()
    free = list(range(len(arenas.states)))
    while True:
        for arena, number in zip(free, waiting, strict=False):
            arenas.reset([arena], [number])
            playing[arena] = number
            watch()
        if not playing:
            return [played[number] for number in numbers]
        arenas.step(decide())
        watch()
        free = [arena for arena in playing if arenas.referee.over[arena]]
        for arena in free:
            counts = arenas.failsafes[arena]
            failsafes = {t: int(counts[arenas.scenario.members(t)].sum()) for t in TEAMS}
            played[playing.pop(arena)] = Episode(arenas.referee.score(arena), failsafes)


def _arena_count(scenario: Scenario, physics: Physics) -> int:
    return max(BATCH_VEHICLES[physics] // scenario.size, 1)
