"""Boards with the oldest Python, and boards that an earlier release has flashed."""

import asyncio
import io
import os
import shlex
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

import swarmtag
from swarmtag_core.errors import InputError
from swarmtag_ground.flashing.wheels import NEWEST_PYTHON, Target
from swarmtag_models.policies import SHIPPED, load_policy

from .lab import ROOT

PROJECT = Path(__file__).parents[2]
RELEASE = "c1a03b3"
RELEASED_FOLDERS = ("core", "sim", "models", "onboard", "ground", "launch")
LOAD_ALL = """
import importlib, pathlib, sys
for path in pathlib.Path().glob("swarmtag_*/**/*.py"):
    importlib.import_module(".".join(path.with_suffix("").parts))
import onnxruntime
from swarmtag_core.policy.model import Policy
models = [Policy.load(pathlib.Path(path)) for path in sys.argv[1:]]
print(*sys.version_info[:2], onnxruntime.__version__, len(models))
"""


def test_a_bare_board_with_python_3_10_loads_every_module_and_model_and_flies(new_lab, tmp_path):
    found = subprocess.run([PROJECT / "scripts/find_python.sh", "3.10"], capture_output=True)
    if found.returncode:
        pytest.skip("there is no Python 3.10")
    # A pyenv shim would choose another version in the board's folder.
    ask = [os.fsdecode(found.stdout.splitlines()[0]), "-c", "import sys; print(sys.executable)"]
    python = subprocess.check_output(ask, text=True).strip()
    host = new_lab.add(bare=True)
    host.set_python(f'exec {shlex.quote(python)} -S "$@"')
    fresh = swarmtag.export(PROJECT / "tests/release/0.1.0/recurrent", out=tmp_path / "new.onnx")
    new_lab.cli("flash", fresh.path)
    assert 50 < int(host.ssh("du -sm ~").split()[0]) < 300

    models = [*SHIPPED.values(), fresh.path]
    command = shlex.join(["-c", LOAD_ALL, *map(str, models)])
    assert host.ssh(f"~/{ROOT}/program/run {command}") == f"3 10 1.23.2 {len(models)}"
    game = (PROJECT / "tests/release/0.1.0/scenario.toml", "--teams", "1v1", "--blue", "hover")
    result, _ = new_lab.cli("match", *game, "--red", fresh.path, "--speed", "max", "--headless")
    assert result["sim_seconds"] > 0 and result["missed_decisions"] == result["failsafes"] == 0

    # Wheels that the program cannot run on never replace those that it can.
    host.vehicle["wheels"] = "no-wheels"
    new_lab.write_fleet()
    assert "No module named" in new_lab.cli("flash", "hover", status=2)[1]
    assert host.start_model() == load_policy(fresh.path).sha256


def test_a_board_with_our_python_gets_the_libraries_that_the_tests_run_on():
    pins = (PROJECT / "constraints.txt").read_text().split()
    assert set(Target("aarch64", NEWEST_PYTHON, "glibc-2.39").requirements()) <= set(pins)
    with pytest.raises(InputError, match=r"no wheel for its Python, 3\.99"):
        Target("aarch64", (3, 99), "glibc-2.39").pip_options()


def test_a_board_of_the_last_release_is_upgraded_from_inside_an_event_loop(
    new_lab, tmp_path, monkeypatch
):
    archive = ["git", "-C", PROJECT, "archive", RELEASE, *RELEASED_FOLDERS]
    if (packed := subprocess.run(archive, capture_output=True)).returncode:
        pytest.skip(f"this checkout has no commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as files:
        files.extractall(tmp_path / "release")
    path = os.pathsep.join(str(tmp_path / "release" / name) for name in RELEASED_FOLDERS)
    host, options = new_lab.add(), {"fleet": new_lab.fleet, "timeout": 120}
    for model in ("hover", "evader"):
        flash = [sys.executable, "-m", "swarmtag_launch", "flash", model, "--timeout", "120"]
        variables = new_lab.environment | {"PYTHONPATH": path}
        subprocess.run(flash, env=variables, cwd=new_lab.folder, check=True)
    for name in ("SWARMTAG_SSH_CONFIG", "SWARMTAG_KEYS"):
        monkeypatch.setenv(name, new_lab.environment[name])

    _, said = new_lab.cli("match", "--teams", "1v1", "--red", "evader", "--headless", status=2)
    assert "is not this machine's. Run `swarmtag flash`." in said

    async def notebook():
        with pytest.raises(swarmtag.RunError, match=r"its program \(swarmtag 0\.1\.0\)") as drift:
            swarmtag.boards(**options)
        assert drift.value.result.table()[0]["health"] == "ok"
        assert swarmtag.rollback(**options).table()[0]["model"] == "hover"
        assert (host.root / "program/swarmtag").exists()

        assert swarmtag.flash("chaser", **options).table()[0]["outcome"] == "switched"
        assert (host.root / "program/swarmtag_core").exists()
        assert swarmtag.boards(**options).table()[0]["model"] == "chaser"
        swarmtag.rollback(**options)

    asyncio.run(notebook())
    assert host.start_model() == load_policy("hover").sha256
