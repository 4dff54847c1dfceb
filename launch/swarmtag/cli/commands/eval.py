from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarmtag.cli import options, work_options

if TYPE_CHECKING:
    from swarmtag_core.game.scenario import TeamName
    from swarmtag_sim.physics import Physics


@click.command("eval")
@options.scenario
@options.red
@options.blue
@options.teams
@options.seed
@click.option(
    "--episodes", type=click.IntRange(1, 1_000_000), default=100, metavar="N", help="Default: 100."
)
@options.physics
@work_options.workers
@work_options.ray
@click.option("--out", type=options.FOLDER, help="A new folder for episodes.csv and summary.json.")
@click.option(
    "--record", type=click.IntRange(1, 1000), metavar="N", help="Record the N worst episodes."
)
@click.option(
    "--worst-for",
    type=click.Choice(["red", "blue"], case_sensitive=False),
    default="red",
    help="The team by which --record judges. Default: red.",
)
@options.expect
@options.as_json
def command(
    scenario_name: str,
    red: str,
    blue: str,
    teams: str | None,
    seed: int,
    episodes: int,
    physics: Physics,
    workers: int | None,
    ray: str | None,
    out: Path | None,
    record: int | None,
    worst_for: TeamName,
    expect: tuple[str, ...],
    as_json: bool,
) -> None:
    """Score two policies over many episodes, without MAVLink."""
    from rich.progress import Progress

    from swarmtag.cli.expectations import OF_ANY_RUN, check_expectations, read_expectations
    from swarmtag.cli.report import console, show_summary, warn
    from swarmtag.live.run_folder import make_run_folder
    from swarmtag_core.game.scenario import TEAMS, load_scenario
    from swarmtag_models.evaluation.episodes import evaluate
    from swarmtag_models.policies import load_policy

    expected = read_expectations(expect, OF_ANY_RUN)
    scenario = load_scenario(scenario_name, teams)
    sources = dict(zip(TEAMS, (red, blue), strict=True))
    for team, source in sources.items():
        for warning in load_policy(source).check_fit(scenario, team):
            warn(warning)
    if out or record:
        out = make_run_folder(out, "eval")
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Playing", total=episodes)
        evaluation = evaluate(
            scenario, red, blue, episodes, seed, physics, workers,
            lambda finished: bar.update(task, completed=finished), ray,
        )  # fmt: skip
    if out:
        evaluation.save(out)
    show_summary(evaluation.summary, as_json)
    if out and record:
        from swarmtag.replay.eval_recording import record_worst

        record_worst(scenario, sources, physics, seed, evaluation.scores, worst_for, record, out)
    check_expectations(expected, evaluation.summary)
