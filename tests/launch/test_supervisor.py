import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from swarmtag.live import supervisor
from swarmtag.live.supervisor import Supervisor


def test_a_stopped_process_is_named_and_ended_and_a_slow_one_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "STOPPED_TIMEOUT", 1)
    with Supervisor(tmp_path) as running:
        running.start("slow", time.sleep, 600)
        running.start("simulator", signal.raise_signal, signal.SIGSTOP)
        pids = running.pids()
        ((name, error),) = running.watch().items()
        assert name == "simulator"
        assert "was stopped" in str(error)
        assert not psutil.pid_exists(pids["simulator"])
    assert not psutil.pid_exists(pids["slow"])


def test_each_run_has_the_present_environment_and_leaves_nothing(tmp_path, monkeypatch):
    def run(word):
        (tmp_path / word).mkdir()
        monkeypatch.chdir(tmp_path / word)
        monkeypatch.setenv("WORD", word)
        with Supervisor(tmp_path / word) as running:
            running.pipe()
            running.start("echo", os.system, 'echo $WORD "$(pwd -P)"')
            running.watch()
        assert (tmp_path / word / "echo.log").read_text() == f"{word} {Path.cwd()}\n"
        return running, psutil.Process().num_fds(), psutil.Process().children(recursive=True)

    first = run("one")
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(run, "two").result()[1:] == first[1:]
