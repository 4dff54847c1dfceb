from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from swarmtag.cli import options, work_options
from swarmtag_core.errors import InputError

if TYPE_CHECKING:
    from swarmtag_models.experiments.study.design import Study, Trial


@click.command("study")
@click.argument("source", metavar="[FILE]", default="paper")
@click.option(
    "--out", type=options.FOLDER, help="A new folder, or one to resume. Default: runs/NAME."
)
@click.option("--quick", is_flag=True, help="Two seeds of short runs, to try a study out.")
@work_options.workers
@work_options.ray
@click.option("--list", "listing", is_flag=True, help="Print the jobs, one a line, and stop.")
@click.option("--job", type=click.IntRange(0), metavar="N", help="Do this job alone, from 0.")
@click.option("--plot", is_flag=True, help="Train nothing: report on the jobs that are done.")
def command(
    source: str,
    out: Path | None,
    quick: bool,
    workers: int | None,
    ray: str | None,
    listing: bool,
    job: int | None,
    plot: bool,
) -> None:
    """Train and score every arm of an experiment with several seeds, and draw the results.

    FILE is a study in TOML, or the name of a shipped one: paper (the default) or baseline.
    """
    from swarmtag.cli.report import console, warn
    from swarmtag_models.compute.extras import require_extra

    if listing + plot + (job is not None) > 1:
        raise InputError("Give only one of --list, --job and --plot.")
    require_extra("train")
    from swarmtag_models.compute.jobs import run_jobs
    from swarmtag_models.experiments.conditions import claim_folder
    from swarmtag_models.experiments.study.design import load_study, plan_trials
    from swarmtag_models.experiments.study.trial import load_result, run_trial

    out = out or Path("runs", Path(source).stem + "-quick" * quick)
    study = load_study(source, quick)
    trials = plan_trials(study, source, out, quick)
    if job is not None and job >= len(trials):
        raise InputError(f"There is no job {job}: {source} has jobs 0 to {len(trials) - 1}.")
    chosen = trials if job is None else [trials[job]]
    done = [load_result(trial) is not None for trial in chosen]
    if listing:
        for number, trial in enumerate(trials):
            state = "done" if done[number] else "to do"
            click.echo(f"{number}\t{trial.label}\tseed {trial.run.seed}\t{state}")
        return
    if not plot:
        firsts = {trial.label: trial for trial in chosen}.values()
        for warning in dict.fromkeys(line for trial in firsts for line in trial.run.check()):
            warn(warning)
        claim_folder(out / "trials")
        waiting = [trial for trial, finished in zip(chosen, done, strict=True) if not finished]
        console.print(f"{len(waiting)} of {len(chosen)} jobs to do, in {out}.", soft_wrap=True)
        for count, (trial, _) in enumerate(run_jobs(run_trial, waiting, workers, ray), 1):
            console.print(f"{count} of {len(waiting)}: {trial.label}, seed {trial.run.seed}")
    if job is None:
        _report(study, trials, out)


def _report(study: Study, trials: Sequence[Trial], out: Path) -> None:
    from rich.console import Console
    from rich.table import Table

    from swarmtag.cli.report import console, warn
    from swarmtag_core.storage.spreadsheet import write_csv
    from swarmtag_models.experiments.study.claims import paper_claims
    from swarmtag_models.experiments.study.figures import draw_study
    from swarmtag_models.experiments.study.results import gather, write_tables
    from swarmtag_models.experiments.study.trial import load_result

    finished = [(trial, result) for trial in trials if (result := load_result(trial))]
    if not finished:
        raise InputError(f"{out} holds no finished job of this study. Run it without --plot.")
    if len(finished) < len(trials):
        warn(f"Only {len(finished)} of {len(trials)} jobs are done.")
    groups = gather(finished, study.axis)
    write_tables(groups, study.axis, out)
    draw_study(groups, study.axis, out / "figures")

    screen = Console(highlight=False, markup=False)
    scores = Table("", "red's tags", "blue's tags", "red's wins", "median seed", "fewest episodes")
    scores.columns[0].overflow = "fold"
    scores.caption = "Means across seeds, with 95% intervals"
    for group in groups:
        scores.add_row(
            group.label,
            f"{group.estimate('red', 'tags'):.2f}",
            f"{group.estimate('blue', 'tags'):.2f}",
            f"{group.estimate('red', 'wins').mean:.0%}",
            str(group.median.trial.run.seed),
            f"{min(outcome.result.trained_episodes for outcome in group.outcomes):,}",
        )
    screen.print(scores)
    if study.paper_claims and (claims := paper_claims(groups, study.axis)):
        write_csv(out / "claims.csv", [claim._asdict() for claim in claims])
        table = Table("The paper", "Our measure", "Found", show_lines=True)
        for claim in claims:
            table.add_row(*claim)
        screen.print(table)
    console.print(f"Wrote the tables and figures in {out}.", soft_wrap=True)
