"""What a run takes from outside its settings: frozen models, and the user's own code."""

import inspect
from contextlib import suppress
from hashlib import sha256
from typing import Any, NamedTuple

import cloudpickle

from swarmtag_core.code_digests import digest_modules, plugin_modules
from swarmtag_core.plugins import GIVEN, load_plugin
from swarmtag_core.policy.model import MAX_MODEL_BYTES
from swarmtag_core.storage.files import read_bytes
from swarmtag_models.policies import locate
from swarmtag_models.training.run import Run


class Inputs(NamedTuple):
    """Read once, so that every worker and the run's record have the same."""

    opponents: dict[str, bytes]  # each frozen model that exists yet
    code: dict[str, str]  # the SHA-256 of each of the user's files, and of plug-ins that have none

    @classmethod
    def read(cls, run: Run) -> Inputs:
        paths = {source: path for source in run.opponents() if (path := locate(source)).is_file()}
        models = {
            name: read_bytes(path, MAX_MODEL_BYTES, "a model") for name, path in paths.items()
        }
        code = {source: _digest_definition(plugin) for source, plugin in _fileless(run).items()}
        modules = plugin_modules(source for source in run.plugins() if source not in code)
        return cls(models, code | digest_modules(modules))

    def digests(self, run: Run) -> tuple[str | None, ...]:
        """Of each of `run.opponents()`."""
        known = {source: sha256(model).hexdigest() for source, model in self.opponents.items()}
        return tuple(map(known.get, run.opponents()))


def pack_plugins(run: Run) -> bytes:
    """Those that another process cannot import."""
    return cloudpickle.dumps(_fileless(run))


def _fileless(run: Run) -> dict[str, Any]:
    """Plug-ins that a script, a notebook or a function defines."""
    plugins = {source: load_plugin(source) for source in run.plugins()}
    return {s: plugin for s, plugin in plugins.items() if s in GIVEN or s.startswith("__main__:")}


def _digest_definition(plugin: Any) -> str:
    """Of its own functions alone: the rest of a script changes in order to resume."""
    bases = [
        base for base in getattr(plugin, "__mro__", ()) if base.__module__ == plugin.__module__
    ]
    digest = sha256()
    for part in [value for base in bases for value in vars(base).values()] or [plugin]:
        if inspect.isfunction(function := inspect.unwrap(part)):
            with suppress(OSError):  # text from stdin or `exec` is kept nowhere
                digest.update(inspect.getsource(function).encode())
    return digest.hexdigest()
