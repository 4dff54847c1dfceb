"""Sets each claim of the paper beside what a study found."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np

from swarmtag_core.game.intervals import Bounds
from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_models.experiments.study.results import Estimate, FinishedTrial, Group

LEAD_AFTER = 1500  # episodes


class Claim(NamedTuple):
    claim: str
    measure: str
    found: str  # the mean across seeds, and its 95% interval


def paper_claims(groups: Sequence[Group], axis: str) -> list[Claim]:
    """As many as the finished arms allow."""
    pairings = {(g.median.trial.run.red, g.median.trial.run.blue): g for g in reversed(groups)}
    if (paper := pairings.get(("cb-mappo", "mappo"))) is None:
        return []
    claims = [*_tags(paper), _survival(paper)]
    if axis == "episodes":
        claims += _reward(paper)
    return [*claims, *_equilibrium(paper), *_control(pairings)]


def _tags(paper: Group) -> Iterator[Claim]:
    claim, tags = "Red tags up to 11 of 16", paper.values("red", "tags")
    bounds = paper.bounds("red", "tags")
    yield Claim(claim, "red's tags", f"{Estimate.of(tags, bounds):.2f}; best seed {max(tags):.2f}")
    peaks = [max(each.curves["red", "tags"].values(), default=0) for each in paper.outcomes]
    yield Claim(claim, "the peak of red's tags in training", f"{Estimate.of(peaks, bounds):.2f}")
    size = paper.median.trial.run.scenario.red.size
    losses = [size - survivors for survivors in paper.values("red", "survivors")]
    if all(losses):
        surplus = Estimate.of(np.divide(tags, losses) - 1, Bounds(-1))
        yield Claim("37.5% more than it loses", "red's tags over its losses", f"{surplus:+.0%}")


def _survival(paper: Group) -> Claim:
    shares = "; ".join(f"{team} {paper.estimate(team, 'survival'):.1%}" for team in TEAMS)
    return Claim("Red survives 40% more", "share in play at the end", shares)


def _reward(paper: Group) -> Iterator[Claim]:
    def late(outcome: FinishedTrial, team: TeamName) -> list[float]:
        return [y for x, y in outcome.curves[team, "reward"].items() if x > LEAD_AFTER]

    if all(late(outcome, "red") for outcome in paper.outcomes):
        leads = [fmean(late(o, "red")) - fmean(late(o, "blue")) for o in paper.outcomes]
        lead = Estimate.of(leads, Bounds())
        measure = "red's reward less blue's from then on, for a vehicle in a match"
        yield Claim(f"Red leads in reward after {LEAD_AFTER:,} episodes", measure, f"{lead:+.2f}")


def _equilibrium(paper: Group) -> Iterator[Claim]:
    if response := paper.median.trial.response:
        for team in TEAMS:
            gains = [paper.estimate(team, f"response_gain_{name}") for name in ("lead", "tags")]
            yield Claim(
                "The teams reach a Nash equilibrium",
                f"what {team} gains by a best response of {response.recipe.samples:,} samples",
                "lead {:+.2f}; tags {:+.2f}".format(*gains),
            )


def _control(pairings: dict[tuple[str, str], Group]) -> Iterator[Claim]:
    """Each seed's difference is averaged over the other team's two algorithms."""
    algorithms = ("cb-mappo", "mappo")
    leads = {
        (red, blue, outcome.trial.run.seed): outcome.result.figures["red"]["lead"]
        for (red, blue), group in pairings.items()
        for outcome in group.outcomes
    }
    seeds = {seed for _, _, seed in leads}
    whole = [s for s in seeds if all((r, b, s) in leads for r in algorithms for b in algorithms)]
    if whole:
        red = [
            fmean(leads["cb-mappo", b, s] - leads["mappo", b, s] for b in algorithms) for s in whole
        ]
        blue = [
            fmean(leads[r, "mappo", s] - leads[r, "cb-mappo", s] for r in algorithms) for s in whole
        ]
        for team, gains in zip(TEAMS, (red, blue), strict=True):
            measure = f"the lead that {team} gains by CB-MAPPO in place of MAPPO"
            yield Claim(
                "The baseline is the cause", measure, f"{Estimate.of(gains, Bounds(-2, 2)):+.2f}"
            )
