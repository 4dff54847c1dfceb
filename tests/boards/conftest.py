import shutil
import sys

import pytest

from .lab import SSHD, Lab, may_isolate


def open_lab(folder, apart=False):
    if sys.platform != "linux" or not SSHD:
        pytest.skip("test hosts need Linux and sshd")
    return Lab(folder / "lab", apart)


@pytest.fixture
def isolation():
    if not may_isolate():
        pytest.skip("a host's own network or disk needs root and iproute2")


@pytest.fixture
def lab_apart(tmp_path):
    """An ordinary user's hosts share the loopback network."""
    with open_lab(tmp_path, may_isolate()) as lab:
        yield lab


@pytest.fixture
def new_lab(tmp_path):
    with open_lab(tmp_path) as lab:
        yield lab


@pytest.fixture(scope="session")
def _flashed_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("boards")) as lab:
        for team in ("red", "red", "blue"):
            lab.add(team)
        lab.cli("flash", "hover")
        for host in lab.hosts:
            ignored = shutil.ignore_patterns("program*", "libraries", "*.lock")
            shutil.copytree(host.home, lab.folder / f"kept-{host.name}", ignore=ignored)
        yield lab


@pytest.fixture
def lab(_flashed_lab):
    """Two red boards and a blue one, all on `hover`."""
    lab = _flashed_lab
    vehicles = [dict(host.vehicle) for host in lab.hosts]
    yield lab
    for host, vehicle in zip(lab.hosts, vehicles, strict=True):
        host.kill_all()
        host.vehicle = vehicle
        shutil.rmtree(host.root / "models")
        shutil.copytree(lab.folder / f"kept-{host.name}", host.home, dirs_exist_ok=True)
    lab.write_fleet()
