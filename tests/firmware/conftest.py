import shutil
import tempfile
from pathlib import Path

import psutil
import pytest

from ..launch.conftest import fly  # noqa: F401 (a fixture)


@pytest.fixture
def leftovers(tmp_path, monkeypatch):
    """`leftovers()` lists the working folders of firmware, and the processes that are in any of
    this test's folders."""
    scratch = Path(tempfile.mkdtemp(dir="/tmp"))  # a short path, for the sockets in it
    ours = (str(tmp_path), str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch))

    def find():
        processes = psutil.process_iter(["cwd", "name"])
        running = [p for p in processes if (p.info["cwd"] or "").startswith(ours)]
        return [*running, *scratch.glob("swarmtag-*")]

    yield find
    shutil.rmtree(scratch)
