"""Fresh opponents, each trained against one frozen policy alone, and the best of them."""

from pathlib import Path
from typing import Any, NamedTuple

from swarmtag_core.game.declaration import SURVIVAL
from swarmtag_core.game.scenario import TEAMS, TeamName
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


def train_and_score(response: BestResponse) -> dict[str, Any]:
    """The summary by which it is chosen. Safe to repeat: it goes on from where it was stopped."""
    train_once(response.run, response.folder)
    return response.score(CHOOSING_SEED).summary


def strength(summary: dict[str, Any], team: TeamName) -> tuple[float, float]:
    """The team's wins, and for a tie its lead in the figure that decides a match."""
    figure = summary["task"]["decided_by"]
    standings = {
        name: side["survivors"] / side["size"] if figure == SURVIVAL else side[figure]
        for name in TEAMS
        for side in [summary[name]]
    }
    return summary[team]["wins"], 2 * standings[team] - sum(standings.values())
