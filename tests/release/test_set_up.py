"""`make`, with stand-ins for the interpreters and installers."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

PROJECT = Path(__file__).parents[2]
VERSION = (PROJECT / ".python-version").read_text().strip()
TOOLS = "cat chmod cksum cp find grep ln make mkdir rm tee touch"
# A file named `no-NAME` makes that step fail.
PYTHON = """#!/bin/sh
[ "$1" = -V ] && echo Python {version}.1 && exit
echo {version} "$@" >> log
case $2 in venv)
    rm -rf .venv; mkdir -p .venv/bin; cp "$0" .venv/bin/python
    for name in swarmtag pytest; do
        echo "echo $name ran" > .venv/bin/$name; chmod +x .venv/bin/$name
    done
esac
[ -e killed ] && kill -9 $$
[ ! -e no-$2 ]
"""


class Checkout:
    def __init__(self, folder):
        self.folder = folder
        for name in ("scripts", "bin", "later", "core", "sim/deep", "models"):
            (folder / name).mkdir(parents=True)
        for name in ("Makefile", "pyproject.toml", "constraints.txt", ".python-version"):
            shutil.copy(PROJECT / name, folder)
        shutil.copytree(PROJECT / "scripts", folder / "scripts", dirs_exist_ok=True)
        for tool in TOOLS.split():
            (folder / "bin" / tool).symlink_to(shutil.which(tool))
        self.program("bin/uname", "#!/bin/sh\necho Linux")
        self.python("bin/python3", "3.15")

    def program(self, name, text):
        (self.folder / name).write_text(text)
        (self.folder / name).chmod(0o755)

    def python(self, name=f"later/python{VERSION}", version=VERSION):
        self.program(name, PYTHON.format(version=version))

    def make(self, target, failing=None):
        """What it printed, and the calls of the stand-ins."""
        (log := self.folder / "log").write_text("")
        if failing:
            (self.folder / failing).touch()
        variables = {"PATH": f"{self.folder}/bin:{self.folder}/later", "HOME": str(self.folder)}
        done = subprocess.run(
            ["make", target], cwd=self.folder, env=variables, capture_output=True, text=True
        )
        if failing:
            (self.folder / failing).unlink()
        assert (done.returncode == 0) == done.stdout.endswith(" ran\n"), done
        return done.stdout + done.stderr, log.read_text()


@pytest.fixture
def checkout(tmp_path):
    if not shutil.which("make"):
        pytest.skip("there is no make")
    return Checkout(tmp_path)


def test_the_right_python_is_found_behind_a_dead_shim_and_is_set_up_once(checkout):
    checkout.program(f"bin/python{VERSION}", "#!/bin/sh\nexit 127")
    checkout.python()
    said, calls = checkout.make("match")
    assert "swarmtag ran" in said and calls.startswith(f"{VERSION} -m venv")
    assert "torch" not in calls
    assert checkout.make("match")[1] == ""
    with (checkout.folder / "constraints.txt").open("a") as pins:
        pins.write("x==1\n")
    calls = checkout.make("match")[1]
    assert "pip install" in calls and "-m venv" not in calls


def test_with_no_such_python_it_stops_with_the_mend_or_asks_uv(checkout):
    said, calls = checkout.make("match")
    assert f"uv python install {VERSION}" in said and not calls
    checkout.python("fetched")
    checkout.program("bin/uv", f'#!/bin/sh\n[ "$4" = {VERSION} ] && ./fetched -m venv')
    assert "swarmtag ran" in checkout.make("match")[0]


@pytest.mark.parametrize(
    ("failing", "mend", "afresh"),
    [("no-venv", f"python{VERSION}-venv", True), ("no-pip", "Run make again", False)],
)
def test_a_failed_set_up_is_taken_up_again(checkout, failing, mend, afresh):
    checkout.python()
    assert mend in checkout.make("match", failing)[0]
    said, calls = checkout.make("match")
    assert "swarmtag ran" in said and "pip install" in calls and ("-m venv" in calls) == afresh


def test_a_venv_of_another_python_or_of_a_killed_installer_is_made_again(checkout):
    checkout.python()
    checkout.make("match")
    checkout.python(".venv/bin/python", "3.11")
    assert "-m venv" in checkout.make("match")[1]
    assert "pytest ran" not in checkout.make("test", "killed")[0]
    assert "-m venv" in checkout.make("match")[1]


@pytest.mark.parametrize("failing", [None, "no-uv"])
def test_torchs_cpu_build_is_tried_first(checkout, failing):
    checkout.python()
    said, calls = checkout.make("test", failing)
    assert calls.index("--torch-backend cpu torch") < calls.index(".[train,ray,video,dev]")
    assert "pytest ran" in said and ("with CUDA" in said) == bool(failing)
    assert checkout.make("match")[1] == ""


def test_numbas_cache_is_cleared_when_any_source_changes(checkout):
    checkout.python()
    checkout.make("match")
    (cache := checkout.folder / "sim/rules.nbi").touch()
    checkout.make("match")
    assert cache.exists()
    (checkout.folder / "sim/deep/kernel.py").touch()
    os.utime(checkout.folder / ".venv/.kernels", (0, 0))
    checkout.make("match")
    assert not cache.exists()
