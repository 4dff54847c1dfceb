"""Fresh opponents, each trained against one frozen policy alone, and the best of them."""

from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from swarmtag_core.game.scenario import TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_models.evaluation.episodes import Evaluation, evaluate
from swarmtag_models.experiments.conditions import train_once
from swarmtag_models.training.run import Run

# The best is chosen on one set of starts and reported on another, or its luck would count.
CHOOSING_SEED, REPORTING_SEED = 0, 1


class BestResponse(NamedTuple):
    run: Run
    team: TeamName  # that learns
    target: Policy
    episodes: int
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / f"{self.team}.onnx"

    def score(self, seed: int, workers: int | None = 1, ray: str | None = None) -> Evaluation:
        red, blue = (self.model, self.target) if self.team == "red" else (self.target, self.model)
        return evaluate(self.run.scenario, red, blue, self.episodes, seed, workers=workers, ray=ray)


def train_and_score(response: BestResponse) -> Evaluation:
    """The score by which it is chosen. Safe to repeat: it goes on from where it was stopped."""
    train_once(response.run, response.folder)
    return response.score(CHOOSING_SEED)


def strength(played: Evaluation, team: TeamName) -> tuple[float, float]:
    """The team's wins, and for a tie its lead in the figure that decides a match."""
    return played.summary[team]["wins"], fmean(score.lead(team) for score in played.scores)
