"""Plays an evaluation's worst episodes again, with the agent's own code, and records them."""

import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from swarmtag.terminal.console import say, warn
from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.results import Score, versions
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.live.messages import Report, Snapshot, pack_array
from swarmtag_core.live.plan import Entry
from swarmtag_core.policy.model import ModelError
from swarmtag_ground.control.events import EventLog
from swarmtag_ground.control.status import Status
from swarmtag_ground.recording.layout import Header
from swarmtag_ground.recording.writer import MessageBatch, RecordingFile
from swarmtag_models.policies import load_policy, policy_path
from swarmtag_onboard.policy_runner import PolicyRunner
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.physics import Physics

BATCH_STEPS = 25


def record_worst(
    scenario: Scenario,
    sources: Mapping[TeamName, str | Path],
    physics: Physics,
    seed: int,
    scores: Sequence[Score],
    team: TeamName,
    count: int,
    folder: Path,
) -> None:
    """The worst episodes are those in which the team's share in play trailed the other's most."""

    def lead(episode: int) -> float:
        red, blue = (side.survivors / side.size for side in map(scores[episode].team, TEAMS))
        return red - blue if team == "red" else blue - red

    rerun = _Rerun(scenario, sources, physics, seed)
    for episode in sorted(range(len(scores)), key=lead)[:count]:
        path = folder / f"episode-{episode}.mcap"
        try:
            again = rerun.record(episode, path)
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}.") from None
        say(f"Recorded {path}")
        if again.row() != scores[episode].row():
            warn(f"{path} ends a little differently: a model rounds otherwise outside a batch.")


class _Rerun:
    def __init__(
        self,
        scenario: Scenario,
        sources: Mapping[TeamName, str | Path],
        physics: Physics,
        seed: int,
    ) -> None:
        self._scenario, self._seed = scenario, seed
        self._arenas = Arenas(scenario, 1, physics, seed)
        self._policies = {team: load_policy(sources[team]) for team in TEAMS}
        self._entries = {team: Entry(p.name, p.sha256) for team, p in self._policies.items()}
        self._models = {self._entries[team].sha256: policy_path(sources[team]) for team in TEAMS}
        instances = [team for team in TEAMS for _ in range(scenario.team(team).size)]
        self._teams: dict[int, TeamName] = dict(enumerate(instances, 1))

    def record(self, episode: int, path: Path) -> Score:
        scenario, arenas = self._scenario, self._arenas
        header = Header(
            secrets.token_hex(8), "eval", time.time(), scenario, self._seed, self._teams, [],
            tuple(self._entries.values()), versions("jsbsim", "numba", "onnxruntime"),
        )  # fmt: skip
        runners = {v: PolicyRunner(self._policies[t], scenario, t) for v, t in self._teams.items()}
        event_log = EventLog(self._teams)
        arenas.reset([0], [episode])
        with closing(RecordingFile(path, header, self._models)) as file:
            batch = MessageBatch(
                statuses=[(0.0, Status("play", episode, episode + 1, self._entries))]
            )
            while True:
                truth = self._snapshot(episode)
                batch.snapshots.append(truth)
                batch.events += event_log.on_snapshot(truth)
                if truth.over or len(batch.snapshots) == BATCH_STEPS:
                    file.write(batch)
                    batch = MessageBatch(statuses=[(truth.time, batch.statuses[0][1])])
                if truth.over:
                    return truth.score
                arenas.step({team: self._decide(team, runners, truth, batch) for team in TEAMS})

    def _decide(
        self,
        team: TeamName,
        runners: Mapping[int, PolicyRunner],
        truth: Snapshot,
        batch: MessageBatch,
    ) -> np.ndarray:
        own, contacts, mask, _ = self._arenas.observe(team)
        first = self._scenario.members(team).start + 1
        commands = np.full((len(own), col.COMMAND_SIZE), np.nan, np.float32)
        for row, member in enumerate(np.flatnonzero(self._arenas.playing(team)[0]).tolist()):
            seen = pack_array(contacts[row][mask[row] > 0])
            try:
                decision, problem = runners[first + member].decide(own[row], seen), ""
                commands[row] = decision.command
            except ModelError as error:
                decision, problem = None, str(error)
            report = Report(
                truth.time, truth.episode, "playing", problem, mode="commanded", armed=True,
                policy=self._entries[team].sha256, state_age=0.0, link_loss=0.0, failsafes=0,
                own=pack_array(own[row]), decision=decision,
            )  # fmt: skip
            batch.reports.append((truth.time, first + member, report))
        return commands

    def _snapshot(self, episode: int) -> Snapshot:
        referee = self._arenas.referee
        score, over = referee.score(0), bool(referee.over[0])
        return Snapshot(
            time=score.seconds,
            plan="",
            episode=episode,
            over=over,
            states=pack_array(self._arenas.states[0]),
            play_statuses=referee.play_status[0].tolist(),
            held=(referee.held[0] * self._scenario.clock.period).tolist(),
            holding=referee.holding[0].tolist(),
            score=score,
            results={episode: score} if over else {},
            play_wall_seconds=0.0,
            missed=[0] * self._scenario.size,
            dropped=[],
        )
