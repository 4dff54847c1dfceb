"""A user's JSBSim multirotor, with its own propulsion."""

import copy
import re
import shutil
from pathlib import Path

import jsbsim
import numpy as np
import pytest

import swarmtag
from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.game.scenario import GRAVITY
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.physics.quadrotor import Quadrotor

EXAMPLES = Path(__file__).parents[2] / "examples"
HEXACOPTER = EXAMPLES / "hexacopter/hexacopter.xml"
F450 = Path(jsbsim.get_default_root_dir(), "aircraft/F450/F450.xml")


@pytest.fixture(scope="module")
def own():
    return swarmtag.load_scenario(EXAMPLES / "own_vehicle.toml", teams="1v1")


@pytest.fixture
def copied(tmp_path):
    shutil.copytree(EXAMPLES / "hexacopter", tmp_path / "hexacopter")
    return Path(shutil.copy(EXAMPLES / "own_vehicle.toml", tmp_path))


def fly(arenas, command, steps):
    for _ in range(steps):
        arenas.step(dict.fromkeys(("red", "blue"), np.array([command], float)))
    return arenas.states[0].copy()


def run(vehicle, signals, steps):
    vehicle.drive(*signals)
    for _ in range(steps):
        vehicle.run()
    return np.array(vehicle.rates())


def test_its_figures_are_measured_on_the_file(own, paper):
    airframe = own.airframe_of("red")
    assert own.airframe_of("blue") == paper.airframe
    assert (airframe.mass, *airframe.inertia) == pytest.approx((2.2, 0.04, 0.04, 0.07), rel=1e-3)
    assert airframe.drag == pytest.approx(1.225 / 2 * 0.1 * 1.1, rel=1e-3)
    diameter = 11 * 0.0254
    assert airframe.rotor_torque_ratio == pytest.approx(0.05 / 0.11 * diameter / 2 / np.pi, 0.01)


def test_it_starts_in_a_hover_follows_rates_and_repeats(own):
    arenas, ends = Arenas(own, 1, "jsbsim", 0), []
    for _ in range(2):
        arenas.reset([0], [0])
        start = arenas.states[0].copy()
        assert fly(arenas, (0, 0, 0, 1), 5) == pytest.approx(start, abs=0.02)
        ends.append(fly(arenas, (0.2, -0.1, 0.2, 1), 5))
    hexacopter, quadrotor = (ends[0] - start)[:, col.ATTITUDE]
    assert hexacopter == pytest.approx(quadrotor, abs=0.01)  # its rotors' inertia quickens the yaw
    np.testing.assert_array_equal(*ends)
    twin = copy.deepcopy(arenas)
    np.testing.assert_array_equal(*(fly(each, (0, 0, 0, 1.2), 3) for each in (arenas, twin)))


def test_its_own_propellers_lose_thrust_in_a_climb(own):
    speeds = []
    for physics in ("equations", "jsbsim"):
        (arenas := Arenas(own, 1, physics, 0)).reset([0], [0])
        speeds.append(-fly(arenas, (0, 0, 0, 1.3), 15)[0, col.V_DOWN])
    assert 0.4 < speeds[1] / speeds[0] < 0.85


@pytest.mark.parametrize("file", [HEXACOPTER, F450])
def test_it_holds_its_attitude_at_speed_in_turbulence(file):
    outdoor = swarmtag.load_scenario("outdoor", teams="1v1").changed(airframe={"file": file})
    (arenas := Arenas(swarmtag.load_scenario(outdoor), 1, "jsbsim", 0)).reset([0], [0])
    tilted = fly(arenas, (0, -0.1, 0, 1.1), 25)
    later = fly(arenas, (0, 0, 0, 1.3), 25)
    assert arenas.referee.in_play.all() and np.hypot(*later[:, 3:5].T).min() > 7
    assert later[:, col.ATTITUDE] == pytest.approx(tilted[:, col.ATTITUDE], abs=0.06)


def test_its_aerodynamics_keep_their_span(copied):
    file = copied.parent / "hexacopter/hexacopter.xml"
    by_span = f"<p>metrics/bw-ft</p> <value>{1.1 * 0.3048 / 0.6}</value>"
    file.write_text(file.read_text().replace("<value>1.1</value>", by_span))
    assert swarmtag.load_scenario(copied).red.airframe.drag == pytest.approx(0.06738, rel=1e-3)


