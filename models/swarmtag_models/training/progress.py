"""Shows a run's progress: a bar on a terminal, and a line now and then in a log."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

from swarmtag_core.game.scenario import TEAMS
from swarmtag_models.training.metrics import Line

LOG_PERIOD = 10.0  # s
RECENT_MATCHES = 100


@contextmanager
def progress_bar(console: Console, samples: int) -> Iterator[Callable[[Line], None]]:
    tags: dict[str, deque[float]] = {team: deque(maxlen=RECENT_MATCHES) for team in TEAMS}
    episodes, logged = 0, time.monotonic()
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=samples)

        def report(line: Line) -> None:
            nonlocal episodes, logged
            ended, episodes = min(line["episodes"] - episodes, RECENT_MATCHES), line["episodes"]
            text = f"{line['samples']:,} samples, {line['physics']}"
            for team, recent in tags.items():
                if f"{team}/tags" in line:
                    recent.extend([line[f"{team}/tags"]] * ended)
                if recent:
                    text += f", {team} tags {sum(recent) / len(recent):.1f}"
            bar.update(task, completed=line["samples"], description=text)
            if bar.disable and time.monotonic() - logged >= LOG_PERIOD:
                console.print(f"{min(line['samples'] / samples, 1):.0%}: {text}")
                logged = time.monotonic()

        yield report
