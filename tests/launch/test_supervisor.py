import os
import signal
import sys
import time
import webbrowser
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from swarmtag.live import supervisor
from swarmtag.live.supervisor import Supervisor
from swarmtag.terminal.scoreboard import open_browser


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
        assert os.getsid(pids["slow"]) == pids["slow"]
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


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the browser is no child of ours")
def test_a_browser_starts_at_a_lower_priority_than_the_run(tmp_path, monkeypatch, wait_for):
    noted, ours = tmp_path / "niceness", os.nice(0)
    browser = webbrowser.GenericBrowser(["sh", "-c", 'nice > "$0"', "%s"])
    monkeypatch.setattr(webbrowser, "open", browser.open)
    open_browser(str(noted))
    assert int(wait_for(lambda: noted.exists() and noted.read_text())) == min(ours + 10, 19)
    assert os.nice(0) == ours
