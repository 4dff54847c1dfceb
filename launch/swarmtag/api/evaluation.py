"""Scores policies in the batched environment."""

from contextlib import nullcontext
from typing import Annotated

from swarmtag.api.arguments import (
    AnyPath,
    Expect,
    PhysicsName,
    Player,
    Ray,
    ScenarioSource,
    Seed,
    Teams,
    Workers,
)
from swarmtag.api.entry_points import About, optional_path, public
from swarmtag.api.expectations import OF_ANY_RUN, check_expectations, read_expectations
from swarmtag.api.results import Result, keeping
from swarmtag_core.game.scenario import TeamName
from swarmtag_core.storage.folders import new_folder
from swarmtag_sim.scenarios import load_scenario


@public
def evaluate(
    scenario: ScenarioSource = "paper",
    *,
    red: Player = None,
    blue: Player = None,
    teams: Teams = None,
    seed: Seed = 0,
    episodes: Annotated[int, About("How many to play.", "N", (1, 1_000_000))] = 100,
    physics: PhysicsName = "jsbsim",
    workers: Workers = None,
    ray: Ray = None,
    out: Annotated[
        AnyPath | None, About("A new folder for episodes.csv and summary.json.", "DIR")
    ] = None,
    record: Annotated[int | None, About("Record the N worst episodes.", "N", (1, 1000))] = None,
    worst_for: Annotated[TeamName, About("The team for which those are the worst.")] = "red",
    expect: Expect = (),
) -> Result:
    """Score two policies over many episodes, without MAVLink."""
    from swarmtag.terminal.console import progress_bar, warn
    from swarmtag_models.evaluation.episodes import evaluate
    from swarmtag_models.policies import choose_policies, load_policy
    from swarmtag_sim.tasks import declare

    rules = load_scenario(scenario, teams)
    expected = read_expectations(expect, declare(rules), OF_ANY_RUN)
    policies = {t: load_policy(source) for t, source in choose_policies(rules, red, blue).items()}
    for team in rules.sides:
        for warning in policies[team].check_fit(rules, team, batched=True):
            warn(warning)
    with new_folder(optional_path(out), "eval") if out or record else nullcontext() as folder:
        with progress_bar(episodes, "Playing") as progress:
            sides = policies["red"], policies["blue"]
            played = evaluate(rules, *sides, episodes, seed, physics, workers, progress, ray)
        with keeping(result := Result(played.summary, played.rows(), folder)):
            if folder:
                played.save(folder)
            if folder and record:
                from swarmtag.reruns.eval_recording import record_worst

                scores = played.scores
                record_worst(rules, policies, physics, seed, scores, worst_for, record, folder)
    return check_expectations(expected, result)
