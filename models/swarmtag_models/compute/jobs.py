"""Where work runs: on this machine, or on a Ray cluster. The work is the same code on both."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Protocol

from swarmtag_models.compute.extras import require_extra
from swarmtag_models.compute.machine import Machine
from swarmtag_models.learning.peers import Peers


class Computer(Protocol):
    def cores(self) -> int: ...

    def run_jobs[Job, Result](
        self, function: Callable[[Job], Result], jobs: Sequence[Job], workers: int
    ) -> Iterator[tuple[Job, Result]]:
        """Independent jobs, `workers` at a time."""

    def run_peers(self, job: Callable[[Peers], None], count: int) -> AbstractContextManager[Peers]:
        """Runs `job` as workers 1 and up, and gives the peers of worker 0, which is the caller.

        There may be room for fewer than `count`.
        """


def computer_at(ray: str | None) -> AbstractContextManager[Computer]:
    """The Ray cluster at this HOST:PORT, or else this machine."""
    if ray is None:
        return nullcontext(Machine())
    require_extra("ray")
    from swarmtag_models.compute.cluster import join_cluster

    return join_cluster(ray)


def run_jobs[Job, Result](
    function: Callable[[Job], Result],
    jobs: Sequence[Job],
    workers: int | None = None,
    ray: str | None = None,
) -> Iterator[tuple[Job, Result]]:
    """Gives each job with its result as it finishes. An error or a signal ends the rest at once.

    `function`, the jobs and the results must pickle. At most `workers` jobs run at a time, by
    default one for each CPU. On Ray a job whose worker dies is run again, so it must be safe to
    repeat.
    """
    with computer_at(ray) as computer:
        yield from computer.run_jobs(function, jobs, workers or computer.cores())
