"""Shows a live match in the terminal. In a log, it prints each new phase and alert."""

import os
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import starmap

from rich.console import Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from swarmtag.terminal.console import console, say
from swarmtag_core.game.declaration import Declaration
from swarmtag_core.game.scenario import TEAMS
from swarmtag_ground.control.status import Status

WIDEST_BAR = 32  # vehicles
MOST_ALERTS = 4
BROWSER_NICENESS = 10


@contextmanager
def scoreboard(task: Declaration, open_page: bool) -> Iterator[Callable[[Status], None]]:
    live = Live(Text("Starting"), console=console, auto_refresh=False, transient=True)
    last: Status | None = None

    def show(status: Status) -> None:
        nonlocal last
        if last is None:
            say(f"Watch and operate it at {status.page}")
            if open_page:
                open_browser(status.page)
        if not console.is_terminal:
            for line in _lines(status):
                if last is None or line not in _lines(last):
                    say(line)
        elif status != last:
            live.update(draw(status, task), refresh=True)
        last = status

    with live if console.is_terminal else nullcontext():
        yield show


def open_browser(url: str, niceness: int = BROWSER_NICENESS) -> None:
    """A browser that this starts yields to the vehicles' processes."""

    def open_it() -> None:
        if sys.platform == "linux":  # where each thread has a priority, which its children inherit
            os.nice(niceness)
        webbrowser.open(url)

    # A browser in the terminal would not return until it is closed.
    threading.Thread(target=open_it, daemon=True).start()


def draw(status: Status, task: Declaration) -> Group:
    heading = Text(_title(status), "bold")
    table = Table.grid(padding=(0, 2))
    if score := status.score:
        heading.append(f"  {score.seconds:.1f} s", "not bold")
    for team in TEAMS[: task.teams]:
        cells = [Text(team, f"bold {team}"), Text(status.entries[team].name)]
        if score:
            side = score.team(team)
            width = min(side.size, WIDEST_BAR)
            full = -(-side.survivors * width // side.size)
            cells.append(Text("●" * full + "·" * (width - full), team))
            figures = ", ".join(starmap(task.describe, side.figures.items()))
            cells.append(Text(f"{side.survivors} of {side.size} in play, {figures}"))
        table.add_row(*cells)
    agents = ", ".join(f"{count} {phase}" for phase, count in sorted(status.agents.items()))
    alerts = (Text(alert, "yellow") for alert in _alerts(status)[:MOST_ALERTS])
    return Group(heading, table, Text(f"Agents: {agents}", "dim"), *alerts)


def _lines(status: Status) -> list[str]:
    return [_title(status), *(f"Alert: {alert}" for alert in _alerts(status))]


def _alerts(status: Status) -> list[str]:
    """The launcher has already warned of each crash, so only the remedy is given here."""
    remedies = [
        f"The agent of vehicle {v} is dead: `swarmtag control restart {v}`, or `withdraw {v}`"
        if (v := crash.vehicle)
        else "The simulator is dead: `swarmtag control restart simulator`, or `end`"
        for crash in status.crashes
        if "restart" in status.actions
        and crash.process != "ground"
        and crash.vehicle not in status.withdrawn
    ]
    return [*remedies, *map(str, status.alerts)]


def _title(status: Status) -> str:
    waiting = "start" in status.actions
    more = status.episodes - status.episode - 1
    episode = f"Episode {status.episode}" + f" ({more} to follow)" * (more > 0) + ": "
    if status.episodes == 1 or status.phase == "done":
        episode = ""
    note = ", on hold" if status.paused else ", waiting for `swarmtag control start`" * waiting
    return (episode + status.phase + note).capitalize()
