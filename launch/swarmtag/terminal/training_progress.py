"""Shows a training run's samples, and each team's score in its latest matches."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from statistics import fmean

from swarmtag.terminal.console import progress_bar
from swarmtag_core.game.declaration import Declaration
from swarmtag_core.game.scenario import TEAMS
from swarmtag_models.training.metrics import Line

RECENT_MATCHES = 100


@contextmanager
def training_progress(samples: int, task: Declaration) -> Iterator[Callable[[Line], None]]:
    figure = task.headline
    style = ".0%" if task.is_share(figure) else ".1f"
    scores = {team: deque[float](maxlen=RECENT_MATCHES) for team in TEAMS}
    episodes = 0
    with progress_bar(samples, "Starting") as advance:

        def report(line: Line) -> None:
            nonlocal episodes
            ended, episodes = min(line["episodes"] - episodes, RECENT_MATCHES), line["episodes"]
            text = f"{line['samples']:,} samples, {line['physics']}"
            for team, recent in scores.items():
                if f"{team}/{figure}" in line:
                    recent.extend([line[f"{team}/{figure}"]] * ended)
                if recent:
                    text += f", {team} {figure} {fmean(recent):{style}}"
            advance(line["samples"], text)

        yield report
