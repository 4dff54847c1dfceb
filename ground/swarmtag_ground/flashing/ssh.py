"""One conversation with a board, through the user's own `ssh`."""

import asyncio
import contextlib
import os
import shlex
import signal
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Iterable
from pathlib import Path
from subprocess import PIPE
from typing import Any

import msgspec

from swarmtag_core.boards.messages import KEEP_ALIVE, MARK, Refusal
from swarmtag_core.errors import InputError, RunError

INSTALLER = Path(__file__).with_name("installer.py")
CHUNK = 1 << 18
PARTING = 3.0  # s for the board to wind up


def ssh_command(host: str, python: str, script_size: int) -> list[str]:
    """Host keys are checked as the user's configuration says. One that is unknown is an error."""
    config = ["-F", path] if (path := os.environ.get("SWARMTAG_SSH_CONFIG")) else []
    options = ["-T", "-o", "BatchMode=yes", "-o", "RemoteCommand=none"]
    script = f"import sys; exec(sys.stdin.buffer.read({script_size}))"
    remote = shlex.join([python.removeprefix("~/"), "-I", "-c", script])
    return ["ssh", *config, *options, "--", host, remote]


def read_answer[T](line: bytes, kind: type[T]) -> T:
    try:
        answer = msgspec.json.decode(line, type=dict)
        if answer.get("type") == Refusal.__name__:
            raise InputError(msgspec.convert(answer, Refusal).reason)
        return msgspec.convert(answer, kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise RunError(f"Its answer makes no sense ({error}). Flash with --reset.") from None


class SshSession:
    """A board that refuses raises `InputError`, and one that is lost raises `RunError`."""

    def __init__(self, process: Any, patience: float) -> None:
        self.output: deque[str] = deque(maxlen=200)  # the board's and ssh's last lines
        self.lost = False
        self._process, self.patience = process, patience
        self._stirred_at = time.monotonic()
        self._answers: asyncio.Queue[bytes] = asyncio.Queue()  # a blank one ends them
        self._sending = asyncio.Lock()
        self._reader = asyncio.create_task(self._gather_output())
        self._chores = [asyncio.create_task(job) for job in (self._listen(), self._keep_alive())]

    @classmethod
    async def begin(cls, host: str, python: str, patience: float) -> SshSession:
        """`patience` is the time in seconds for which the board may stall."""
        script = INSTALLER.read_bytes()
        command = ssh_command(host, python, len(script))
        try:
            # In a session of its own, Ctrl-C leaves it for an orderly end.
            process = await asyncio.create_subprocess_exec(
                *command, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
            )
        except FileNotFoundError:
            raise InputError("This machine has no `ssh`. Install OpenSSH's client.") from None
        assert process.stdin
        process.stdin.write(script)
        return cls(process, patience)

    async def ask[T](self, request: object, kind: type[T], files: Iterable[bytes] = ()) -> T:
        """Send a request with the files that belong to it, and await the answer."""
        async with self._sending:
            with contextlib.suppress(ConnectionError):  # its last words say why
                for content in (msgspec.json.encode(request) + b"\n", *files):
                    for at in range(0, len(content), CHUNK):
                        self._process.stdin.write(content[at : at + CHUNK])
                        await self._unless_stalled(self._process.stdin.drain())
        return await self._unless_stalled(self.hear(kind))

    async def hear[T](self, kind: type[T]) -> T:
        """The board's next answer, however long it takes."""
        if not self.lost and (line := await self._answers.get()):
            return read_answer(line, kind)
        self.lost = True
        await asyncio.wait([self._reader], timeout=PARTING)
        said = " ".join(list(self.output)[-2:])
        raise RunError(f"SSH ended: {said}" if said else "The connection was lost.")

    async def end(self) -> None:
        self._process.stdin.close()
        try:
            await asyncio.wait([self._reader], timeout=0 if self.lost else PARTING)
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)  # with any ProxyCommand
            for task in (self._reader, *self._chores):
                task.cancel()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._process.wait(), PARTING)

    async def _unless_stalled[T](self, work: Awaitable[T]) -> T:
        task, self._stirred_at = asyncio.ensure_future(work), time.monotonic()
        try:
            while (left := self._stirred_at + self.patience - time.monotonic()) > 0:
                await asyncio.wait([task], timeout=left)
                if task.done():
                    return task.result()
        finally:
            task.cancel()
        self.lost = True
        raise RunError(f"No answer in {self.patience:g} s, the --timeout.")

    async def _listen(self) -> None:
        async for line in _lines(self._process.stdout):
            if line.startswith(MARK):
                self._stirred_at = time.monotonic()
                if answer := line.removeprefix(MARK).strip():
                    self._answers.put_nowait(answer)
        self._answers.put_nowait(b"")

    async def _gather_output(self) -> None:
        async for line in _lines(self._process.stderr):
            self.output.append(line.decode(errors="replace").rstrip())

    async def _keep_alive(self) -> None:
        while True:
            await asyncio.sleep(KEEP_ALIVE)
            async with self._sending:
                if not self._process.stdin.is_closing():
                    self._process.stdin.write(b"\n")


async def _lines(stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
    """Of an endless line only the end is kept."""
    unfinished = b""
    while chunk := await stream.read(CHUNK):
        *lines, unfinished = (unfinished[-CHUNK:] + chunk).split(b"\n")
        for line in lines:
            yield line
