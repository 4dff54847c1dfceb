"""Studies and leagues: many training runs from one file."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from swarmtag.api.arguments import AnyPath, Ray, Workers
from swarmtag.api.entry_points import About, public
from swarmtag.api.results import Outcome, Rows, even_rows, keeping
from swarmtag.api.training import ModelFile
from swarmtag_core.errors import InputError
from swarmtag_core.game.declaration import in_words
from swarmtag_core.game.scenario import TEAMS
from swarmtag_models.compute.extras import require_extra

if TYPE_CHECKING:
    from rich.console import RenderableType

    from swarmtag_models.experiments.study.claims import Claim
    from swarmtag_models.experiments.study.design import Study, Trial
    from swarmtag_models.experiments.study.results import Group


@dataclass(frozen=True)
class StudyResult(Outcome):
    """`jobs` says which are done. `folder` holds the tables and figures."""

    folder: Path
    jobs: Rows
    _groups: Sequence[Group] = ()
    _claims: Sequence[Claim] = ()

    def table(self) -> Rows:
        """A row for each arm, swept value, seed, team and figure, as in scores.csv."""
        from swarmtag_models.experiments.study.results import score_rows

        return even_rows(score_rows(self._groups))

    def _content(self) -> object:
        claims = [claim._asdict() for claim in self._claims]
        return {"folder": self.folder, "jobs": self.jobs, "scores": self.table(), "claims": claims}

    def __rich__(self) -> RenderableType:
        from rich.console import Group
        from rich.segment import Segment, Segments
        from rich.table import Table

        if not self._groups:
            line = "{job}\t{arm}\tseed {seed}\t{state}\n"
            return Segments(Segment(line.format(**job)) for job in self.jobs)
        task = self._groups[0].task
        figure, teams, contest = task.headline, TEAMS[: task.teams], task.teams > 1
        titles = [f"{team}'s {in_words(figure)}" for team in teams] + ["red's wins"] * contest
        scores = Table("", *titles, "median seed", "fewest episodes")
        scores.columns[0].overflow = "fold"
        scores.caption = "Means and interquartile means (IQM) across seeds, with 95% intervals"
        for group in self._groups:
            if failsafes := sum(n for team in TEAMS for n in group.values(team, "failsafes")):
                scores.caption += f"\nFailsafes in {group.label}: {failsafes:,.0f}"
            cells = [
                f"{group.estimate(team, figure):.2f}\nIQM {group.iqm(team, figure):.2f}"
                for team in teams
            ]
            if contest:
                cells.append(f"{group.estimate('red', 'wins').mean:.0%}")
            scores.add_row(
                group.label,
                *cells,
                str(group.median.trial.run.seed),
                f"{min(outcome.result.trained_episodes for outcome in group.outcomes):,}",
            )
        claims = Table("The paper", "Our measure", "Found", show_lines=True)
        for claim in self._claims:
            claims.add_row(*claim)
        return Group(scores, claims) if self._claims else scores


@public
def study(
    file: Annotated[AnyPath, About("A study in TOML, or `paper` or `baseline`.", "FILE")] = "paper",
    *,
    out: Annotated[
        AnyPath | None, About("A new folder, or one to resume. Default: runs/NAME.", "DIR")
    ] = None,
    quick: Annotated[bool, About("Two seeds of short runs, to try a study out.")] = False,
    workers: Workers = None,
    ray: Ray = None,
    list: Annotated[bool, About("Give the jobs, and do none.")] = False,
    job: Annotated[int | None, About("Do this job alone, from 0.", "N", (0, 10**6))] = None,
    plot: Annotated[bool, About("Train nothing: report on the jobs that are done.")] = False,
) -> StudyResult:
    """Train and score every arm of an experiment with several seeds, and draw the results."""
    if list + plot + (job is not None) > 1:
        raise InputError("Give only one of --list, --job and --plot.")
    require_extra("train")
    from swarmtag_models.experiments.study.design import load_study, plan_trials
    from swarmtag_models.experiments.study.trial import load_result

    folder = Path(out or Path("runs", Path(file).stem + "-quick" * quick))
    design = load_study(str(file), quick)
    trials = plan_trials(design, str(file), folder, quick)
    if job is not None and job >= len(trials):
        raise InputError(f"There is no job {job}: {file} has jobs 0 to {len(trials) - 1}.")
    chosen = dict(enumerate(trials)) if job is None else {job: trials[job]}
    if not (list or plot):
        _run_trials([*chosen.values()], folder, workers, ray)
    jobs = [
        {"job": number, "arm": trial.label, "seed": trial.run.seed}
        | {"state": "done" if load_result(trial) else "to do"}
        for number, trial in chosen.items()
    ]
    if list or job is not None:
        return StudyResult(folder, jobs)
    return _report(design, trials, folder, jobs)


def _run_trials(trials: Sequence[Trial], out: Path, workers: int | None, ray: str | None) -> None:
    from swarmtag.terminal.console import say, warn
    from swarmtag_models.compute.jobs import run_jobs
    from swarmtag_models.experiments.conditions import claim_folder
    from swarmtag_models.experiments.study.trial import load_result, run_trial

    waiting = [trial for trial in trials if not load_result(trial)]
    firsts = {trial.label: trial for trial in trials}.values()
    for warning in dict.fromkeys(line for trial in firsts for line in trial.run.check()):
        warn(warning)
    claim_folder(out / "trials")
    say(f"{len(waiting)} of {len(trials)} jobs to do, in {out}.")
    for count, (trial, _) in enumerate(run_jobs(run_trial, waiting, workers, ray), 1):
        say(f"{count} of {len(waiting)}: {trial.label}, seed {trial.run.seed}")


def _report(design: Study, trials: Sequence[Trial], out: Path, jobs: Rows) -> StudyResult:
    from swarmtag.terminal.console import say, warn
    from swarmtag_core.storage.spreadsheet import write_csv
    from swarmtag_models.experiments.study.claims import paper_claims
    from swarmtag_models.experiments.study.figures import draw_study
    from swarmtag_models.experiments.study.latex import write_latex
    from swarmtag_models.experiments.study.results import gather, write_tables
    from swarmtag_models.experiments.study.trial import load_result

    finished = [(trial, result) for trial in trials if (result := load_result(trial))]
    if not finished:
        raise InputError(f"{out} holds no finished job of this study. Run it without --plot.")
    if len(finished) < len(trials):
        warn(f"Only {len(finished)} of {len(trials)} jobs are done.")
    groups = gather(finished, design.axis)
    claims = paper_claims(groups, design.axis) if design.paper_claims else []
    with keeping(report := StudyResult(out, jobs, groups, claims)):
        write_tables(groups, design.axis, out)
        if claims:
            write_csv(out / "claims.csv", [claim._asdict() for claim in claims])
        write_latex(groups, claims, out)
        draw_study(groups, design.axis, out / "figures")
    say(f"Wrote the tables and figures in {out}.")
    return report


@public
def league(
    file: Annotated[AnyPath, About("A league in TOML, or a shipped one.", "FILE")] = "champion",
    *,
    out: Annotated[AnyPath, About("A new folder, or one to resume.", "DIR")],
    workers: Workers = None,
) -> ModelFile:
    """Train one policy against its past selves, exploiters and others."""
    require_extra("train")
    from swarmtag.terminal.console import say, warn
    from swarmtag.terminal.training_progress import training_progress
    from swarmtag_models.experiments.conditions import check_unchanged, claim_folder, train_once
    from swarmtag_models.experiments.league import MAIN_FILE, plan_league, save_main
    from swarmtag_sim.tasks import declare

    rounds, path = plan_league(str(file), Path(out)), Path(out, MAIN_FILE)
    for warning in dict.fromkeys(line for each in rounds for line in each.warnings):
        warn(warning)
    claim_folder(rounds[0].folder.parent)

    def check_rounds() -> None:
        for each in rounds:
            check_unchanged(each.run, each.folder)

    check_rounds()
    for number, each in enumerate(rounds, 1):
        say(f"Round {number} of {len(rounds)}: {each.kind}")
        with training_progress(each.run.recipe.samples, declare(each.run.scenario)) as report:
            train_once(each.run, each.folder, workers, report)
    check_rounds()  # for an edit since the start
    return ModelFile(path, save_main(rounds, str(file), path))
