import copy
import subprocess
import sys

import numpy as np
import pytest

import swarmtag
from swarmtag_core import columns as col
from swarmtag_core.errors import InputError, RunError
from swarmtag_core.frames import wrap_angle
from swarmtag_core.game.scenario import GRAVITY
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.physics import make_dynamics
from swarmtag_sim.physics.quadrotor import Quadrotor

both = pytest.mark.parametrize("physics", ["equations", "jsbsim"])


def fly(physics, scenario, *legs, yaw=0.0, coarse=False, **quirks):
    """The state after each leg, which is a command and its seconds."""
    dynamics = make_dynamics(physics, scenario, 1, 0.2, coarse=coarse)
    start = np.zeros((1, col.STATE_SIZE))
    start[0, col.POSITION], start[0, col.YAW] = (10, -20, -60), yaw
    dynamics.place(np.array([0]), start, **quirks)
    for command, seconds in legs:
        for _ in range(round(seconds / 0.2)):
            dynamics.advance(np.array([command], float), np.array([True]))
    return dynamics.states[0]


@both
def test_a_thrust_of_one_weight_hovers(physics, paper):
    state = fly(physics, paper, ((0, 0, 0, 1), 10))
    assert state[col.POSITION] == pytest.approx((10, -20, -60), abs=0.15)


@both
@pytest.mark.parametrize(
    ("command", "angle", "velocity"),
    [
        ((0.1, 0, 0, 1), col.ROLL, (col.V_NORTH, -1)),  # facing east, right is south
        ((0, 0.1, 0, 1), col.PITCH, (col.V_EAST, -1)),  # nose up flies backwards
        ((0, 0, 0.1, 1.1), col.YAW, (col.V_DOWN, -1)),
    ],
)
def test_each_axis_has_its_sign(physics, paper, command, angle, velocity):
    state = fly(physics, paper, (command, 2), yaw=np.pi / 2)
    assert state[angle] - np.pi / 2 * (angle == col.YAW) == pytest.approx(0.185, abs=0.012)
    assert state[velocity[0]] * velocity[1] > 1.5


@both
def test_full_tilt_gives_about_13_metres_a_second(physics, paper):
    level = 1 / np.cos(0.5)
    state = fly(physics, paper, ((0, -0.5, 0, 1.05), 1), ((0, 0, 0, level), 20))
    assert state[col.V_NORTH] == pytest.approx(13, abs=0.2)


@both
def test_wind_carries_a_level_vehicle_along(physics, paper):
    state = fly(physics, paper.changed(wind={"north": -6, "east": 8}), ((0, 0, 0, 1), 10))
    assert state[[col.V_NORTH, col.V_EAST]] == pytest.approx((-4.55, 6.07), abs=0.1)


@both
def test_quirks_scale_the_lag_and_the_thrust(physics, paper):
    state = fly(physics, paper, ((0, 0, 0.2, 1), 0.6), lag_factor=2.4, thrust_factor=1.1)
    assert state[col.YAW_RATE] == pytest.approx(0.2 * (1 - np.exp(-1)), abs=0.003)
    assert state[col.V_DOWN] == pytest.approx(-0.1 * GRAVITY * 0.56, abs=0.03)


@pytest.mark.parametrize("coarse", [False, True])
@pytest.mark.parametrize("airframe", [{}, {"mass": 2.5, "rotor_thrust": 16, "drag": 0.07}])
def test_the_equations_track_jsbsim_and_tilt_stays_within_its_limit(paper, airframe, coarse):
    scenario = paper.changed(
        airframe=airframe, arena={"radius": 900, "ceiling": 900, "floor": 1}, tag={"range": 0.01}
    )
    equations, jsbsim = (Arenas(scenario, 1, p, 5, coarse=coarse) for p in ("equations", "jsbsim"))
    rng, steepest = np.random.default_rng(0), 0
    for arenas in (equations, jsbsim):
        arenas.reset([0], [0])
    for _ in range(3):
        commands = rng.uniform((-0.4, -0.4, -0.4, 1.05), (0.4, 0.4, 0.4, 1.3), (24, 4))
        for _ in range(30):
            for arenas in (equations, jsbsim):
                arenas.step({"red": commands[:8], "blue": commands[8:]})
            steepest = max(steepest, np.abs(jsbsim.states[..., [col.ROLL, col.PITCH]]).max())
    gap = equations.states[0] - jsbsim.states[0]
    assert 0.49 < steepest < 0.51
    assert np.abs(gap[:, col.POSITION]).max() < 1.5  # after 18 s and up to 200 m, open loop
    assert np.abs(gap[:, col.VELOCITY]).max() < 0.2
    assert np.abs(wrap_angle(gap[:, col.ATTITUDE])).max() < 0.015


@pytest.mark.parametrize("lag", [0.6, 1, 1.5])
def test_the_coarse_step_has_the_same_rate_lags(paper, lag):
    fine, coarse = (
        fly("jsbsim", paper, ((0.2, 0.2, 0.2, 1), 1), coarse=coarse, lag_factor=lag)
        for coarse in (False, True)
    )
    assert 0 < np.abs(fine - coarse)[col.ATTITUDE].max() < 0.2 * 0.005  # rad/s x s


