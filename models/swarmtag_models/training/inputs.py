"""What a run takes from outside its settings: frozen models, and the user's own code."""

import ast
import inspect
import site
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from swarmtag_core.errors import InputError
from swarmtag_core.plugins import GIVEN, load_plugin
from swarmtag_core.policy.model import MAX_MODEL_BYTES
from swarmtag_core.storage.files import read_bytes
from swarmtag_models.policies import locate
from swarmtag_models.training.run import Run

OURS = ("swarmtag", "swarmtag_core", "swarmtag_sim", "swarmtag_models")

_imported: dict[str, tuple[object, str]] = {}  # each module's spec, and its file's digest then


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
        modules = [source.partition(":")[0] for source in run.plugins() if source not in code]
        return cls(models, code | _digest_modules(modules))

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


def _digest_modules(names: Iterable[str]) -> dict[str, str]:
    """Of these modules, and of all that they import from their own folder or package."""
    digests = {}
    libraries = {Path(folder) for folder in (*site.getsitepackages(), site.getusersitepackages())}
    waiting = [
        (Path(file).parents[name.count(".") + file.endswith("__init__.py")], name)
        for name in names
        if (file := getattr(sys.modules[name], "__file__", None))
    ]
    while waiting:
        root, name = waiting.pop()
        top, stem = name.partition(".")[0], name.replace(".", "/")
        for file in (f"{stem}.py", f"{stem}/__init__.py"):
            if top in OURS or file in digests or not (root / file).is_file():
                continue
            text = read_bytes(root / file).replace(b"\r\n", b"\n")
            digests[file] = sha256(text).hexdigest()
            _check_imported(name, digests[file], root / file)
            for other in _imports(text, ".".join(Path(file).parent.parts)):
                if root not in libraries or other.partition(".")[0] == top:
                    waiting.append((root, other))
    return digests


def _imports(text: bytes, package: str) -> Iterator[str]:
    """Every name in the text's imports that may be a module."""
    with suppress(SyntaxError, ImportError):  # Python reports these, if the file is ever run
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.ImportFrom):
                yield (base := resolve_name("." * node.level + (node.module or ""), package))
                yield from (f"{base}.{alias.name}" for alias in node.names)
            elif isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)


def _check_imported(name: str, digest: str, path: Path) -> None:
    """Python keeps the code that it imported, whatever the file now says."""
    if spec := getattr(sys.modules.get(name), "__spec__", None):
        if _imported.get(name, (None,))[0] is not spec:  # a reload makes a new one
            _imported[name] = spec, digest
        if _imported[name][1] != digest:
            raise InputError(
                f"{path} was edited after it was imported. Undo that change, or start Python "
                "again or reload the module."
            )
