import signal
import sys
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from swarmtag.cli import options, work_options

SIDE = "cb-mappo, cb-mappo-sampled, mappo, ippo, your own module:Learner, or a frozen POLICY."


@click.command("train")
@options.scenario
@click.option("--out", required=True, type=options.FOLDER, help="A new folder for the run.")
@click.option("--red", metavar="LEARNER", help=f"{SIDE} Default: cb-mappo.")
@click.option("--blue", metavar="LEARNER", help="The same. Default: mappo.")
@options.teams
@options.seed
@click.option("--samples", metavar="N", help="Decisions of learning vehicles, such as 5e6.")
@click.option(
    "--physics",
    type=click.Choice(["jsbsim", "equations"], case_sensitive=False),
    help="Use one throughout. Default: warm up on the equations, then JSBSim.",
)
@work_options.workers
@work_options.ray
@click.option("--device", metavar="cpu|cuda", help="Where the networks run. Default: cpu.")
@click.option("--resume", is_flag=True, help="Continue the run in --out, with its settings.")
@click.option("--recipe", type=options.FILE, help="A TOML file of training settings.")
@click.option("--set", "changes", multiple=True, metavar="KEY=VALUE", help="One such setting.")
@click.option("--init", metavar="CHECKPOINT", help="Start from this checkpoint or run folder.")
def command(
    scenario_name: str,
    out: Path,
    teams: str | None,
    samples: str | None,
    workers: int | None,
    ray: str | None,
    device: str | None,
    resume: bool,
    recipe: Path | None,
    changes: tuple[str, ...],
    **fields: Any,
) -> None:
    """Train one team or both, and leave their model files in a folder."""
    from msgspec.structs import replace

    from swarmtag.cli.report import console, warn
    from swarmtag_core.game.scenario import load_scenario, team_sizes
    from swarmtag_models.compute.extras import require_extra
    from swarmtag_models.recipe import load_recipe

    require_extra("train")
    from swarmtag_models.training.folder import RunRecord, holds_run
    from swarmtag_models.training.loop import train
    from swarmtag_models.training.progress import progress_bar
    from swarmtag_models.training.run import Run

    source = click.get_current_context().get_parameter_source
    given = {name for name in ("scenario_name", *fields) if source(name) != ParameterSource.DEFAULT}
    if resume and holds_run(out):
        record = RunRecord.load(out)
        run, device = record.run, device or record.device
        if "scenario_name" in given:
            run = replace(run, scenario=load_scenario(scenario_name, teams))
        elif teams:
            run = replace(run, scenario=run.scenario.changed(**team_sizes(teams)))
    else:
        run = Run(load_scenario(scenario_name, teams))
        if resume:
            warn(f"{out} holds no run to resume, so a new one starts.")
    changes += (f"samples={samples}",) if samples else ()
    fields = {name: value for name, value in fields.items() if name in given}
    run = replace(run, recipe=load_recipe(recipe, changes, run.recipe), **fields)

    device = (device or "cpu").lower()
    signals: list[int] = []

    def stop(number: int, frame: object) -> None:
        signals.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)  # a second Ctrl-C does not wait

    before = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        with progress_bar(console, run.recipe.samples) as report:
            finished = train(
                run, out, workers, device, resume, report, lambda: bool(signals), ray, warn
            )
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if not finished:
        console.print(f"Stopped. Go on with: swarmtag train --out {out} --resume", soft_wrap=True)
        sys.exit(128 + signals[0])
    models = " and ".join(str(out / f"{team}.onnx") for team in run.learner_classes())
    console.print(f"Wrote {models}, with metrics.jsonl and curves.png.", soft_wrap=True)
