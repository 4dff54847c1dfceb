"""One job of a study: train, score, and train a best response to each side."""

import hashlib
from pathlib import Path
from statistics import fmean

import msgspec
from msgspec.structs import replace

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.declaration import Declaration
from swarmtag_core.game.scenario import TEAMS, TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_core.storage.files import write_whole
from swarmtag_core.storage.versioned import read_json
from swarmtag_models.evaluation.episodes import Evaluation, decide_by, evaluate, play
from swarmtag_models.experiments.conditions import FORMAT, check_unchanged, train_once
from swarmtag_models.experiments.study.design import Trial
from swarmtag_models.policies import load_policy
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.folder import RunRecord, holds_run
from swarmtag_models.training.run import Run
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.tasks import declare

RESULT_NAME = "result.json"
RESPONSE_SEEDS = 2**32  # above every trial's seed, so that no two runs start alike

type Policies = dict[TeamName, Policy]
type Circle = tuple[float, float, float]  # north, east and radius


class Track(msgspec.Struct, rename={"play_status": "fate"}):
    team: TeamName
    play_status: int
    places: list[tuple[float, float, float]]  # north, east and down, at each decision


class TrialResult(msgspec.Struct):
    scoring: str  # a digest of how it was scored
    trained_episodes: int
    figures: dict[TeamName, dict[str, float]]  # means over the scored episodes; failsafes in all
    scene: list[Track]  # of the first of those
    markers: list[Circle] = []  # as that began
    format: int = FORMAT


def gains(task: Declaration) -> tuple[str, ...]:
    """The figures in which a best response is compared."""
    return (*task.figures, "survivors", "lead")


def load_result(trial: Trial) -> TrialResult | None:
    """None if the trial has work left."""
    for run, folder in [(trial.run, trial.folder), *_responses(trial).values()]:
        check_unchanged(run, folder)
    try:
        result = read_json(trial.folder / RESULT_NAME, TrialResult, FORMAT)
    except InputError:
        return None
    return result if result.scoring == _digest(trial) else None


def run_trial(trial: Trial) -> None:
    """Safe to repeat: it goes on from wherever it was stopped."""
    folder, task = trial.folder, declare(trial.run.scenario)
    train_once(trial.run, folder)
    policies = {team: load_policy(source) for team, source in _sides(trial).items()}
    evaluation = _score(trial, policies)
    evaluation.save(folder)
    figures = {team: _figures(evaluation, team, task) for team in policies}
    for team, (run, place) in _responses(trial).items():
        train_once(run, place)
        against = _score(trial, policies | {team: load_policy(place / f"{team}.onnx")})
        own, response = figures[team], _figures(against, team, task)
        own |= {f"response_gain_{name}": response[name] - own[name] for name in gains(task)}
    episodes = Checkpoint.load(folder).counts.episodes
    result = TrialResult(_digest(trial), episodes, figures, *_scene(trial, policies))
    write_whole(folder / RESULT_NAME, msgspec.json.encode(result))


def _sides(trial: Trial) -> dict[TeamName, str]:
    trained = {team: str(trial.folder / f"{team}.onnx") for team in trial.run.learner_classes()}
    return {team: trained.get(team, trial.run.side(team)) for team in trial.run.scenario.sides}


def _responses(trial: Trial) -> dict[TeamName, tuple[Run, Path]]:
    """Each team's best response, with its folder. One that has begun keeps its seed."""
    if (response := trial.response) is None:
        return {}
    runs = {}
    for number, team in enumerate(TEAMS, 1):
        place = trial.folder / f"response-{team}-{_digest(response)[:8]}"
        seed = trial.run.seed + number * RESPONSE_SEEDS
        seed = RunRecord.load(place).run.seed if holds_run(place) else seed
        players = _sides(trial) | {team: response.side(team)}
        runs[team] = replace(response, seed=seed, **players), place
    return runs


def _digest(subject: Trial | msgspec.Struct) -> str:
    settings = (subject.scoring, subject.response) if isinstance(subject, Trial) else subject
    return hashlib.sha256(msgspec.json.encode(settings)).hexdigest()


def _score(trial: Trial, policies: Policies) -> Evaluation:
    how, red = trial.scoring, policies["red"]
    blue = policies.get("blue", red)
    return evaluate(trial.run.scenario, red, blue, how.episodes, how.seed, how.physics)


def _figures(evaluation: Evaluation, team: TeamName, task: Declaration) -> dict[str, float]:
    summary = evaluation.summary[team]
    figures = {name: summary[name] for name in task.reported}
    figures["survival"] = summary["survivors"] / summary["size"]
    if task.teams > 1:
        figures["lead"] = fmean(score.lead(team) for score in evaluation.scores)
    return figures | {"failsafes": sum(episode.failsafes[team] for episode in evaluation.episodes)}


def _scene(trial: Trial, policies: Policies) -> tuple[list[Track], list[Circle]]:
    scenario = trial.run.scenario
    arenas = Arenas(scenario, 1, trial.scoring.physics, trial.scoring.seed)
    decide = decide_by(policies, arenas)
    tracks = [Track(t, col.IN_PLAY, []) for t in TEAMS for _ in range(scenario.team(t).size)]

    markers: list[Circle] = []

    def trace() -> None:
        if not tracks[0].places:
            shown = (m for m in arenas.referee.markers[0] if m[col.MARKER_PRESENT] != col.HIDDEN)
            markers.extend(m[[col.NORTH, col.EAST, col.MARKER_RADIUS]].tolist() for m in shown)
        for vehicle, track in enumerate(tracks):
            if track.play_status == col.IN_PLAY:
                track.places.append(arenas.states[0, vehicle, col.POSITION].round(1).tolist())
                track.play_status = int(arenas.referee.play_status[0, vehicle])

    play(arenas, decide, [0], trace)
    return tracks, markers
