"""Plays one red against one blue, in a process of its own, since entries are not trusted.

A model can hang inside one operation, where nothing stops it, or take its process down. So each
side has a clock of CPU time, on which the system ends the process, and whoever had the turn then
is at fault.
"""

import os
import resource
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from ctypes import c_int
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple

import numpy as np

from swarmtag_core.errors import RunError, SwarmtagError
from swarmtag_core.game.observation import Observation
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_core.policy.model import Outputs, Policy
from swarmtag_core.processes import PRELOADED
from swarmtag_models.evaluation.episodes import Episode, play_policies
from swarmtag_sim.physics import Physics

SECONDS_PER_DECISION = 0.002  # of CPU time; the shipped models need a thousandth of it
MEMORY = 4 * 2**30  # bytes for each model, on Linux
NOBODY = -1


class Rules(NamedTuple):
    scenario: Scenario
    episodes: int
    seed: int
    physics: Physics
    patience: float  # s of CPU time that a model may run over its allowance in a pairing
    memory: int = MEMORY


class Entrant(NamedTuple):
    file: str  # its name
    model: bytes


class Finished(NamedTuple):
    episodes: list[Episode]
    warnings: list[str]


class Forfeit(NamedTuple):
    team: TeamName
    reason: str


class Pairing:
    """Starts at once. `result` waits for it, which takes no time once `pipe` is ready."""

    def __init__(self, rules: Rules, red: Entrant, blue: Entrant) -> None:
        PRELOADED.set_forkserver_preload([__name__])
        self._turn = PRELOADED.RawValue(c_int, NOBODY)
        self.pipe, theirs = PRELOADED.Pipe(duplex=False)
        self._process = PRELOADED.Process(target=_play, args=(rules, red, blue, self._turn, theirs))
        self._process.start()
        theirs.close()

    def result(self) -> Finished | Forfeit:
        try:
            if isinstance(answer := self.pipe.recv(), SwarmtagError):
                raise answer
            return answer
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


class _MeteredPolicy(Policy):
    """Has its own accounts of CPU time and of memory, which run only in its turns."""

    def __init__(self, entry: Entrant, team: TeamName, rules: Rules, turn: c_int) -> None:
        self._team, self._turn = team, turn
        self._seconds_left = self._most_seconds = rules.patience
        self._bytes_left = rules.memory
        with self._its_turn():
            super().__init__(entry.model, entry.file)
            self.warnings = self.check_fit(rules.scenario, team, batched=True)

    def decide(self, observation: Observation, memory: np.ndarray) -> Outputs:
        if self._turn.value != NOBODY:  # the self-test, which is in its turn already
            return super().decide(observation, memory)
        allowance = SECONDS_PER_DECISION * len(observation.own)
        self._seconds_left = min(self._seconds_left, self._most_seconds) + allowance
        with self._its_turn():
            outputs = super().decide(observation, memory)
            return Outputs(*(output.astype(np.float32) for output in outputs))

    @contextmanager
    def _its_turn(self) -> Iterator[None]:
        """An error leaves the turn as it is, to show whose it was."""
        self._turn.value, started = TEAMS.index(self._team), time.process_time()
        signal.setitimer(signal.ITIMER_PROF, max(self._seconds_left, 1e-6))
        with self._memory_limit() if sys.platform == "linux" else nullcontext():
            yield
        signal.setitimer(signal.ITIMER_PROF, 0)
        self._seconds_left -= time.process_time() - started
        self._turn.value = NOBODY

    @contextmanager
    def _memory_limit(self) -> Iterator[None]:
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        most = _data_bytes() + self._bytes_left
        limit = most if soft == resource.RLIM_INFINITY else min(most, soft)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, hard))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))
        self._bytes_left = most - _data_bytes()


def _data_bytes() -> int:
    """Read directly, which is quicker than through psutil: it is needed four times a step."""
    return int(Path("/proc/self/statm").read_bytes().split()[5]) * resource.getpagesize()


def _play(rules: Rules, red: Entrant, blue: Entrant, turn: c_int, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent's to act on
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        entries = zip(TEAMS, (red, blue), strict=True)
        policies = {team: _MeteredPolicy(entry, team, rules, turn) for team, entry in entries}
        numbers = range(rules.episodes)
        episodes, _ = play_policies(rules.scenario, policies, rules.physics, rules.seed, numbers)
        pipe.send(Finished(episodes, policies["red"].warnings + policies["blue"].warnings))
    except Exception as error:  # whatever a model causes in its own turn
        if turn.value != NOBODY:
            pipe.send(Forfeit(TEAMS[turn.value], str(error) or type(error).__name__))
        elif isinstance(error, SwarmtagError):
            pipe.send(error)
        else:
            raise


def _end_with_parent() -> None:
    PRELOADED.parent_process().join()
    os._exit(0)
