"""What the public functions return."""

import io
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from swarmtag_core.errors import suggest
from swarmtag_core.game.declaration import Declaration, in_words
from swarmtag_core.game.scenario import TEAMS

if TYPE_CHECKING:
    from rich.console import RenderableType

TROUBLES = ("failsafes", "dropped_agents", "missed_decisions")

type Rows = list[dict[str, Any]]


def even_rows(rows: Iterable[Mapping[str, Any]]) -> Rows:
    """Every row with every column. A gap is NaN or blank, so that a column keeps one type."""
    rows = list(rows)
    gaps: dict[str, Any] = {name: math.nan for row in rows for name in row}
    gaps |= {name: "" for row in rows for name, value in row.items() if isinstance(value, str)}
    return [gaps | {name: v for name, v in row.items() if v is not None} for row in rows]


class Outcome(ABC):
    """The base of every result. Printed, or in a notebook, it reads as the command's output."""

    def __init_subclass__(cls) -> None:
        """Each class needs a `__repr__` of its own, or `dataclass` gives it one."""
        cls.__repr__ = Outcome.__str__  # type: ignore[method-assign, assignment]

    @abstractmethod
    def _content(self) -> object: ...

    @abstractmethod
    def __rich__(self) -> RenderableType: ...

    def as_dict(self) -> dict[str, Any]:
        """What the command prints with `--json`. JSON has no NaN, so a gap is None."""
        return json.loads(json.dumps(self._content(), default=str), parse_constant=lambda _: None)

    def __str__(self) -> str:
        from rich.console import Console

        text = io.StringIO()
        Console(
            file=text, width=100, markup=False, emoji=False, color_system=None, force_jupyter=False
        ).print(self)
        return text.getvalue().rstrip()


@contextmanager
def keeping(result: Outcome) -> Iterator[None]:
    """Whatever stops the block, such as a full disk or Ctrl-C, carries `result` to the user."""
    try:
        yield
    except BaseException as error:
        error.result = result  # type: ignore[attr-defined]
        raise


@dataclass(frozen=True)
class TeamResult:
    """One team's means per episode. `wins` is a share, and `intervals` has each one's 95%.

    `figures` has the task's own, each of which is an attribute too, as in `result.red.tags`.
    """

    size: int
    figures: dict[str, float]
    survivors: float
    left_arena: float
    close_passes: float
    wins: float
    intervals: dict[str, tuple[float, float] | None]
    policy: str
    policy_sha256: str | None

    def __getattr__(self, name: str) -> float:
        if name not in (figures := vars(self).get("figures", {})):
            raise AttributeError(f"The result has no figure '{name}'. {suggest(name, figures)}")
        return figures[name]

    @classmethod
    def of(cls, team: Mapping[str, Any], task: Declaration) -> TeamResult:
        whole = {**team, "figures": {name: team[name] for name in task.figures}}
        return cls(*(whole[field.name] for field in fields(cls)))


class Result(Outcome):
    """Of `evaluate` or `match`.

    Attributes:
        red, blue: Each team's `TeamResult`.
        episodes: How many were played to their end.
        sim_seconds, wall_seconds: Of play, per episode.
        failsafes: In all episodes together.
        folder: Where its files are, if it left any.
    """

    def __init__(self, summary: dict[str, Any], rows: Rows, folder: Path | None) -> None:
        self._summary, self._rows, self.folder = summary, rows, folder
        self.episodes: int = summary["episodes"]
        self.sim_seconds: float = summary["sim_seconds"]
        self.wall_seconds: float = summary["wall_seconds"]
        self.failsafes: int = summary["failsafes"]
        self._task = msgspec.convert(summary["task"], Declaration)
        self.red, self.blue = (TeamResult.of(summary[team], self._task) for team in TEAMS)

    def table(self) -> Rows:
        """A row for each episode."""
        return even_rows(self._rows)

    def _content(self) -> object:
        return self._summary

    def __rich__(self) -> RenderableType:
        from rich.table import Table
        from rich.text import Text

        caption = f"{self.sim_seconds:.1f} s of play"
        if self.episodes > 1:
            caption = f"Means of {self.episodes} episodes, with 95% intervals; {caption} each"
        for name in TROUBLES:
            if count := self._summary.get(name):
                caption += f"\n{name.replace('_', ' ').capitalize()}: {count:,}"
        table = Table("", caption=caption, caption_justify="left")
        teams = (self.red, self.blue)[: self._task.teams]
        for name, team in zip(TEAMS, teams, strict=False):
            title = Text(f"{name}: {team.size} x {team.policy}", style=name)
            table.add_column(title, justify="right", overflow="fold")
        for figure in self._task.reported:
            table.add_row(in_words(figure), *(self._cell(team, figure) for team in teams))
        return table

    def _cell(self, team: TeamResult, figure: str) -> str:
        mean, interval = getattr(team, figure), team.intervals[figure]
        if self.episodes == 1 or not interval:
            return f"{mean:.4g}" if mean % 1 else f"{mean:g}"
        style = ".0%" if figure == "wins" else ".1%" if self._task.is_share(figure) else ".2f"
        return f"{mean:{style}} ({interval[0]:{style}} to {interval[1]:{style}})"
