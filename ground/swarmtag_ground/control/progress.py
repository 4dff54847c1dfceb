"""How far a run has got: all that a new ground process needs in order to pick it up."""

import msgspec

from swarmtag_core.live.messages import Direction, MatchPhase, Snapshot
from swarmtag_core.live.plan import Plan
from swarmtag_ground.control.episodes import Entries, EpisodeSummary


class Progress(msgspec.Struct, frozen=True):
    picks: dict[int, Entries]  # the teams' policies, by the first episode that they hold for
    to_play: int  # episodes, with this one; 0 while the start is left to the operator
    ending: bool  # whether the run ends at the next landing
    phase: MatchPhase = "preflight"
    episode: int = 0
    paused: bool = False
    withdrawn: frozenset[int] = frozenset()
    ended: bool = False  # by the operator, which nothing takes back
    called_off: tuple[EpisodeSummary, ...] = ()  # the simulator keeps only the finished ones
    carried: Snapshot | None = None  # the last of a simulator that died, with every result

    @classmethod
    def first(cls, plan: Plan) -> Progress:
        return cls({0: plan.entries}, plan.episodes * plan.start_at_once, plan.start_at_once)

    @property
    def direction(self) -> Direction:
        return Direction(self.phase, self.episode, self.paused, self.withdrawn)

    @property
    def entries(self) -> Entries:
        return next(reversed(self.picks.values()))

    def entries_of(self, episode: int) -> Entries:
        return self.picks[max(first for first in self.picks if first <= episode)]
