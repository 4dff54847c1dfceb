"""Gusts, turbulence and the errors of a vehicle's own sensors."""

import copy

import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import GRAVITY, load_scenario
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.physics import make_dynamics
from swarmtag_sim.physics.quadrotor import Quadrotor
from swarmtag_sim.physics.weather import GUST_STEP, Draw, draw_gusts
from swarmtag_sim.senses.navigation import NavigationErrors

both = pytest.mark.parametrize("physics", ["equations", "jsbsim"])
OUTDOOR = load_scenario("outdoor", "1v1")


def velocities(physics, scenario, count, seconds, command=(0, 0, 0, 1), lead_in=0):
    """[steps, vehicles, 3], of vehicles with a draw each. `lead_in` steps pitch them over."""
    dynamics, starts = make_dynamics(physics, scenario, count, 0.2), np.zeros((count, 12))
    starts[:, col.DOWN] = -60
    dynamics.place(np.arange(count), starts, draws=[Draw(1, 2, i) for i in range(count)])
    record = []
    for step in range(round(seconds / 0.2)):
        now = (0, -0.5, 0, 1) if step < lead_in else command
        dynamics.advance(np.tile(np.array(now, float), (count, 1)), np.ones(count, bool))
        record.append(dynamics.states[:, col.VELOCITY].copy())
    return np.array(record)


def test_outdoor_is_paper_but_for_the_air_and_the_sensors(paper):
    lines = set(str(load_scenario("outdoor")).splitlines())
    assert set(str(paper).splitlines()) - lines == {"north = 0.0", "east = 0.0"}
    assert paper.wind.is_steady and not paper.navigation


def test_each_interval_has_one_gust_with_the_wind():
    gusts = draw_gusts(OUTDOOR.wind, 2000, 1, 2).reshape(100, -1, 2)
    speeds = np.linalg.norm(gusts, axis=2)
    assert 1.49 < speeds.max(axis=1).min() < 1.6 and 2.9 < speeds.max() <= 3
    assert ((speeds > 1e-9).sum(axis=1) * GUST_STEP) == pytest.approx(6, abs=0.11)
    assert (gusts @ (0.6, 0.8) >= speeds * np.cos(np.pi / 4) - 1e-9).all()


def test_a_seed_gives_the_same_gusts_on_all_three_models():
    scenario = OUTDOOR.changed(wind={"turbulence": 0, "gust": 6, "gust_interval": 8})
    climb = (0, 0, 0, 1.1)
    equations, jsbsim = (velocities(p, scenario, 1, 30, climb) for p in ("equations", "jsbsim"))
    steady = velocities("jsbsim", scenario.changed(wind={"gust": 0}), 1, 30, climb)
    assert np.abs(jsbsim - steady).max() > 1
    assert np.abs(jsbsim - equations).max() < 0.05

    vehicle = Quadrotor(scenario, [0] * col.STATE_SIZE, 0.005, Draw(1, 2, 0))
    vehicle.drive(*[np.sqrt(1.1 * scenario.airframe.hover_throttle)] * 4)
    gusts, blown = draw_gusts(scenario.wind, 90, 1, 2), []
    for _ in range(40):
        vehicle.look_ahead(0.2)
        for _ in range(40):
            vehicle.run()
        blown.append(vehicle.run.__self__["atmosphere/total-wind-east-fps"] * 0.3048)
    assert blown == pytest.approx(4 + gusts[:80:2, 1], abs=1e-6)


def test_the_equations_turbulence_shakes_a_vehicle_as_jsbsims_does():
    scenario, level = OUTDOOR.changed(wind={"gust": 0}), (0, 0, 0, 1 / np.cos(0.4))
    equations, jsbsim = (
        velocities(physics, scenario, count, 50, level, lead_in=4)[100:]
        for physics, count in (("equations", 400), ("jsbsim", 60))
    )
    for measure in (lambda v: v.std(axis=1).mean(axis=0), lambda v: np.diff(v, axis=0).std((0, 1))):
        assert measure(equations) == pytest.approx(measure(jsbsim), rel=0.2)
    assert jsbsim.std(axis=1).min() > 0.15


def test_sensor_errors_have_the_scenarios_size_and_wander_slowly():
    errors, count = NavigationErrors(OUTDOOR.navigation, 2000), 2000
    errors.draw(range(count), [Draw(0, 0, i) for i in range(count)])
    now, soon, later = (errors.gps(seconds) for seconds in (0, 1.2, 60))
    assert now.std(axis=0) == pytest.approx([1.3, 1.3, 0.5, 0.05, 0.05, 0.05], rel=0.05)
    assert np.abs(soon - now)[:, col.POSITION].max() < 0.2  # the agent's echo check allows 1 m
    assert np.corrcoef(now[:, 0], later[:, 0])[0, 1] == pytest.approx(np.exp(-0.5), abs=0.05)
    assert np.abs(errors.accelerometer).max() == pytest.approx(0.15, rel=0.01)
    assert np.abs(errors.gyro).max() == pytest.approx(0.005, rel=0.01)


def play(arenas, steps):
    seen = []
    for _ in range(steps):
        seen.append(np.concatenate([arenas.observe(team).own for team in ("red", "blue")], axis=1))
        arenas.step(dict.fromkeys(("red", "blue"), np.array([(0.02, 0, 0.1, 1.02)] * 2)))
    return np.array(seen)


@both
def test_an_episode_depends_on_its_seed_alone_and_a_copy_goes_on_alike(physics):
    arenas = Arenas(OUTDOOR.changed(wind={"gust_interval": 6}), 2, physics, 1)
    arenas.reset([0, 1], [7, 8])
    first = play(arenas, 15)
    twin = copy.deepcopy(arenas)
    np.testing.assert_array_equal(play(twin, 5), play(arenas, 5))
    arenas.reset([0, 1], [8, 7])
    np.testing.assert_array_equal(play(arenas, 15), first[:, ::-1])


def test_a_vehicle_knows_itself_with_error_and_others_without():
    arenas = Arenas(load_scenario("outdoor", "32v32"), 8, "equations", 0)
    arenas.reset(range(8), range(8))
    seen, truth = arenas.observe("red"), arenas.states[:, :32].reshape(-1, col.STATE_SIZE)
    errors = (seen.own[:, : col.STATE_SIZE] - truth).std(axis=0)
    assert errors[col.POSITION] == pytest.approx((1.3, 1.3, 0.5), rel=0.15)
    assert (errors[col.V_NORTH : col.YAW + 1] > 0).all() and errors[col.ROLL] < 0.15 / GRAVITY
    nearest_mate = seen.contacts[0, 4, col.POSITION]
    assert np.abs(truth[:32, col.POSITION] - nearest_mate).sum(axis=1).min() < 1e-4
