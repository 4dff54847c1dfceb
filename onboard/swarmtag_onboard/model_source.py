"""Where an agent gets its model."""

import re
from pathlib import Path
from typing import Protocol

from swarmtag_core.errors import InputError
from swarmtag_core.policy import CPU_PROVIDER
from swarmtag_core.policy.model import Policy


class ModelSource(Protocol):
    def take(self, sha256: str) -> Policy:
        """The model that the ground station names, or else the one there is.

        The agent reports what it got, and the pre-flight check refuses a wrong one.
        """


class OneModel:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy

    def take(self, sha256: str) -> Policy:
        return self._policy


class ModelFolder:
    """Files named `<sha256>.onnx`."""

    def __init__(self, folder: Path, provider: str = CPU_PROVIDER) -> None:
        self._folder, self._provider = folder, provider

    def take(self, sha256: str) -> Policy:
        if not re.fullmatch("[0-9a-f]{64}", sha256):
            raise InputError("The ground station named no model by its SHA-256.")
        return Policy.load(self._folder / f"{sha256}.onnx", self._provider)
