"""`doctor --fleet` on boards."""

import pytest

from swarmtag_ground.flashing.fitness import Hardware, judge


def test_flashed_boards_pass(lab):
    found, _ = lab.cli("doctor")
    assert [board["checks"] for board in found.values()] == [{"system": True, "runtime": True}] * 3


def test_offline_cores_and_a_missing_serial_device_are_named(new_lab, isolation):
    cpu = "/sys/devices/system/cpu"  # as this host alone sees it
    prelude = f"mount -t tmpfs cpu {cpu}; echo 0-5 > {cpu}/present; echo 0,1-3 > {cpu}/online"
    link = {"link": "serial:/dev/ttyTHS9:921600", "far_end": "serial:/dev/ttyUSB9:921600"}
    new_lab.add(prelude=prelude, **link)
    _, said = new_lab.cli("doctor", status=3)
    assert "cores 4, 5 are offline" in said and "it has no /dev/ttyTHS9" in said


@pytest.mark.parametrize(
    ("hardware", "python", "mend"),
    [
        (Hardware(35, [], "dialout", True, None), (3, 8), "Install JetPack 6"),
        (Hardware(36, [], "dialout", False, ""), (3, 10), "usermod -aG dialout"),
        (Hardware(36, [4], "dialout", True, "it crashed"), (3, 10), "nvpmodel"),
    ],
)
def test_each_fault_has_its_mend(hardware, python, mend):
    (wrong,) = (finding for finding in judge(hardware, python, "/dev/ttyTHS1") if not finding.ok)
    assert mend in wrong.mend
