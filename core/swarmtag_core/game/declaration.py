"""What a task says of itself, as plain data. With it, a match is shown without the task's code."""

from typing import Literal

import msgspec

from swarmtag_core import columns as col
from swarmtag_core.errors import printable
from swarmtag_core.game.intervals import COUNT, Bounds

# What a figure of the score can be. `vehicles` counts the team's own, and `opponents` the others.
# `once` is a count of at most one in an episode.
FigureKind = Literal["count", "once", "vehicles", "opponents", "share", "number"]

# The figures that every task has.
COMMON: dict[str, FigureKind] = {
    "survivors": "vehicles",
    "left_arena": "vehicles",
    "close_passes": "count",
}
SURVIVAL = "survival"  # a team's share in play, which may decide a match in place of a figure
STATUSES = {
    col.IN_PLAY: "in play",
    col.TAGGED: "tagged",
    col.LEFT_ARENA: "left arena",
    col.WITHDRAWN: "withdrawn",
}


class Declaration(msgspec.Struct, frozen=True):
    name: str  # as a scenario gives it
    figures: dict[str, FigureKind]  # the task's own; the first is the one to show
    decided_by: str  # the team with more of this wins
    teams: Literal[1, 2] = 2
    outs: tuple[str, ...] = ()  # the calls by which the task puts a vehicle out
    markers: tuple[str, ...] = ()  # the name of each kind

    def __post_init__(self) -> None:
        if not self.figures or self.decided_by not in (*self.figures, SURVIVAL):
            raise ValueError(f"decided_by must be one of the figures, or '{SURVIVAL}'")

    @property
    def title(self) -> str:
        name = self.name.rpartition(":")[2]
        return name[:1].upper() + name[1:]

    @property
    def headline(self) -> str:
        return next(iter(self.figures))

    @property
    def reported(self) -> tuple[str, ...]:
        """The figures that results give for a team. One that plays alone has no wins."""
        return (*self.figures, *COMMON, *(["wins"] if self.teams > 1 else []))

    @property
    def statuses(self) -> dict[int, str]:
        """The word for each value of a vehicle's play status."""
        own = (out for out in self.outs if out not in STATUSES.values())
        return STATUSES | dict(enumerate(own, col.ABSENT + 1))

    @property
    def has_cones(self) -> bool:
        """Whether the scenario's `[tag]` is part of the game."""
        return STATUSES[col.TAGGED] in self.outs

    def bounds(self, size: int, opponents: int) -> dict[str, Bounds]:
        """What each figure, `wins` and `survival` can be in one episode, for a team of `size`."""
        most = {"vehicles": size, "opponents": opponents, "once": 1, "share": 1}
        known = {kind: Bounds(0, top) for kind, top in most.items()}
        known |= {"count": COUNT, "number": Bounds()}
        kinds = self.figures | COMMON | {"wins": "share", SURVIVAL: "share"}
        return {name: known[kind] for name, kind in kinds.items()}

    def is_share(self, figure: str) -> bool:
        return figure in ("wins", SURVIVAL) or self.figures.get(figure) == "share"

    def describe(self, figure: str, value: float) -> str:
        """Such as `1 tag`, `3 tags` or `coverage 62%`."""
        words = printable(in_words(figure))
        if self.is_share(figure):
            return f"{words} {value:.0%}"
        if self.figures.get(figure) == "number":
            return f"{words} {value:.3g}"
        return f"{value:.4g} {words.removesuffix('s') if value == 1 else words}"


def in_words(name: str) -> str:
    return name.replace("_", " ")


# Recordings that name no task are of this one. A test holds it equal to the class's own.
TAG = Declaration("tag", {"tags": "opponents"}, SURVIVAL, outs=("tagged",))
