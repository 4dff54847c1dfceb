"""A run's metrics: a line of JSON for each update, and the same for TensorBoard."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from swarmtag_core.storage.files import write_whole
from swarmtag_models.training.checkpoint import Counts

FORMAT = 1
FILE_NAME = "metrics.jsonl"

Line = dict[str, Any]


def read_metrics(folder: Path) -> list[Line]:
    """A last line that a kill cut short is left out."""
    path = folder / FILE_NAME
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]] if path.exists() else []


@contextmanager
def metrics_log(folder: Path, start: Counts) -> Iterator[Callable[[Line], None]]:
    """Gives a function that adds a line. Lines from after `start` go, as that work is lost."""
    kept = [line for line in read_metrics(folder) if line["updates"] <= start.updates]
    write_whole(folder / FILE_NAME, "".join(f"{json.dumps(line)}\n" for line in kept).encode())
    with (
        (folder / FILE_NAME).open("a") as file,
        SummaryWriter(folder / "tensorboard", purge_step=start.samples + 1, flush_secs=10) as board,
    ):

        def add(line: Line) -> None:
            print(json.dumps({"format": FORMAT, **line}), file=file, flush=True)
            for name, value in line.items():
                if isinstance(value, int | float):
                    board.add_scalar(name, value, line["samples"])

        yield add
