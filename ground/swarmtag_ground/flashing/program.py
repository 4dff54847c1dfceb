"""The part of swarmtag that a board runs, taken from the files that are installed here."""

import functools
import hashlib
import io
import zipfile
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

PACKAGES = ("swarmtag_core", "swarmtag_onboard")
SUFFIXES = {".py", ".service"}


class Program(NamedTuple):
    archive: bytes
    digest: str


@functools.cache
def pack_program() -> Program:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for package in PACKAGES:
            spec = find_spec(package)
            assert spec and spec.origin
            folder = Path(spec.origin).parent
            for path in sorted(folder.rglob("*")):
                if path.suffix in SUFFIXES and not path.name.startswith("."):
                    # A bare ZipInfo has no date, so the same files give the same digest.
                    name = zipfile.ZipInfo(str(path.relative_to(folder.parent)))
                    packed.writestr(name, path.read_bytes())
    return Program(archive.getvalue(), hashlib.sha256(archive.getvalue()).hexdigest()[:12])
