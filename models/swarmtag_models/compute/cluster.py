"""Runs work on a Ray cluster that the user has started. swarmtag never starts one."""

import os

# Ray reads these as it is imported. The second stops it from looking for this machine's address
# by a route to the internet; the cluster's own record of the node serves instead.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import logging
import multiprocessing
import pickle
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError

from swarmtag_core import __version__
from swarmtag_core.errors import InputError, RunError, SwarmtagError
from swarmtag_models.learning.peers import Peers

CONNECT_SECONDS = 5.0
START_SECONDS = 30.0  # for which a run waits for CPUs, before it goes on with the workers it has
RETRIES = 3  # of a job whose worker died


@contextmanager
def join_cluster(address: str) -> Iterator[Cluster]:
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise InputError(f"--ray takes the head node's HOST:PORT, not '{address}'.")
    handler = signal.getsignal(signal.SIGTERM)
    try:
        # Ray would try a wrong address for minutes.
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_SECONDS).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"Cannot join a Ray cluster at {address}: {str(error).rstrip('.')}. Start one with "
            "`ray start`, and run this command on one of its nodes."
        ) from None
    signal.signal(signal.SIGTERM, handler)  # Ray's own would end a run with no checkpoint
    try:
        if not Cluster().cores():
            raise InputError(f"The Ray cluster at {address} has no CPUs. Add a node that has.")
        with redirect_stdout(sys.stderr):  # Ray prints its news, which would spoil --json
            yield Cluster()
    finally:
        ray.shutdown()


class Cluster:
    def cores(self) -> int:
        return int(ray.cluster_resources().get("CPU", 0))

    def run_jobs[Job, Result](
        self, function: Callable[[Job], Result], jobs: Sequence[Job], workers: int
    ) -> Iterator[tuple[Job, Result]]:
        task: Any = ray.remote(num_cpus=1, max_retries=RETRIES)(_work_in)
        waiting, running = iter(jobs), dict[Any, Job]()
        while True:
            for job in islice(waiting, workers - len(running)):
                running[task.remote(str(Path.cwd()), __version__, function, job)] = job
            if not running:
                return
            (done,), _ = ray.wait(list(running))
            try:
                result = _result(done)
            except RayError as error:
                raise RunError(f"Ray lost a job {RETRIES + 1} times: {error}") from None
            yield running.pop(done), result

    @contextmanager
    def run_peers(self, job: Callable[[Peers], None], count: int) -> Iterator[Peers]:
        kind = ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_Peer)
        actors: list[Any] = [kind.remote() for _ in range(min(count - 1, self.cores()))]
        try:
            placed = self._placed(actors)
            work, count = partial(_work_in, str(Path.cwd()), __version__, job), len(placed) + 1
            for rank, actor in enumerate(placed, 1):
                actor.start.remote(pickle.dumps(work), rank, count)
            yield Peers(0, count, [_ActorLink(actor) for actor in placed])
        finally:
            for actor in actors:
                ray.kill(actor)

    def _placed(self, actors: list[Any]) -> list[Any]:
        """Those that find a CPU. The cluster may be busy, or not know yet that a node is lost."""
        deadline = time.monotonic() + START_SECONDS
        calls, ready = {actor.ping.remote(): actor for actor in actors}, list[Any]()
        while len(ready) < min(len(actors), self.cores()) and time.monotonic() < deadline:
            ready, _ = ray.wait(list(calls), num_returns=len(calls), timeout=0.5)
        for call in calls.keys() - ready:
            ray.kill(calls[call])
        return [calls[call] for call in ready]


class _Peer:
    """A Ray actor. Its job runs in a thread, behind the same pipe as in a local worker."""

    def ping(self) -> None:
        pass

    def start(self, pickled_job: bytes, rank: int, count: int) -> None:
        def job(peers: Peers) -> None:
            pickle.loads(pickled_job)(peers)  # here, a package that this node lacks is reported

        self._pipe, theirs = multiprocessing.Pipe()
        serve = Peers(rank, count, [theirs]).serve
        threading.Thread(target=serve, args=(job,), daemon=True).start()

    def send(self, message: Any) -> None:
        self._pipe.send(message)

    def recv(self) -> Any:
        return self._pipe.recv()


class _ActorLink:
    """An actor takes its calls in order, so only `recv` need wait for one."""

    def __init__(self, actor: Any) -> None:
        self._actor = actor

    def send(self, message: Any) -> None:
        self._actor.send.remote(message)

    def recv(self) -> Any:
        try:
            return _result(self._actor.recv.remote())
        except RayError as error:
            raise EOFError from error


def _work_in[Job, Result](
    folder: str, version: str, function: Callable[[Job], Result], job: Job
) -> Result:
    """Paths and the user's own modules are found as they are where the command was given."""
    node = f"The Ray node {socket.gethostname()}"
    if version != __version__:
        raise InputError(f"{node} has swarmtag {__version__}. Install {version} there.")
    if not Path(folder).is_dir():
        raise InputError(f"{node} has no folder {folder}. Run from one that all nodes share.")
    os.chdir(folder)
    return function(job)


def _result(call: Any) -> Any:
    """A `RayError` from here means that the worker is lost. An error of the work is ours."""
    try:
        return ray.get(call)
    except RayTaskError as error:
        if isinstance(error.cause, SwarmtagError):
            raise error.cause from None
        raise RunError(f"A worker on Ray failed:\n{error}") from None
