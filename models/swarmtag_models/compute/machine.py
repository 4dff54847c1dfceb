"""Runs work in processes on this machine. None of them outlives its parent."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from multiprocessing.connection import Connection

from swarmtag_core.errors import RunError
from swarmtag_core.processes import SPAWN
from swarmtag_models.compute.cores import allowed_cores
from swarmtag_models.compute.imports import quick_imports
from swarmtag_models.learning.peers import Peers


class Machine:
    def cores(self) -> int:
        return allowed_cores()

    def run_jobs[Job, Result](
        self, function: Callable[[Job], Result], jobs: Sequence[Job], workers: int
    ) -> Iterator[tuple[Job, Result]]:
        if (workers := min(workers, len(jobs))) <= 1:
            yield from ((job, function(job)) for job in jobs)
            return
        theirs, lifeline = SPAWN.Pipe(duplex=False)
        with ProcessPoolExecutor(workers, SPAWN, _end_with, (theirs,)) as pool, lifeline:
            try:
                futures = {pool.submit(function, job): job for job in jobs}
                pool.submit(int)  # the pool watches a new worker for death only once it is woken
                for future in as_completed(futures):
                    yield futures[future], future.result()
            except BrokenExecutor:
                raise RunError("A worker died. If memory ran out, use fewer --workers.") from None

    @contextmanager
    def run_peers(self, job: Callable[[Peers], None], count: int) -> Iterator[Peers]:
        links, processes = [], []
        try:
            for rank in range(1, count):
                ours, theirs = SPAWN.Pipe()
                arguments = (pickle.dumps(job), Peers(rank, count, [theirs]))
                process = SPAWN.Process(target=_serve, args=arguments)
                process.start()
                theirs.close()
                links.append(ours)
                processes.append(process)
            yield Peers(0, count, links)
        finally:
            for process in processes:
                process.kill()
                process.join()


def _end_with(lifeline: Connection) -> None:
    """Makes this worker end when the pipe closes, as it does however the parent ends."""

    def watch() -> None:
        lifeline.poll(None)
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


def _serve(packed_job: bytes, peers: Peers) -> None:
    # A signal to the whole group is worker 0's to act on. If it dies, its link ends the job.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with quick_imports():
        job = pickle.loads(packed_job)
    peers.serve(job)
