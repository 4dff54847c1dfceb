"""Work on this machine and on a Ray cluster of two nodes, which keeps to loopback."""

import secrets
import signal
import socket
import subprocess
import sys
import tempfile

import psutil
import pytest

from swarmtag_core.errors import InputError
from swarmtag_models.compute import cluster as _keeps_ray_quiet  # noqa: F401 (before Ray)
from swarmtag_models.compute.jobs import computer_at
from swarmtag_models.training.checkpoint import Checkpoint
from swarmtag_models.training.folder import RunRecord
from swarmtag_models.training.loop import train
from swarmtag_models.training.metrics import read_metrics

JOBS = """
import os, sys, time
from pathlib import Path
from swarmtag_core.errors import InputError, SwarmtagError
from swarmtag_models.compute.jobs import run_jobs

def work(job):
    if job == "die" and not Path("died").exists():
        Path("died").touch()
        os._exit(1)
    if job == "refuse":
        raise InputError("Not this one.")
    if job == "hang":
        Path(f"{os.getpid()}.pid").touch()
        time.sleep(600)
    return job.upper()

if __name__ == "__main__":
    if not sys.argv[1]:
        from jobs import work  # a local worker does not run the script again
    for jobs in sys.argv[2:]:
        try:
            print(sorted(run_jobs(work, jobs.split(), 2, sys.argv[1] or None)))
        except SwarmtagError as error:
            print(type(error).__name__, error)
"""


@pytest.fixture(scope="module")
def two_nodes():
    """Each has one CPU."""
    from ray._private.node import Node
    from ray.cluster_utils import Cluster

    # A short path, for the sockets in it.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory(dir="/tmp") as folder:
        # It would ask the clouds' metadata services where it runs, even with reporting off.
        patch.setattr(Node, "start_api_server", lambda *_, **__: None)
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        patch.setenv("RAY_TMPDIR", folder)
        cluster = Cluster()
        try:
            node = {"node_ip_address": "127.0.0.1", "resources": {"TPU": 0}}
            cluster.add_node(include_dashboard=False, no_monitor=True, **node)
            cluster.add_node(**node)
            yield cluster
        finally:
            cluster.shutdown()


@pytest.fixture
def start_jobs(tmp_path):
    def start(address, *batches):
        (tmp_path / "jobs.py").write_text(JOBS)
        command = [sys.executable, "jobs.py", address, *batches]
        return subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True)

    return start


def test_local_jobs_end_together_on_an_error(start_jobs):
    assert start_jobs("", "a b c", "hang refuse", "hang die").communicate()[0].splitlines() == [
        "[('a', 'A'), ('b', 'B'), ('c', 'C')]",
        "InputError Not this one.",
        "RunError A worker died. If memory ran out, use fewer --workers.",
    ]


def test_local_jobs_end_with_a_killed_parent(start_jobs, wait_for, tmp_path):
    parent = start_jobs("", "hang hang")
    wait_for(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
    parent.kill()
    assert parent.communicate(timeout=30)[0] == ""  # the workers hold this pipe while they live


def test_a_wrong_address_is_refused_at_once():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        closed = f"127.0.0.1:{unused.getsockname()[1]}"
        for address, message in ((closed, "ray start"), ("local", "HOST:PORT"), ("", "HOST:PORT")):
            with pytest.raises(InputError, match=message), computer_at(address):
                pass


def test_on_ray_a_job_whose_worker_dies_runs_again(two_nodes, start_jobs):
    assert start_jobs(two_nodes.address, "a die", "refuse").communicate()[0].splitlines() == [
        "[('a', 'A'), ('die', 'DIE')]",
        "InputError Not this one.",
    ]


def test_a_run_on_ray_is_the_local_one_and_outlives_a_node(two_nodes, cli, wait_for, tmp_path):
    folder, local = tmp_path / "run", []
    settings = ("vehicles=18", "horizon=10", "checkpoint_seconds=0", "samples=1e9")
    process = cli.start(
        *("train", "--out", "run", "--teams", "1v2", "--workers", 3, "--ray", two_nodes.address),
        *(word for setting in settings for word in ("--set", setting)),
    )
    first, second, *_ = wait_for(lambda: len(lines := read_metrics(folder)) >= 3 and lines)
    record = RunRecord.load(folder)
    assert record.workers == 3
    for child in psutil.Process().children(recursive=True):
        for link in child.net_connections():
            assert (link.raddr or link.laddr).ip in ("127.0.0.1", "::ffff:127.0.0.1", "::1")

    (node,) = two_nodes.worker_nodes
    two_nodes.remove_node(node, allow_graceful=False)
    wait_for(lambda: RunRecord.load(folder).workers == 2)
    lost_at = len(read_metrics(folder))
    wait_for(lambda: len(read_metrics(folder)) > lost_at + 2)
    process.terminate()
    assert "A worker died" in process.communicate()[1]
    assert process.returncode == 128 + signal.SIGTERM
    updates = Checkpoint.load(folder).counts.updates
    assert [line["updates"] for line in read_metrics(folder)] == list(range(1, updates + 1))

    train(
        record.run, tmp_path / "local", 3, report=local.append, should_stop=lambda: len(local) > 1
    )
    for here, there in zip(local, (first, second), strict=True):
        assert all(there[key] == value for key, value in here.items() if "seconds" not in key)
