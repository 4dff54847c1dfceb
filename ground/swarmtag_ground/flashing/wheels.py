"""Gathers a board's libraries on the ground machine, so that the board needs no internet."""

import asyncio
import functools
import hashlib
import os
import re
import shlex
import sys
import tempfile
import zipfile
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from swarmtag_core.errors import InputError

# All that the agent imports. What these ask for besides is for their own tools, and is left out.
LIBRARIES = {
    "fastcrc": "0.5.0",
    "msgspec": "0.23.0",
    "numpy": "2.5.5",
    "onnxruntime": "1.32.0",
    "pymavlink": "2.4.50",
    "pyserial": "3.5",
    "pyzmq": "27.3.0",
}
# The last versions with a wheel for an older Python.
HELD_BACK = {(3, 10): {"numpy": "2.2.6", "onnxruntime": "1.23.2"}, (3, 11): {"numpy": "2.4.6"}}
OLDEST_PYTHON, NEWEST_PYTHON = (3, 10), (3, 14)
OLDEST_GLIBC = 17  # 2.17, which the tag manylinux2014 stands for
MACHINES = ("aarch64", "x86_64")


class Target(NamedTuple):
    machine: str
    python: tuple[int, int]
    libc: str

    @property
    def version(self) -> str:
        return "{}.{}".format(*self.python)

    def requirements(self) -> list[str]:
        versions = LIBRARIES | HELD_BACK.get(self.python, {})
        return [f"{name}=={version}" for name, version in versions.items()]

    def pip_options(self) -> list[str]:
        if self.python > NEWEST_PYTHON:
            raise InputError(
                f"ONNX Runtime {LIBRARIES['onnxruntime']} has no wheel for its Python, "
                f"{self.version}. Name an older one as `python` in the fleet file."
            )
        glibc = re.fullmatch(r"glibc-2\.(\d{2})", self.libc)
        if self.machine not in MACHINES or not glibc:
            raise InputError(
                f"ONNX Runtime has no wheel for {self.machine} with this C library. Use a 64-bit "
                "OS with glibc, or name a folder of your own wheels as `wheels` in the fleet file."
            )
        # pip takes each tag literally, and prefers the first.
        tags = [f"manylinux_2_{minor}" for minor in range(int(glibc[1]), OLDEST_GLIBC - 1, -1)]
        platforms = [f"--platform={tag}_{self.machine}" for tag in (*tags, "manylinux2014")]
        return ["--no-deps", "--only-binary=:all:", f"--python-version={self.version}", *platforms]


def list_wheels(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112 (which raises nothing)
        raise InputError(f"{folder} is no folder. Mend `wheels` in the fleet file.")
    wheels = sorted(folder.glob("[!.]*.whl"))
    for wheel in wheels:
        try:
            _fingerprint(wheel)
        except OSError, zipfile.BadZipFile:
            raise InputError(f"{wheel} is not a whole wheel. Fetch it again.") from None
    return wheels


def libraries_digest(target: Target, wheels: list[Path] | None) -> str:
    """It changes when a board needs other libraries than it has, and asks no network."""
    wanted = target.requirements() if wheels is None else [*map(_fingerprint, wheels)]
    facts = (target.machine, target.version, wanted)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


def _fingerprint(wheel: Path) -> tuple[str, list[int]]:
    """It tells a rebuilt wheel from the last, and reads only its index."""
    with zipfile.ZipFile(wheel) as archive:
        return wheel.name, [member.CRC for member in archive.infolist()]


class WheelCache:
    """Downloads the wheels for each kind of board once, and keeps them."""

    def __init__(self) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        self._folder = Path(home, "swarmtag", "wheels")
        self._downloads: dict[Target, asyncio.Task[Path]] = {}
        self.read = functools.cache(Path.read_bytes)  # once, however many boards a wheel goes to

    async def gather(self, target: Target) -> list[Path]:
        if target not in self._downloads:
            self._downloads[target] = asyncio.create_task(self._download(target))
        return list_wheels(await self._downloads[target])

    async def _download(self, target: Target) -> Path:
        options = target.pip_options()
        name = f"{target.machine}-python{target.version}-{target.libc}"
        folder = self._folder / f"{name}-{libraries_digest(target, None)}"
        if folder.exists():
            return folder
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
            arguments = ["download", *options, *target.requirements(), "--dest"]
            partial = Path(scratch, "wheels")
            command = [sys.executable, "-m", "pip", *arguments, str(partial)]
            pip = await asyncio.create_subprocess_exec(*command, stdout=DEVNULL, stderr=PIPE)
            try:
                _, said = await pip.communicate()
            except asyncio.CancelledError:
                pip.kill()
                await pip.wait()
                raise
            if pip.returncode:
                cause = said.decode(errors="replace").strip().rpartition("\n")[2]
                raise InputError(
                    f"pip could not gather its wheels ({cause}). With no internet here, run this "
                    f"elsewhere and copy the folder to {folder}: pip {shlex.join(arguments)} wheels"
                )
            if not folder.exists():
                partial.rename(folder)
        return folder
