"""The folder in which a match leaves its plan, models, logs and result."""

import hashlib
from pathlib import Path
from typing import Any

from swarmtag.api.results import Result
from swarmtag.terminal.console import warn
from swarmtag_core.errors import InputError
from swarmtag_core.live.plan import Entry
from swarmtag_core.storage.files import write_json, write_whole
from swarmtag_core.storage.folders import make_folder


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.logs, self.models = self.path / "logs", self.path / "models"
        self.result: Result | None = None  # of the episodes so far
        make_folder(self.models)

    def keep_model(self, name: str, source: Path) -> Entry:
        """Agents load the copy, so the run's record holds the very model that flew."""
        model = source.read_bytes()
        entry = Entry(name, hashlib.sha256(model).hexdigest())
        write_whole(self.models / f"{entry.sha256}.onnx", model)
        return entry

    def write(self, name: str, content: object) -> None:
        """A full disk is only warned of, as it must cost neither the match nor its result."""
        try:
            write_json(self.path / name, content)
        except InputError as error:
            warn(str(error))

    def keep_summary(self, summary: dict[str, Any]) -> None:
        """A new ground process may tell of fewer episodes at first, while it recalls the rest."""
        if not self.result or summary["episodes"] >= self.result.episodes:
            if summary["episodes"]:
                self.result = Result(summary, summary["rows"], self.path)
            self.write("result.json", summary)
