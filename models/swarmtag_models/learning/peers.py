"""All that the workers of a run say to each other: sums, and last words."""

import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, Protocol

import numpy as np

from swarmtag_core.errors import RunError, SwarmtagError


class Pipe(Protocol):
    """An ordered two-way channel, such as a pipe. It raises once its other end is gone."""

    def send(self, message: Any, /) -> None: ...

    def recv(self) -> Any: ...


class PeerLost(RunError):
    """Another worker has gone without a word."""


class Peers:
    """Worker 0 has a link to each of the others in order, and each of those one link to it."""

    def __init__(self, rank: int = 0, count: int = 1, links: Sequence[Pipe] = ()) -> None:
        self.rank, self.count, self._links = rank, count, links

    def total(self, array: np.ndarray) -> np.ndarray:
        """The sum over all workers, the same to the bit for each. All must call it in turn."""
        try:
            if self.rank:
                self._links[0].send(array)
                return self._links[0].recv()
            for link in self._links:
                if isinstance(part := link.recv(), SwarmtagError):
                    raise part
                array = array + part
            for link in self._links:
                link.send(array)
        except EOFError, OSError:
            raise PeerLost("A worker died.") from None
        return array

    def serve(self, job: Callable[[Peers], None]) -> None:
        """Do `job` as one of the other workers. An error of its is raised in worker 0."""
        with suppress(OSError):  # if worker 0 is gone, there is nobody to tell
            try:
                job(self)
            except SwarmtagError as error:
                self._links[0].send(error)
            except Exception:
                failure = f"Worker {self.rank} failed:\n{traceback.format_exc()}"
                self._links[0].send(RunError(failure))
