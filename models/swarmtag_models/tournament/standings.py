"""A tournament's results, as one JSON object and as tables."""

import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from math import ceil, floor
from pathlib import Path
from typing import Any

import numpy as np

from swarmtag_core.game.scenario import TEAMS
from swarmtag_core.storage.files import explained, write_json
from swarmtag_core.storage.folders import locked, new_folder
from swarmtag_core.storage.spreadsheet import write_csv
from swarmtag_models.evaluation.episodes import describe_conditions, summarise_episodes
from swarmtag_models.tournament.pairing import Rules
from swarmtag_models.tournament.ratings import fit_ratings
from swarmtag_models.tournament.schedule import Played
from swarmtag_sim.tasks import declare

FORMAT = 1
STORE, SUMMARY = "pairings", "summary.json"


def standings(played: Played, rules: Rules) -> dict[str, Any]:
    """`ratings` is best first. Each of `bouts` is a summary like `eval`'s."""
    names, pairings, failsafes = list(played.digests), [], Counter[str]()
    task = declare(rules.scenario)
    for pair, episodes in played.episodes.items():
        pairings.append(pairing := summarise_episodes(episodes, task))
        for team, name in zip(TEAMS, pair, strict=True):
            pairing[team] |= {"policy": name, "policy_sha256": played.digests[name]}
            failsafes[name] += sum(episode.failsafes[team] for episode in episodes)
    fits = (
        fit_ratings(_points(played, rules)).tolist() if len(names) > 1 else [(0, 0, 0)] * len(names)
    )
    ratings = [
        {"policy": name, "rating": round(rating), "low": floor(low), "high": ceil(high)}
        | {"failsafes": failsafes[name]}
        for name, (rating, low, high) in zip(names, fits, strict=True)
    ]
    return {
        "format": FORMAT,
        "ratings": sorted(ratings, key=lambda row: row["rating"], reverse=True),
        "forfeits": dict(sorted(played.forfeits.items())),
        "bouts": pairings,
        "episodes": rules.episodes,
        "failsafes": failsafes.total(),
        **describe_conditions(rules.scenario, rules.physics, rules.seed),
    }


def _points(played: Played, rules: Rules) -> np.ndarray:
    """Red's, in [red, blue, episodes]. Entries that play alone are compared on each start."""
    names = list(played.digests)
    leads = np.zeros((len(names), len(names), rules.episodes))
    for pair, episodes in played.episodes.items():
        leads[tuple(map(names.index, pair))] = [each.score.lead("red") for each in episodes]
    if not rules.scenario.blue.size:
        alone = leads.diagonal().T
        leads = alone[:, None] - alone
    return (1 + np.sign(leads)) / 2


@contextmanager
def tournament_folder(folder: Path | None) -> Iterator[Path]:
    """A new one, or that of a tournament which was stopped."""
    stopped = folder and (folder / STORE).is_dir() and not (folder / SUMMARY).exists()
    with locked(folder) if folder and stopped else new_folder(folder, "tournament") as path:
        with explained(path):
            (path / STORE).mkdir(exist_ok=True)
        yield path


def save_standings(summary: dict[str, Any], played: Played, folder: Path) -> None:
    forfeits = [{"policy": name, "forfeit": why} for name, why in summary["forfeits"].items()]
    write_csv(folder / "ratings.csv", summary["ratings"] + forfeits)
    figures = [
        {"red": pairing["red"]["policy"], "blue": pairing["blue"]["policy"], "team": team}
        | {"figure": figure, "mean": pairing[team][figure]}
        | dict(zip(("low", "high"), interval or (None, None), strict=True))
        for pairing in summary["bouts"]
        for team in TEAMS
        for figure, interval in pairing[team]["intervals"].items()
        if pairing[team]["size"]
    ]
    write_csv(folder / "crossplay.csv", figures)
    episodes = [
        {"red": red, "blue": blue, "episode": number, **episode.row()}
        for (red, blue), each in played.episodes.items()
        for number, episode in enumerate(each)
    ]
    write_csv(folder / "episodes.csv", episodes)
    write_json(folder / SUMMARY, summary)  # last, as it marks the tournament as finished
    shutil.rmtree(folder / STORE, ignore_errors=True)