@pytest.mark.parametrize("file", [HEXACOPTER, F450])
def test_firmware_finds_the_x_quadrotor_of_its_figures(paper, file):
    measured = swarmtag.load_scenario(paper.changed(airframe={"file": file}))
    answers = []
    for scenario in (measured, measured.changed(airframe={"file": ""})):
        vehicle = Quadrotor(scenario, [0] * col.STATE_SIZE, 0.005)
        hover = np.sqrt(scenario.airframe.hover_throttle)
        run(vehicle, [0] * 4, 100)
        assert vehicle.specific_force() == pytest.approx((0, 0, -GRAVITY), abs=0.05)
        run(vehicle, [1.05 * hover] * 4, 150)
        # A rotor that speeds up also turns the body by its inertia, which this waits out.
        one_ahead = hover * np.array([1.005, 1, 1, 1])
        before = run(vehicle, one_ahead, 40)
        answers.append(run(vehicle, one_ahead, 10) - before)
    assert answers[0] == pytest.approx(answers[1], rel=0.2)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("hexacopter", "</metrics>", "", "not valid XML"),
        ("hexacopter", "mass_balance", "masses", "no <mass_balance>"),
        ("hexacopter", '"motor"', '"engine"', "names engine.xml, which is not beside it"),
        ("hexacopter", "(?s)<engine.*</engine>", "", "4 to 16 of <engine>"),
        ("hexacopter", "<metrics>", '<metrics file="hexacopter">', "name itself"),
        ("hexacopter", "<sense>-1", "<sense>1", "cannot turn it in yaw"),
        ("hexacopter", "<pitch>90", "<pitch>0", "engine 0 does not push upwards"),
        ("hexacopter", "<x>0.01", "<x>0.25", "surround the centre of gravity"),
        ("hexacopter", ">2.2<", ">22<", "lift only 0.2"),
        ("hexacopter", ">2.2<", ">5<", "max_thrust is 1.5 x weight.*thrust in .*hexacopter.xml"),
        ("hexacopter", "aero/qbar-area", "fcs/flaps", "JSBSim says.*fcs/flaps"),
        ("hexacopter", "<wingspan.*</wingspan>", "", "needs one <wingspan>"),
        ("propeller", "0.00006", "0.000001", "does not settle"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_the_cause(copied, name, old, new, cause, capfd):
    file = copied.parent / f"hexacopter/{name}.xml"
    file.write_text(re.sub(old, new, file.read_text()))
    with pytest.raises(InputError, match=cause):
        swarmtag.load_scenario(copied)
    assert capfd.readouterr() == ("", "")


def test_figures_and_file_cannot_disagree(own, paper, copied):
    with pytest.raises(InputError, match=r"red\.airframe\.mass is measured on"):
        own.changed(red={"airframe": {"mass": 3}})
    assert own.changed(airframe={"mass": 1}).red.airframe == own.red.airframe
    with pytest.raises(InputError, match="has not been measured"):
        Arenas(paper.changed(airframe={"file": F450}), 1, "jsbsim", 0)

    whole = copied.with_name("whole.toml")
    whole.write_text(printed := str(swarmtag.load_scenario(copied, teams="1v1")))
    assert swarmtag.load_scenario(whole).digest() == own.digest()  # wherever the file lies
    whole.write_text(printed.replace("mass = 2.2", "mass = 2.0"))
    with pytest.raises(InputError, match=r"mass is 2\.0, but .* has 2\.2"):
        swarmtag.load_scenario(whole)
    whole.write_text(printed)
    motor = copied.parent / "hexacopter/motor.xml"
    motor.write_text(motor.read_text().replace("14.8", "11.1"))
    with pytest.raises(InputError, match="has changed since"):
        swarmtag.load_scenario(whole)


def test_its_outputs_are_left_out_and_a_recording_opens_without_it(copied, tmp_path):
    file, log = copied.parent / "hexacopter/hexacopter.xml", tmp_path / "log.csv"
    output = f'<output name="{log}" type="CSV" rate="10"/></fdm_config>'
    file.write_text(file.read_text().replace("</fdm_config>", output))
    copied.write_text(copied.read_text() + "[clock]\nduration = 2\n")
    game = {"red": "chaser", "blue": "hover", "teams": "1v1", "episodes": 1, "workers": 1}
    swarmtag.evaluate(copied, out=tmp_path / "run", record=1, **game)
    assert not log.exists()
    shutil.rmtree(file.parent)
    (recording,) = (tmp_path / "run").rglob("*.mcap")
    assert len(swarmtag.load(recording).table()) >= 20
    assert swarmtag.replay(recording, verify=True).mismatches == 0