@both
def test_an_episode_repeats_in_any_arena_after_any_other(physics, paper):
    arenas = Arenas(paper.changed(red={"size": 1}, blue={"size": 1}), 2, physics, 1, spread=True)

    def play(episodes, command):
        arenas.reset([0, 1], episodes)
        for _ in range(10):
            arenas.step(dict.fromkeys(("red", "blue"), np.array([command] * 2)))
        return arenas.states.copy()

    first = play([7, 8], (0.1, 0.1, 0.1, 1.1))
    play([1, 2], (np.nan, 0.2, 0, 1.4))
    np.testing.assert_array_equal(play([8, 7], (0.1, 0.1, 0.1, 1.1)), first[::-1])


THREADS = """
from concurrent.futures import ThreadPoolExecutor
import swarmtag
from swarmtag_sim.physics.quadrotor import Quadrotor

def play(env):
    env.reset(0)
    for _ in range(5):
        env.step(dict.fromkeys(env.agents, (0.1, 0, 0, 1)))
    return env.state().tobytes()

def make(_):
    Quadrotor(swarmtag.load_scenario(), [0] * 12, 0.005).run()
    play(env := swarmtag.parallel_env(teams="1v1"))
    return env

with ThreadPoolExecutor(2) as pool:
    envs = list(pool.map(make, range(4)))
here = play(envs.pop())
with ThreadPoolExecutor(2) as pool:
    assert set(pool.map(lambda _: play(envs.pop()), range(3))) == {here}
"""


def test_jsbsim_is_silent_and_sound_in_any_thread():
    done = subprocess.run([sys.executable, "-c", THREADS], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_jsbsim_refuses_a_copy_that_could_not_go_on_alike(paper):
    dynamics = make_dynamics("jsbsim", paper.changed(clock={"duration": 0.2}), 1, 0.2)
    dynamics.place(np.array([0]), np.zeros((1, col.STATE_SIZE)))
    for _ in range(2):
        copy.deepcopy(dynamics)
        dynamics.advance(np.array([[0, 0, 0, 1]]), np.array([True]))
    with pytest.raises(InputError, match="cannot be copied"):
        copy.deepcopy(dynamics)


@pytest.mark.parametrize("airframe", [{"mass": 1e-6}, {"drag": 900}, {"inertia": [1e-6, 1, 9]}])
def test_an_airframe_that_would_diverge_is_refused(paper, airframe):
    scenario, (field,) = paper.changed(airframe=airframe), airframe
    for start in (
        lambda: swarmtag.load_scenario(scenario),
        lambda: Arenas(scenario, 1, "equations", 0),
        lambda: Arenas(scenario, 1, "jsbsim", 0),
        lambda: Quadrotor(scenario, [0] * col.STATE_SIZE, 0.005),
    ):
        with pytest.raises(InputError, match=f"airframe.{field}"):
            start()


@both
def test_the_lightest_airframe_that_is_taken_reaches_its_terminal_speed(physics, paper):
    mass = 0.003
    with pytest.raises(InputError):
        fly(physics, paper.changed(airframe={"mass": mass * 0.9}))
    state = fly(physics, paper.changed(airframe={"mass": mass}), ((0, 0, 0, 1.5), 4))
    terminal = np.sqrt(0.5 * GRAVITY * mass / paper.airframe.drag)
    assert -state[col.V_DOWN] == pytest.approx(terminal, rel=0.02)


@both
@pytest.mark.parametrize("thrust", [np.nan, 1e3])
def test_a_flight_that_diverges_is_an_error(physics, paper, thrust):
    with pytest.raises(RunError, match=r"diverged with this airframe: mass 1\.4"):
        fly(physics, paper, ((0, 0, 0, thrust), 0.2))


def test_four_rotors_that_diverge_are_an_error(paper, capfd):
    vehicle = Quadrotor(paper, [0] * col.STATE_SIZE, 0.005)
    vehicle.drive(np.nan, 1, 1, 1)
    for _ in range(3):
        vehicle.run()
    with pytest.raises(RunError, match="diverged with this airframe"):
        vehicle.state()
    assert capfd.readouterr() == ("", "")


@both
def test_each_team_flies_its_own_airframe(physics, paper):
    other = {"mass": 2.5, "rotor_thrust": 16, "drag": 0.2, "motor_lag": 0.1, "rate_gain": [5, 5, 2]}
    small = paper.changed(red={"size": 1}, blue={"size": 2})

    def play(scenario):
        arenas = Arenas(scenario, 2, physics, 1)
        arenas.reset([0, 1], [0, 1])
        for step in range(12):
            command = (0.2, 0.1, 0.2, 1.3) if step < 9 else (np.nan,) * 4  # the autopilot brakes
            arenas.step({"red": np.array([command] * 2), "blue": np.array([command] * 4)})
        return arenas.states

    mixed, plain = play(small.changed(blue={"airframe": other})), play(small)
    np.testing.assert_array_equal(mixed[:, :1], plain[:, :1])
    np.testing.assert_array_equal(mixed[:, 1:], play(small.changed(airframe=other))[:, 1:])
    assert np.abs(mixed[:, 1:, col.POSITION] - plain[:, 1:, col.POSITION]).max() > 0.5
