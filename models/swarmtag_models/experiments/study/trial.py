"""One job of a study: train, score, and train a best response to each side."""

import hashlib
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.results import FIGURES
from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_core.storage.files import write_whole
from swarmtag_core.storage.versioned import read_json
from swarmtag_models.evaluation.episodes import Evaluation, evaluate
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.experiments.conditions import FORMAT, check_unchanged, train_once
from swarmtag_models.experiments.study.design import Trial
from swarmtag_models.policies import load_policy
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_sim.arenas import Arenas

RESULT_NAME = "result.json"
GAINS = ("tags", "survivors", "lead")  # in which a best response is compared
RESPONSE_SEEDS = 2**32  # added to a trial's seed, so that no best response starts as its rival did

Sides = Mapping[TeamName, str]


class Track(msgspec.Struct):
    team: TeamName
    play_status: int
    places: list[tuple[float, float, float]]  # north, east and down, at each decision


class Result(msgspec.Struct):
    scoring: str  # a digest of how it was scored
    trained_episodes: int
    figures: dict[TeamName, dict[str, float]]  # means over the scored episodes
    scene: list[Track]  # of the first of those
    format: int = FORMAT


def load_result(trial: Trial) -> Result | None:
    """None if the trial has work left."""
    check_unchanged(trial.run, trial.folder)
    try:
        result = read_json(trial.folder / RESULT_NAME, Result, FORMAT)
    except InputError:
        return None
    return result if result.scoring == _digest(trial) else None


def run_trial(trial: Trial) -> None:
    """Safe to repeat: it goes on from wherever it was stopped."""
    run, folder = trial.run, trial.folder
    train_once(run, folder)
    sides = {team: run.side(team) for team in TEAMS}
    sides |= {team: str(folder / f"{team}.onnx") for team in run.learner_classes()}
    evaluation = _score(trial, sides)
    evaluation.save(folder)
    figures = {team: _figures(evaluation, team) for team in TEAMS}
    if trial.response:
        for team in TEAMS:
            place = folder / f"response-{team}-{_digest(trial.response)[:8]}"
            players = {**sides, team: trial.response.side(team)}
            train_once(replace(trial.response, seed=run.seed + RESPONSE_SEEDS, **players), place)
            response = _figures(_score(trial, {**sides, team: str(place / f"{team}.onnx")}), team)
            own = figures[team]
            own |= {f"response_gain_{name}": response[name] - own[name] for name in GAINS}
    episodes = Checkpoint.load(folder).counts.episodes
    result = Result(_digest(trial), episodes, figures, _scene(trial, sides))
    write_whole(folder / RESULT_NAME, msgspec.json.encode(result))


def _digest(subject: Trial | msgspec.Struct) -> str:
    settings = (subject.scoring, subject.response) if isinstance(subject, Trial) else subject
    return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()


def _score(trial: Trial, sides: Sides) -> Evaluation:
    how = trial.scoring
    return evaluate(
        trial.run.scenario, sides["red"], sides["blue"], how.episodes, how.seed, how.physics
    )


def _figures(evaluation: Evaluation, team: TeamName) -> dict[str, float]:
    """`lead`, the team's share in play less the other's, is the zero-sum payoff of the game."""
    summary = evaluation.summary
    survival = {name: summary[name]["survivors"] / summary[name]["size"] for name in TEAMS}
    lead = 2 * survival[team] - sum(survival.values())
    figures = {name: summary[team][name] for name in (*FIGURES, "wins")}
    return figures | {"survival": survival[team], "lead": lead}


def _scene(trial: Trial, sides: Sides) -> list[Track]:
    scenario = trial.run.scenario
    arenas = Arenas(scenario, 1, trial.scoring.physics, trial.scoring.seed)
    arenas.reset([0], [0])
    frozen_teams = {team: TeamPolicy([load_policy(sides[team])], arenas, team) for team in TEAMS}
    tracks = [
        Track(team, col.IN_PLAY, []) for team in TEAMS for _ in range(scenario.team(team).size)
    ]
    while not arenas.referee.over[0]:
        arenas.step({team: frozen.commands() for team, frozen in frozen_teams.items()})
        places = arenas.states[0, :, col.POSITION].round(1).tolist()
        for track, place, play_status in zip(
            tracks, places, arenas.referee.play_status[0].tolist(), strict=True
        ):
            if track.play_status == col.IN_PLAY:
                track.places.append(tuple(place))
                track.play_status = play_status
    return tracks
