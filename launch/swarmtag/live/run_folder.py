"""The folder in which a match leaves its plan, models, logs and result."""

import hashlib
from pathlib import Path

from swarmtag_core.live.plan import Entry
from swarmtag_core.storage.files import write_json, write_whole
from swarmtag_core.storage.folders import make_folder


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.logs, self.models = self.path / "logs", self.path / "models"
        make_folder(self.models)

    def keep_model(self, name: str, source: Path) -> Entry:
        """Agents load the copy, so the run's record holds the very model that flew."""
        model = source.read_bytes()
        entry = Entry(name, hashlib.sha256(model).hexdigest())
        write_whole(self.models / f"{entry.sha256}.onnx", model)
        return entry

    def write(self, name: str, content: object) -> None:
        write_json(self.path / name, content)
