"""Bad firmware and bad parameters are named, and leave nothing behind."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from swarmtag.live.firmware_choices import BUILT_AT, VARIABLES, choose_firmware, find_program
from swarmtag.live.planning import make_plan
from swarmtag.live.ports import claim_block
from swarmtag_core.errors import InputError
from swarmtag_core.frames import SITE
from swarmtag_core.game.start import parking_states
from swarmtag_core.live.fleet import Fleet
from swarmtag_core.live.plan import FirmwareChoices
from swarmtag_sim.bridges.backend import SitlBackend
from swarmtag_sim.bridges.px4 import Px4Sitl

from ..conftest import needs

MATCH = ("match", "--teams", "1v1", "--red", "hover", "--blue", "hover", "--headless")
MATCH += ("--speed", "max")


def impostor(tree, name, script="exit 0"):
    """A source tree whose program is a shell script."""
    (program := tree / BUILT_AT[name]).parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return program


def test_a_program_is_found_by_its_tree_or_by_the_variable(paper, tmp_path, monkeypatch):
    program = impostor(tmp_path / "mön dossier", "px4")
    monkeypatch.setenv("SWARMTAG_PX4", str(program))
    for path in (None, tmp_path / "mön dossier"):
        chosen = choose_firmware(paper, ["px4"], path=path, assignments=["mc_rollrate_p = .2"])
        assert chosen.programs == {"px4": str(program)}
        assert chosen.parameters == {"px4": {"MC_ROLLRATE_P": 0.2}}


@pytest.mark.parametrize("name", VARIABLES)
def test_a_prebuilt_program_is_found_by_its_prefix_its_folder_or_the_path(
    tmp_path, monkeypatch, name
):
    program = impostor(tmp_path, name)
    monkeypatch.delenv(VARIABLES[name], raising=False)
    (tmp_path / program.name).symlink_to(program)  # as /usr/bin/px4 is
    monkeypatch.setenv("PATH", str(tmp_path))
    for path in (None, program.parent, program.parent.parent):
        assert find_program(name, path) == program


@pytest.mark.parametrize(
    ("autopilots", "path", "assignment", "words"),
    [
        (["ardupilot"], None, None, "does not include ArduCopter. Download .*SWARMTAG_ARDUPILOT"),
        (["ardupilot"], ".", None, "There is no .*bin/arducopter"),
        (["px4"], "notes", None, "not executable"),
        (["builtin"], ".", None, "Add --autopilot"),
        (["px4", "ardupilot"], ".", None, "Set SWARMTAG_ARDUPILOT and SWARMTAG_PX4"),
        (["builtin"], None, "A=1", "one kind of firmware"),
        (["px4"], ".", "MPC_XY_P", "NAME=NUMBER"),
        (["px4"], ".", "MPC_XY_P=nan", "NAME=NUMBER"),
        (["px4"], ".", "A;B=1", "NAME=NUMBER"),
        (["px4"], ".", "THR_MDL_FAC=0", "what a command means"),
    ],
)
def test_a_bad_choice_names_its_mend(
    paper, tmp_path, monkeypatch, autopilots, path, assignment, words
):
    for variable in VARIABLES.values():
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    impostor(tmp_path, "px4")
    (tmp_path / "notes").touch()
    with pytest.raises(InputError, match=words):
        choose_firmware(
            paper, autopilots, (), path and tmp_path / path, [assignment] if assignment else []
        )


@pytest.mark.parametrize("name", VARIABLES)
def test_a_wrong_program_is_quoted(cli, tmp_path, leftovers, wait_for, name):
    program = impostor(tmp_path, name, "sleep 600 &\necho 'no such vehicle'\nexit 4")
    (startup := program.parent.parent / "etc/init.d-posix").mkdir(parents=True)
    (startup / "rcS").touch()
    said = cli(*MATCH, "--autopilot", name, "--firmware", program, status=2)
    assert "ended with status 4" in said.stderr and "no such vehicle" in said.stderr
    wait_for(lambda: not leftovers(), 10)


def test_a_restarted_simulator_keeps_the_firmwares_logs_and_quotes_only_the_new(paper, tmp_path):
    program = impostor(tmp_path, "px4", 'echo "run $3" | tee log/$3.ulg; exit 4')
    (startup := program.parent.parent / "etc/init.d-posix").mkdir(parents=True)
    (startup / "rcS").touch()
    firmware, said = FirmwareChoices({"px4": str(program)}, keep_logs=True), []
    with claim_block(paper.size) as port:
        plan = make_plan(paper, {}, Fleet(), port, autopilot="px4", firmware=firmware)
        for _ in range(2):
            bridge = Px4Sitl(plan, plan.instances[0], parking_states(1)[0], SITE, tmp_path)
            with pytest.raises(InputError, match="ended with status 4") as error:
                SitlBackend([bridge], 0.2, print)
            said += re.findall(r"run \d+", str(error.value))
    assert len(said) == len(list(tmp_path.glob("firmware/vehicle-1/*.ulg"))) == 2
    assert (tmp_path / "logs/firmware-1.log").read_text().splitlines() == said


def test_the_other_firmware_is_refused(cli, leftovers, wait_for, firmware):
    (other,) = VARIABLES.keys() - {firmware}
    program = find_program(firmware)
    said = cli(*MATCH, "--autopilot", other, "--firmware", program, status=2).stderr
    assert "Is it a SITL build of ArduCopter?" in said or "PX4's start-up files" in said
    wait_for(lambda: not leftovers(), 10)


def case(name, *values):
    return pytest.param(name, *values, marks=needs(name), id=f"{name}-{values[0]}")


@pytest.mark.parametrize(
    ("name", "parameter", "status", "words"),
    [
        case("ardupilot", "NO_SUCH=1", 2, "gives no parameter NO_SUCH"),
        case("ardupilot", "FS_THR_ENABLE=0.5", 2, "keeps FS_THR_ENABLE at 0, not 0.5"),
        case("ardupilot", "ATC_ANG_RLL_P=0", 3, "PreArm: Check ACRO_BAL_ROLL"),
        case("px4", "NO_SUCH=1", 2, "Parameter NO_SUCH not found"),
        case("px4", "SYS_HAS_NUM_DIST=1", 3, "Preflight Fail: Distance Sensor 0 missing"),
    ],
)
def test_firmware_refuses_in_its_own_words(
    cli, leftovers, wait_for, name, parameter, status, words
):
    said = cli(*MATCH, "--autopilot", name, "--parameter", parameter, status=status).stderr
    assert words in said and "Traceback" not in said
    wait_for(lambda: not leftovers(), 10)


@pytest.mark.parametrize("victim", ["launcher", "simulator"])
def test_firmware_does_not_outlive_a_kill(cli, leftovers, wait_for, firmware, victim):
    match = cli.start(*MATCH, "--autopilot", firmware, "--out", "run", stdout=subprocess.DEVNULL)
    assert any("2 of 2 up" in line for line in match.stderr)
    assert leftovers()
    pids = json.loads((cli.folder / "run/processes.json").read_text()) | {"launcher": match.pid}
    os.kill(pids[victim], signal.SIGKILL)
    wait_for(lambda: not leftovers(), 30)


@needs("px4")
def test_ctrl_c_while_px4_boots_leaves_nothing(cli, leftovers, wait_for):
    def numbers():
        processes = (p for p in leftovers() if isinstance(p, psutil.Process))
        return {p.cmdline()[3] for p in processes if p.info["name"] == "px4"}

    swarm = cli.start("sitl", "--autopilot", "px4", "--vehicles", 4, "--headless")
    number = wait_for(numbers, 60).pop()
    wait_for(Path(f"/tmp/px4-sock-{number}").exists)
    swarm.send_signal(signal.SIGINT)
    assert "4 of 4 up" not in swarm.communicate()[1]
    wait_for(lambda: not leftovers(), 10)
    assert not list(Path("/tmp").glob(f"px4*-{number}"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_start_up_script_that_is_cut_short_leaves_nothing(
    cli, tmp_path, leftovers, wait_for, number
):
    """As PX4's does, each of its lines makes the lock file again."""
    lines = f'echo $3 > "{tmp_path}/number"; while :; do : > /tmp/px4_lock-$3; sleep 0.01; done'
    program = impostor(tmp_path, "px4", f"({lines}) &\nwait")
    (startup := program.parent.parent / "etc/init.d-posix").mkdir(parents=True)
    (startup / "rcS").touch()
    match = cli.start(*MATCH, "--autopilot", "px4", "--firmware", program)
    name = wait_for(lambda: (path := tmp_path / "number").exists() and path.read_text().strip())
    wait_for((lock := Path(f"/tmp/px4_lock-{name}")).exists)
    match.send_signal(number)
    match.communicate()
    wait_for(lambda: not leftovers(), 30)
    assert not lock.exists()
