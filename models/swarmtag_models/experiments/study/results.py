"""Gathers finished trials into figures across seeds, and writes them as tidy tables."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from swarmtag_core.game.declaration import TAG, Declaration
from swarmtag_core.game.intervals import COUNT, Bounds, mean_interval
from swarmtag_core.game.scenario import Scenario, TeamName
from swarmtag_core.storage.spreadsheet import write_csv
from swarmtag_models.experiments.study.design import Trial
from swarmtag_models.experiments.study.iqm import interquartile_mean, iqm_interval
from swarmtag_models.experiments.study.trial import TrialResult, gains
from swarmtag_models.training.metrics import Line, read_metrics
from swarmtag_sim.tasks import declare

POINTS = 30  # in the longest curve
PER_UPDATE = ("actor_loss", "critic_loss")
OTHER_BOUNDS = {"failsafes": COUNT, "critic_loss": Bounds(0)}

Curve = dict[int, float]  # samples or episodes: the mean since the point before


class Estimate(NamedTuple):
    """A mean across seeds, or an interquartile one, with its 95% interval if there are several."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def of(cls, values: Iterable[float], bounds: Bounds) -> Estimate:
        values = list(values)
        interval = mean_interval(values, bounds) if len(values) > 1 else None
        return cls(fmean(values), *(interval or (None, None)))

    @classmethod
    def iqm(cls, values: Iterable[float], bounds: Bounds) -> Estimate:
        values = list(values)
        interval = iqm_interval(values, bounds) if len(values) > 1 else None
        return cls(float(interquartile_mean(values)), *(interval or (None, None)))

    def __format__(self, style: str) -> str:
        interval = "" if self.low is None else f" ({self.low:{style}} to {self.high:{style}})"
        return f"{self.mean:{style}}{interval}"


type Estimator = Callable[[Iterable[float], Bounds], Estimate]


class FinishedTrial(NamedTuple):
    trial: Trial
    result: TrialResult
    curves: dict[tuple[TeamName, str], Curve]


