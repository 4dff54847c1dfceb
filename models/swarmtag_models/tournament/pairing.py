"""Plays one red against one blue, in a process of its own, since entries are not trusted.

A model can hang inside one operation, where nothing stops it, or take its process down. So each
side has a clock of CPU time, on which the system ends the process, and whoever had the turn then
is at fault.
"""

import resource
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from swarmtag_core.errors import InputError, RunError
from swarmtag_core.game.observation import Observation
from swarmtag_core.game.results import Score
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.policy.model import Policy
from swarmtag_core.processes import PRELOADED
from swarmtag_models.evaluation.episodes import BATCH_VEHICLES, play_episodes
from swarmtag_sim.physics import Physics

SECONDS_PER_DECISION = 0.002  # of CPU time; the shipped models need a thousandth of it
MEMORY = 4 * 2**30  # bytes for both models, on Linux
NOBODY = -1


class Rules(NamedTuple):
    scenario: Scenario
    episodes: int
    seed: int
    physics: Physics
    max_bytes: int
    patience: float  # s of CPU time that a model may run over its allowance in a bout


class Finished(NamedTuple):
    scores: list[Score]
    warnings: list[str]


class Forfeit(NamedTuple):
    team: TeamName
    reason: str


class Pairing:
    """Starts at once. `result` waits for it, which takes no time once `pipe` is ready."""

    def __init__(self, rules: Rules, red: Path, blue: Path) -> None:
        PRELOADED.set_forkserver_preload([__name__])
        self._turn = PRELOADED.RawValue(c_int, NOBODY)
        self.pipe, theirs = PRELOADED.Pipe(duplex=False)
        self._process = PRELOADED.Process(target=_play, args=(rules, red, blue, self._turn, theirs))
        self._process.start()
        theirs.close()

    def result(self) -> Finished | Forfeit:
        try:
            return self.pipe.recv()
        except EOFError:
            self._process.join()
            if self._turn.value == NOBODY:
                raise RunError("A pairing broke while no model was running.") from None
            late = self._process.exitcode == -signal.SIGPROF
            reason = "it ran out of time." if late else "it crashed its process."
            return Forfeit(TEAMS[self._turn.value], reason)
        finally:
            self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self.pipe.close()


class _ClockedPolicy(Policy):
    def __init__(self, path: Path, team: TeamName, rules: Rules, turn: c_int) -> None:
        self._team, self._turn = team, turn
        self._seconds_left = self._most_seconds = rules.patience
        with self._on_the_clock():
            try:
                if (size := path.stat().st_size) > rules.max_bytes:
                    raise InputError(f"it holds {size:,} bytes, over {rules.max_bytes:,}.")
                if not path.is_file():
                    raise InputError("it is not a file.")
                super().__init__(path.read_bytes(), path.name)
            except OSError as error:
                raise InputError(f"{error.strerror}.") from None
            self.warnings = self.check_fit(rules.scenario, team)

    def act(self, observation: Observation, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        if self._turn.value != NOBODY:  # the self-test, which is on the clock already
            return super().act(observation, memory)
        allowance = SECONDS_PER_DECISION * len(observation.own)
        self._seconds_left = min(self._seconds_left, self._most_seconds) + allowance
        with self._on_the_clock():
            command, next_memory = super().act(observation, memory)
            if next_memory.shape != memory.shape:
                raise InputError(f"it gave a memory of the shape {next_memory.shape}.")
            return command.astype(np.float32), next_memory.astype(np.float32)

    @contextmanager
    def _on_the_clock(self) -> Iterator[None]:
        """An error leaves the turn as it is, to show whose it was."""
        self._turn.value, started = TEAMS.index(self._team), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, max(self._seconds_left, 1e-6))
        yield
        signal.setitimer(signal.ITIMER_PROF, 0)
        self._seconds_left -= time.process_time() - started
        self._turn.value = NOBODY


def _play(rules: Rules, red: Path, blue: Path, turn: c_int, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent's to act on
    if sys.platform == "linux":
        _, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if hard == resource.RLIM_INFINITY:
            most = psutil.Process().memory_info().data + MEMORY
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
    scenario, physics = rules.scenario, rules.physics
    try:
        paths = zip(TEAMS, (red, blue), strict=True)
        policies = {team: _ClockedPolicy(path, team, rules, turn) for team, path in paths}
        count = max(BATCH_VEHICLES[physics] // scenario.size, 1)
        episodes = range(rules.episodes)
        scores = play_episodes(scenario, policies, physics, rules.seed, count, episodes)
        pipe.send(Finished(scores, policies["red"].warnings + policies["blue"].warnings))
    except Exception as error:  # whatever a model causes in its own turn
        if turn.value == NOBODY:
            raise
        pipe.send(Forfeit(TEAMS[turn.value], str(error) or type(error).__name__))
