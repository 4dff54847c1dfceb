from pathlib import Path

import click

from swarmtag.cli import options, work_options


@click.command("league")
@click.argument("source", metavar="[FILE]", default="champion")
@click.option("--out", required=True, type=options.FOLDER, help="A new folder, or one to resume.")
@work_options.workers
def command(source: str, out: Path, workers: int | None) -> None:
    """Train one policy against its past selves, exploiters and others.

    FILE is a league in TOML. The default is the shipped one that made `champion`.
    """
    from swarmtag.cli.report import console, warn
    from swarmtag_models.compute.extras import require_extra

    require_extra("train")
    from swarmtag_models.experiments.conditions import check_unchanged, claim_folder, train_once
    from swarmtag_models.experiments.league import MAIN_FILE, plan_league, save_main
    from swarmtag_models.training.progress import progress_bar

    stages = plan_league(source, out)
    for warning in dict.fromkeys(line for stage in stages for line in stage.warnings):
        warn(warning)
    claim_folder(stages[0].folder.parent)
    for stage in stages:
        check_unchanged(stage.run, stage.folder)
    for number, stage in enumerate(stages, 1):
        console.print(f"Round {number} of {len(stages)}: {stage.kind}")
        with progress_bar(console, stage.run.recipe.samples) as report:
            train_once(stage.run, stage.folder, workers, report)
    save_main(stages, source, out / MAIN_FILE)
    console.print(f"Wrote {out / MAIN_FILE}.", soft_wrap=True)
