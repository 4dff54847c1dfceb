"""Plays an evaluation's worst episodes again, with the agent's own code, and records them."""

import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from swarmtag.terminal.console import say, warn
from swarmtag_core import columns as col
from swarmtag_core.game.fault_schedule import draw_schedule
from swarmtag_core.game.results import Score, versions
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.live.failsafes import FLY, HOLD_MODE, LAND, respond
from swarmtag_core.live.messages import AgentPhase, Inference, Report, Snapshot, pack_array
from swarmtag_core.live.plan import Entry
from swarmtag_core.policy.model import ModelError, Policy
from swarmtag_core.storage.files import explained
from swarmtag_ground.control.events import EventLog
from swarmtag_ground.control.status import Status
from swarmtag_ground.recording.layout import Header
from swarmtag_ground.recording.writer import MessageBatch, RecordingFile
from swarmtag_models.evaluation.episodes import play
from swarmtag_onboard.policy_runner import PolicyRunner
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.fault_model import trace
from swarmtag_sim.physics import Physics

BATCH_STEPS = 25
PHASES: dict[int, AgentPhase] = {FLY: "playing", HOLD_MODE: "holding", LAND: "landing"}


def record_worst(
    scenario: Scenario,
    policies: Mapping[TeamName, Policy],
    physics: Physics,
    seed: int,
    scores: Sequence[Score],
    team: TeamName,
    count: int,
    folder: Path,
) -> None:
    """The worst episodes are those in which the team's standing trailed the other's most."""
    arenas = Arenas(scenario, 1, physics, seed)
    for episode in sorted(range(len(scores)), key=lambda number: scores[number].lead(team))[:count]:
        with explained(path := folder / f"episode-{episode}.mcap"):
            again = _Rerun(arenas, policies, episode).record(path)
        say(f"Recorded {path}")
        if again.row() != scores[episode].row():
            warn(f"{path} ends a little differently: a model rounds otherwise outside a batch.")


class _Rerun:
    def __init__(self, arenas: Arenas, policies: Mapping[TeamName, Policy], episode: int) -> None:
        self._arenas, self._policies, self._episode = arenas, policies, episode
        self._scenario = scenario = arenas.scenario
        self._task = arenas.referee.declaration
        self._entries = {team: Entry(p.name, p.sha256) for team, p in policies.items()}
        instances = [team for team in TEAMS for _ in range(scenario.team(team).size)]
        self._teams: dict[int, TeamName] = dict(enumerate(instances, 1))
        self._runners = [PolicyRunner(policies[team], scenario, team) for team in instances]
        self._faults = [
            trace(draw_schedule(scenario, arenas.seed, episode, vehicle), scenario)
            for vehicle in range(scenario.size)
        ]
        self._failing_steps = [0] * scenario.size
        self._status = Status("play", episode, episode + 1, self._entries)
        self._batch = MessageBatch(statuses=[(0.0, self._status)])
        self._event_log = EventLog(self._teams, self._task)

    def record(self, path: Path) -> Score:
        header = Header(
            secrets.token_hex(8), "eval", time.time(), self._scenario, self._arenas.seed,
            self._teams, [], tuple(self._entries.values()),
            versions("jsbsim", "numba", "onnxruntime"), task=self._task,
        )  # fmt: skip
        with TemporaryDirectory(dir=path.parent) as copies:  # the user's may have been replaced
            models = {p.sha256: Path(copies, p.sha256) for p in self._policies.values()}
            for policy in self._policies.values():
                models[policy.sha256].write_bytes(policy.content)
            with closing(RecordingFile(path, header, models)) as file:
                watch = partial(self._watch, file)
                return play(self._arenas, self._decide, [self._episode], watch)[0].score

    def _watch(self, file: RecordingFile) -> None:
        truth, batch = self._snapshot(), self._batch
        batch.snapshots.append(truth)
        batch.events += self._event_log.on_snapshot(truth)
        if truth.over or len(batch.snapshots) == BATCH_STEPS:
            file.write(batch)
            self._batch = MessageBatch(statuses=[(truth.time, self._status)])

    def _decide(self) -> dict[TeamName, np.ndarray]:
        return {team: self._commands(team) for team in self._scenario.sides}

    def _commands(self, team: TeamName) -> np.ndarray:
        arenas = self._arenas
        own, contacts, mask, _ = observation = arenas.observe(team)
        vehicles = np.flatnonzero(arenas.playing(team)[0]) + self._scenario.members(team).start
        commands = np.full((len(own), col.COMMAND_SIZE), np.nan, np.float32)
        messages = np.full((len(own), self._policies[team].message_size), np.nan, np.float32)
        for row, vehicle in enumerate(vehicles.tolist()):
            seen = pack_array(contacts[row][mask[row] > 0])
            extras = {name: pack_array(each[row]) for name, each in observation.extras.items()}
            try:
                decision, problem = self._runners[vehicle].decide(own[row], seen, **extras), ""
                commands[row] = decision.command
                messages[row] = np.frombuffer(decision.sent, "<f4") if decision.sent else np.nan
            except ModelError as error:
                decision, problem = None, str(error)
            self._report(vehicle, own[row], decision, problem)
        arenas.send(team, messages)
        return commands

    def _report(
        self, vehicle: int, own: np.ndarray, decision: Inference | None, problem: str
    ) -> None:
        """There is no autopilot and no link, so it gives no mode, age or loss."""
        arenas, period = self._arenas, self._scenario.clock.period
        faults = self._faults[vehicle][arenas.referee.steps[0]]
        problem = "its state or its contacts are stale" if faults["late"] else problem
        lasted = self._failing_steps[vehicle] = self._failing_steps[vehicle] + 1 if problem else 0
        if faults["dead"]:
            return
        response = respond(bool(problem), lasted * period, int(faults["ground_silence"]) * period)
        now = arenas.referee.score(0).seconds
        report = Report(
            now, self._episode, PHASES[response], problem, mode="", armed=True,
            policy=self._entries[self._teams[vehicle + 1]].sha256, state_age=None, link_loss=None,
            failsafes=int(arenas.failsafes[0, vehicle]), own=pack_array(own),
            decision=decision if response == FLY else None,
        )  # fmt: skip
        self._batch.reports.append((now, vehicle + 1, report))

    def _snapshot(self) -> Snapshot:
        referee, episode = self._arenas.referee, self._episode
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
            failsafes=self._arenas.failsafes[0].tolist(),
            markers=pack_array(referee.markers[0]),
        )
