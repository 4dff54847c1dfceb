"""Shows a training run's samples, and each team's tags in its latest matches."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean

from swarmtag.terminal.console import progress_bar
from swarmtag_core.game.scenario import TEAMS
from swarmtag_models.training.metrics import Line

RECENT_MATCHES = 100


@contextmanager
def training_progress(samples: int) -> Iterator[Callable[[Line], None]]:
    tags = {team: deque[float](maxlen=RECENT_MATCHES) for team in TEAMS}
    episodes = 0
    with progress_bar(samples, "Starting") as advance:

        def report(line: Line) -> None:
            nonlocal episodes
            ended, episodes = min(line["episodes"] - episodes, RECENT_MATCHES), line["episodes"]
            text = f"{line['samples']:,} samples, {line['physics']}"
            for team, recent in tags.items():
                if f"{team}/tags" in line:
                    recent.extend([line[f"{team}/tags"]] * ended)
                if recent:
                    text += f", {team} tags {fmean(recent):.1f}"
            advance(line["samples"], text)

        yield report
