"""The board's end of the conversation over SSH."""

import os
import select
import time
from collections import deque

import msgspec

from swarmtag_core.boards.messages import MARK, MAX_REQUEST_BYTES, SILENCE, Record, Refusal, Request

CHUNK = 1 << 20


class SshChannel:
    def __init__(self, incoming: int = 0, outgoing: int = 1) -> None:
        self.open = True  # until the ground machine hangs up or falls silent
        self._incoming, self._outgoing = incoming, outgoing
        self._unfinished = bytearray()
        self._lines: deque[bytearray] = deque()
        self._heard_at = time.monotonic()

    def say(self, message: Record | Refusal | None) -> None:
        """None is only a sign of life."""
        text = b"\n" + MARK + (msgspec.json.encode(message) if message else b"") + b"\n"
        try:
            while text:
                text = text[os.write(self._outgoing, text) :]
        except BrokenPipeError:
            self.open = False

    def listen(self, seconds: float) -> Request | None:
        """The next request, if the rest of it comes within `seconds`. Nonsense is refused."""
        if not self._lines:
            self._read(seconds)
        try:
            return msgspec.json.decode(self._lines.popleft(), type=Request) if self._lines else None
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            self.say(Refusal(f"It cannot read the request ({error}). Run `swarmtag flash`."))
            return None

    def _read(self, seconds: float) -> None:
        if not self.open:
            time.sleep(seconds)
        elif select.select([self._incoming], [], [], seconds)[0]:
            chunk = os.read(self._incoming, CHUNK)
            self._unfinished += chunk
            if b"\n" in chunk:
                *lines, self._unfinished = self._unfinished.split(b"\n")
                self._lines.extend(line for line in lines if line.strip())
            self.open = bool(chunk) and len(self._unfinished) <= MAX_REQUEST_BYTES
            self._heard_at = time.monotonic()
            if self._unfinished:  # a large model on a slow link is no stall
                self.say(None)
        elif time.monotonic() - self._heard_at > SILENCE:
            self.open = False
