"""The base of every task."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from msgspec import Meta

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, suggest
from swarmtag_core.game.declaration import FigureKind
from swarmtag_core.game.pillars import pillar_array
from swarmtag_core.game.scenario import TEAMS, Scenario, TeamName
from swarmtag_sim.tasks.markers import Markers

type Terms = Mapping[str, Any]  # by name, each an array that broadcasts to [arenas, vehicles]
Positive = Annotated[float, Meta(gt=0)]  # for an option


class Task:
    """The part of a game that a researcher changes. One object keeps it in many arenas at once.

    An annotated class attribute, such as `radius: float = 20.0`, is an option, which the
    scenario's `[options]` may set. A subclass adds to its parents' `figures`, `rewards` and `outs`.

    Attributes:
        teams: 2, or 1 where red plays alone.
        figures: The kind of each figure of the score. The first is the one to show.
        decided_by: The figure of which the winner has more, or `survival` for the share in play.
            By default, the first.
        rewards: The default weight of each reward term that `judge` returns.
        outs: The calls that `put_out` may make.
        scenario, arenas: The scenario, and the number of arenas.
        team: [vehicles], `RED` or `BLUE`. Red comes first in every array of vehicles.
        pillars: [pillars, PILLAR_SIZE], the scenario's.
        in_play: [arenas, vehicles]. It is false throughout an arena whose match is over.
        acted: [arenas, vehicles]: in play when this step began.
        seconds: [arenas], of play at the end of this step.
        score: For each figure, [arenas, 2]: red's and blue's so far. A match begins with zeros.
        over: [arenas]. Set it to end a match. The clock ends one too, as does an empty team.
        held, holding: [arenas, vehicles]: a count of decision steps that each vehicle is told, and
            the vehicle, or `NOBODY`, to which the page draws a line from it.
    """

    teams: ClassVar[Literal[1, 2]] = 2
    figures: ClassVar[dict[str, FigureKind]] = {}
    decided_by: ClassVar[str] = ""
    rewards: ClassVar[dict[str, float]] = {}
    outs: ClassVar[tuple[str, ...]] = ()

    def __init__(self, scenario: Scenario, arenas: int, statuses: Mapping[str, int]) -> None:
        self.scenario, self.arenas = scenario, arenas
        shape = (arenas, scenario.size)
        self.team = np.repeat([col.RED, col.BLUE], [scenario.red.size, scenario.blue.size])
        self.pillars = pillar_array(scenario)
        self.in_play, self.acted = np.zeros(shape, bool), np.zeros(shape, bool)
        self.seconds = np.zeros(arenas)
        self.score: dict[str, np.ndarray] = {}
        self.over = np.zeros(arenas, bool)
        self.held = np.zeros(shape, np.int32)
        self.holding = np.full(shape, col.NOBODY, np.int32)
        self.play_status = np.full(shape, col.IN_PLAY, np.int8)
        self.markers: dict[str, Markers] = {}
        self.is_set_up = False
        self._statuses = statuses

    def setup(self) -> None:
        """Add the markers, and make the task's own arrays, each with the arena as first axis."""

    def start(self, arena: int, states: np.ndarray, rng: np.random.Generator) -> None:
        """Begin a match in one arena: place its markers, and reset its part of the task's arrays.

        `states`, [vehicles, STATE_SIZE], has the scenario's rows. Change positions and yaws in it
        for another start. Draw every random number from `rng`.
        """

    def judge(self, before: np.ndarray, after: np.ndarray) -> Terms:
        """Make the calls for one decision step, update `score`, and return the reward terms.

        `before` and `after` are the true states, [arenas, vehicles, STATE_SIZE]. A term that is
        left out is zero.
        """
        raise NotImplementedError

    def add_markers(
        self, kind: str, count: int = 1, radius: float = 0.0, team: TeamName | None = None
    ) -> Markers:
        """In `setup`: things that vehicles sense and the page draws. `start` places them."""
        if self.is_set_up:
            raise InputError("Add markers in `setup`. Later they can be moved, or hidden.")
        if not isinstance(kind, str):
            raise InputError(f"The markers' kind comes first, and is a name, not {kind!r}.")
        if kind in self.markers:
            raise InputError(f"There are markers of the kind '{kind}' already.")
        if team not in (None, *TEAMS):
            raise InputError(f"team is 'red', 'blue' or None, not {team!r}.")
        owner = TEAMS.index(team) if team else col.NOBODY
        self.markers[kind] = Markers(self.arenas, count, len(self.markers), radius, owner)
        return self.markers[kind]

    def put_out(self, vehicles: np.ndarray, call: str) -> np.ndarray:
        """Take those of a mask, [arenas, vehicles], out of play. Returns those that were in it."""
        if call not in self._statuses:
            known = suggest(call, self._statuses) if self._statuses else ""
            raise InputError(f"'{call}' is not in the task's `outs`. {known}".rstrip())
        out = vehicles & self.in_play
        if out.dtype != bool:  # integers would index whole arenas
            raise InputError(f"`put_out` takes a mask of bools, not {out.dtype}.")
        self.play_status[out], self.in_play[out] = self._statuses[call], False
        return out

    def by_team(self, values: np.ndarray) -> np.ndarray:
        """Sums [arenas, vehicles, ...] over each team, to [arenas, 2, ...]."""
        reds = self.scenario.red.size
        return np.stack([values[:, :reds].sum(1), values[:, reds:].sum(1)], 1)
