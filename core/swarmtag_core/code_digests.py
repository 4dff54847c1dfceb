"""Digests of the user's own code, by which work that is resumed notices an edit."""

import ast
import site
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import sha256
from importlib.util import resolve_name
from pathlib import Path

from swarmtag_core.errors import InputError
from swarmtag_core.plugins import is_plugin, load_plugin
from swarmtag_core.storage.files import read_bytes

OURS = ("swarmtag", "swarmtag_core", "swarmtag_sim", "swarmtag_models")

_imported: dict[str, tuple[object, str]] = {}  # each module's spec, and its file's digest then


def plugin_modules(sources: Iterable[str]) -> list[str]:
    """Imports the module of each of `sources` that is a plug-in, and gives their names."""
    plugins = list(filter(is_plugin, sources))
    for source in plugins:
        load_plugin(source)
    return [source.partition(":")[0] for source in plugins]


def digest_modules(names: Iterable[str]) -> dict[str, str]:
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