class Group(NamedTuple):
    """The finished seeds of one arm at one point of the sweep."""

    label: str
    outcomes: list[FinishedTrial]
    task: Declaration = TAG

    @property
    def title(self) -> str:
        """The label, with room for a line to break."""
        return self.label.replace(",", ", ")

    def values(self, team: TeamName, figure: str) -> list[float]:
        scored = (outcome.result.figures.get(team, {}) for outcome in self.outcomes)
        return [figures[figure] for figures in scored if figure in figures]

    def bounds(self, team: TeamName, figure: str) -> Bounds:
        scenario = self.outcomes[0].trial.run.scenario
        size = scenario.team(team).size
        known = self.task.bounds(size, scenario.size - size) | OTHER_BOUNDS
        own = known[self.task.decided_by]
        other = self.task.bounds(scenario.size - size, size)[self.task.decided_by]
        known["lead"] = Bounds(own.low - other.high, own.high - other.low)
        for name in gains(self.task):
            span = known[name].high - known[name].low
            known[f"response_gain_{name}"] = Bounds(-span, span)
        return known.get(figure, Bounds())

    def estimate(self, team: TeamName, figure: str) -> Estimate:
        return Estimate.of(self.values(team, figure), self.bounds(team, figure))

    def iqm(self, team: TeamName, figure: str) -> Estimate:
        return Estimate.iqm(self.values(team, figure), self.bounds(team, figure))

    def curve(
        self, team: TeamName, figure: str, estimate: Estimator = Estimate.of
    ) -> dict[int, Estimate]:
        """At the points that every seed reached."""
        curves = [outcome.curves.get((team, figure), {}) for outcome in self.outcomes]
        common = [x for x in curves[0] if all(x in curve for curve in curves)]
        bounds = self.bounds(team, figure)
        return {x: estimate((curve[x] for curve in curves), bounds) for x in common}

    @property
    def median(self) -> FinishedTrial:
        """By red's first figure; of two in the middle, the lower."""
        ranked = sorted(
            self.outcomes, key=lambda each: each.result.figures["red"][self.task.headline]
        )
        return ranked[(len(ranked) - 1) // 2]


def gather(finished: Sequence[tuple[Trial, TrialResult]], axis: str) -> list[Group]:
    metrics = [read_metrics(trial.folder) for trial, _ in finished]
    width = max(max(lines[-1][axis] for lines in metrics) // POINTS, 1)
    groups: dict[str, Group] = {}
    for (trial, result), lines in zip(finished, metrics, strict=True):
        outcome = FinishedTrial(
            trial, result, training_curves(lines, trial.run.scenario, axis, width)
        )
        groups.setdefault(
            trial.label, Group(trial.label, [], declare(trial.run.scenario))
        ).outcomes.append(outcome)
    return list(groups.values())


def training_curves(
    lines: Sequence[Line], scenario: Scenario, axis: str, width: int
) -> dict[tuple[TeamName, str], Curve]:
    def column(name: str) -> np.ndarray:
        return np.array([line.get(name, np.nan) for line in lines], float)

    bins = (column(axis) // width).astype(int)

    def ratio(amounts: np.ndarray, weights: np.ndarray) -> Curve:
        known = ~np.isnan(amounts)
        sums, totals = (np.bincount(bins[known], each[known]) for each in (amounts, weights))
        return {(b + 1) * width: sums[b] / totals[b] for b in np.flatnonzero(totals).tolist()}

    matches, curves = np.diff(column("episodes"), prepend=0), {}
    for team in scenario.sides:
        size = scenario.team(team).size
        for name in declare(scenario).reported:
            curves[team, name] = ratio(column(f"{team}/{name}") * matches, matches)
        curves[team, "survival"] = {x: y / size for x, y in curves[team, "survivors"].items()}
        for name in PER_UPDATE:
            curves[team, name] = ratio(column(f"{team}/{name}"), np.ones(len(lines)))
        # For each vehicle and match. The first point also holds the reward of the short matches
        # that a run starts with, which are not counted, so it is left out.
        earned = column(f"{team}/reward") * column(f"{team}/samples") / size
        curves[team, "reward"] = dict(list(ratio(earned, matches).items())[1:])
    return curves


def write_tables(groups: Sequence[Group], axis: str, out: Path) -> None:
    outcomes = [outcome for group in groups for outcome in group.outcomes]
    write_csv(out / "scores.csv", score_rows(groups))
    write_csv(out / "curves.csv", [row for each in outcomes for row in _curve_rows(each, axis)])
    write_csv(out / "summary.csv", [row for group in groups for row in _summary_rows(group)])


def score_rows(groups: Sequence[Group]) -> list[dict[str, Any]]:
    return [row for group in groups for each in group.outcomes for row in _score_rows(each)]


def _keys(trial: Trial) -> dict[str, Any]:
    return {"arm": trial.arm, **trial.point}


def _score_rows(outcome: FinishedTrial) -> Iterator[dict[str, Any]]:
    keys = _keys(outcome.trial) | {"seed": outcome.trial.run.seed}
    for team, figures in outcome.result.figures.items():
        for figure, value in figures.items():
            yield keys | {"team": team, "figure": figure, "value": value}


def _curve_rows(outcome: FinishedTrial, axis: str) -> Iterator[dict[str, Any]]:
    keys = _keys(outcome.trial) | {"seed": outcome.trial.run.seed}
    for (team, figure), curve in outcome.curves.items():
        for x, value in curve.items():
            yield keys | {"team": team, "figure": figure, axis: x, "value": value}


def _summary_rows(group: Group) -> Iterator[dict[str, Any]]:
    trial, result, _ = group.median
    for team, figures in result.figures.items():
        for figure in figures:
            row = {"team": team, "figure": figure, **group.estimate(team, figure)._asdict()}
            row["seeds"] = len(group.values(team, figure))
            row |= zip(("iqm", "iqm_low", "iqm_high"), group.iqm(team, figure), strict=True)
            yield _keys(trial) | row
