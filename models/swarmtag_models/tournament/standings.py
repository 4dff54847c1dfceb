"""A tournament's results, as one JSON object and as tables."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from swarmtag_core.game.results import summarise, versions
from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.storage.files import write_whole
from swarmtag_core.storage.spreadsheet import write_csv
from swarmtag_models.tournament.pairing import Rules
from swarmtag_models.tournament.ratings import fit_ratings, rating_intervals
from swarmtag_models.tournament.schedule import Played

FORMAT = 1
RED_POINTS = {"red": 1.0, "draw": 0.5, "blue": 0.0}


def standings(played: Played, rules: Rules) -> dict[str, Any]:
    """`ratings` is best first. Each of `bouts` is a summary like `eval`'s."""
    names, pairings = played.names, []
    points = np.zeros((len(names), len(names), rules.episodes))
    for pair, scores in played.scores.items():
        points[tuple(map(names.index, pair))] = [RED_POINTS[score.winner] for score in scores]
        pairings.append(pairing := summarise(scores))
        for team, name in zip(TEAMS, pair, strict=True):
            pairing[team]["policy"] = name
    ratings = [
        {"policy": name, "rating": round(rating), "low": round(low), "high": round(high)}
        for name, rating, (low, high) in zip(
            names, fit_ratings(points).tolist(), rating_intervals(points).tolist(), strict=True
        )
    ]
    return {
        "format": FORMAT,
        "ratings": sorted(ratings, key=lambda row: row["rating"], reverse=True),
        "forfeits": dict(sorted(played.forfeits.items())),
        "bouts": pairings,
        "episodes": rules.episodes,
        "seed": rules.seed,
        "physics": rules.physics,
        "scenario_sha256": rules.scenario.digest(),
        "versions": versions("jsbsim", "numba", "numpy", "onnxruntime"),
    }


def save_standings(summary: dict[str, Any], played: Played, folder: Path) -> None:
    write_whole(folder / "summary.json", json.dumps(summary, indent=2).encode())
    forfeits = [{"policy": name, "forfeit": why} for name, why in summary["forfeits"].items()]
    write_csv(folder / "ratings.csv", summary["ratings"] + forfeits)
    figures = [
        {"red": pairing["red"]["policy"], "blue": pairing["blue"]["policy"], "team": team}
        | {"figure": figure, "mean": pairing[team][figure]}
        | dict(zip(("low", "high"), interval or (None, None), strict=True))
        for pairing in summary["bouts"]
        for team in TEAMS
        for figure, interval in pairing[team]["intervals"].items()
    ]
    write_csv(folder / "crossplay.csv", figures)
    episodes = [
        {"red": red, "blue": blue, "episode": number, **score.row()}
        for (red, blue), scores in played.scores.items()
        for number, score in enumerate(scores)
    ]
    write_csv(folder / "episodes.csv", episodes)
