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
from importlib.metadata import requires
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import NamedTuple

from swarmtag_core.errors import InputError

# All that the agent imports. What these ask for besides is for their own tools, and is left out.
LIBRARIES = ("fastcrc", "msgspec", "numpy", "onnxruntime", "pymavlink", "pyserial", "pyzmq")
OLDEST_PYTHON = (3, 10)
OLDEST_GLIBC = 17  # 2.17, which the tag manylinux2014 stands for
MACHINES = ("aarch64", "x86_64")


class Target(NamedTuple):
    machine: str
    python: tuple[int, int]
    libc: str

    @property
    def version(self) -> str:
        return "{}.{}".format(*self.python)

    def pip_options(self) -> list[str]:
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


def requirements() -> list[str]:
    """With the bounds that swarmtag itself puts on them."""
    own = {re.split(r"[^\w-]", line)[0]: line for line in requires("swarmtag") or ()}
    return [own.get(name, name) for name in LIBRARIES]


def list_wheels(folder: Path) -> list[Path]:
    if not os.path.isdir(folder):  # noqa: PTH112 (which raises nothing)
        raise InputError(f"{folder} is no folder. Mend `wheels` in the fleet file.")
    wheels = sorted(folder.glob("[!.]*.whl"))
    for wheel in wheels:
        if not zipfile.is_zipfile(wheel):
            raise InputError(f"{wheel} is not a whole wheel. Fetch it again.")
    return wheels


@functools.cache
def read_wheel(path: Path) -> bytes:
    """Once, however many boards it goes to."""
    return path.read_bytes()


def libraries_digest(target: Target, wheels: list[Path] | None) -> str:
    """It changes when a board needs other libraries than it has, and asks no network."""
    wanted = requirements() if wheels is None else [(w.name, w.stat().st_size) for w in wheels]
    facts = (target.machine, target.version, wanted)
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:12]


class WheelCache:
    """Downloads the wheels for each kind of board once, and keeps them."""

    def __init__(self) -> None:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        self._folder = Path(home, "swarmtag", "wheels")
        self._downloads: dict[Target, asyncio.Task[Path]] = {}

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
            arguments = ["download", *options, *requirements(), "--dest"]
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
