import shutil
from pathlib import Path

import pytest


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A copy of what 0.1.0 stored, as the working folder. Its README says how it was made."""
    folder = shutil.copytree(Path(__file__).with_name("0.1.0"), tmp_path / "stored")
    monkeypatch.chdir(folder)
    return folder
