"""The match at a glance, for the terminal, the page and the recording."""

import msgspec

from swarmtag_core.game.results import Score
from swarmtag_core.live.messages import MatchPhase
from swarmtag_ground.control.actions import Action, Receipt
from swarmtag_ground.control.crashes import Crash
from swarmtag_ground.control.episodes import Entries


class Alert(msgspec.Struct, frozen=True):
    cause: str
    vehicles: tuple[int, ...] = ()  # none for one that concerns the station

    def __str__(self) -> str:
        if not self.vehicles:
            return self.cause
        return f"Vehicle{'s' * (len(self.vehicles) > 1)} {span(self.vehicles)}: {self.cause}"


class Status(msgspec.Struct, frozen=True, rename={"paused": "hold", "without_agent": "unmanned"}):
    phase: MatchPhase
    episode: int
    episodes: int  # as far as is known now
    entries: Entries
    score: Score | None = None  # of this episode, once it has begun
    agents: dict[str, int] = {}  # how many are in each phase
    paused: bool = False
    withdrawn: frozenset[int] = frozenset()
    without_agent: dict[int, str] = {}  # vehicles with late agents, and their autopilots' modes
    alerts: list[Alert] = []
    actions: list[Action] = []  # that the operator may take now
    receipt: Receipt | None = None  # of the last control
    page: str = ""  # its address, with the token; only the launcher is told
    crashes: list[Crash] = []  # of the processes that are still dead, and of the ground station
    failure: str = ""  # why the run is over before its end


def gather(causes: dict[int, str]) -> list[Alert]:
    """One alert for each cause, with the vehicles that share it."""
    sharing: dict[str, list[int]] = {}
    for vehicle, cause in causes.items():
        sharing.setdefault(cause, []).append(vehicle)
    return [Alert(cause, tuple(sorted(vehicles))) for cause, vehicles in sharing.items()]


def span(vehicles: tuple[int, ...] | list[int]) -> str:
    """Sorted ids in short, as in `1-4, 7, 8`."""
    runs: list[list[int]] = []
    for vehicle in vehicles:
        if runs and runs[-1][-1] == vehicle - 1:
            runs[-1].append(vehicle)
        else:
            runs.append([vehicle])
    return ", ".join(
        f"{run[0]}-{run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs
    )
