"""The four-rotor model, and what the bridges tell firmware of it."""

import json
import math

import numpy as np
import pytest

from swarmtag_core import columns as col
from swarmtag_core.frames import SITE, from_fix
from swarmtag_core.game.scenario import GRAVITY
from swarmtag_core.mavlink import mav
from swarmtag_sim.bridges import ardupilot, px4_sensors
from swarmtag_sim.physics import make_dynamics
from swarmtag_sim.physics.aircraft import ROTORS
from swarmtag_sim.physics.quadrotor import Quadrotor

STEP = 1 / px4_sensors.RATE
HEAVY = {"mass": 2.5, "inertia": [0.045, 0.045, 0.08], "arm": 0.3, "rotor_thrust": 16}


def spawn(scenario, yaw=0.0):
    place = np.zeros(col.STATE_SIZE)
    place[[col.NORTH, col.EAST, col.YAW]] = 30, -40, yaw
    return Quadrotor(scenario, place, STEP)


def fly(vehicle, scenario, thrusts, seconds):
    """`thrusts` is each rotor's, as a multiple of what it gives in a hover."""
    vehicle.drive(*np.sqrt(np.ones(4) * thrusts * scenario.airframe.hover_throttle))
    for _ in range(round(seconds / 0.2)):
        vehicle.look_ahead(0.2)
        for _ in range(round(0.2 / STEP)):
            vehicle.run()
    return np.array(vehicle.state())


@pytest.mark.parametrize("airframe", [{}, HEAVY])
def test_four_rotors_fly_as_the_model_for_training_does(paper, airframe):
    scenario = paper.changed(airframe=airframe)
    vehicle, fleet = spawn(scenario), make_dynamics("jsbsim", scenario, 1, 0.2)
    fleet.place(np.array([0]), np.array([vehicle.state()]))
    for wind in ((0, 0), *[(-3, 4)] * 5):  # with no autopilot, wind at lift-off would tip it
        fleet.blow(np.array([wind]))
        vehicle.blow(*wind)
        for _ in range(5):
            fleet.advance(np.array([(0, 0, 0, 1.3)]), np.array([True]))
        state = fly(vehicle, scenario, 1.3, 1)
    assert state[col.V_EAST] > 1.5 and state[col.V_DOWN] < -8
    assert state[col.VELOCITY] == pytest.approx(fleet.states[0, col.VELOCITY], abs=0.1)
    assert state[col.POSITION] == pytest.approx(fleet.states[0, col.POSITION], abs=1)


@pytest.mark.parametrize(
    ("rotor", "signs"), list(enumerate([(-1, 1, 1), (1, -1, 1), (1, 1, -1), (-1, -1, -1)]))
)
def test_each_rotor_turns_the_body_as_the_firmwares_expect(paper, rotor, signs):
    """Front right, rear left, front left and rear right. The first two spin anticlockwise."""
    vehicle, airframe = spawn(paper), paper.airframe
    fly(vehicle, paper, 1.5, 1)
    rates = fly(vehicle, paper, 1.5 + 0.01 * np.eye(len(ROTORS))[rotor], 0.2)[col.RATES]
    levers = np.array([airframe.arm / math.sqrt(2)] * 2 + [airframe.rotor_torque_ratio])
    impulse = 0.01 * airframe.weight / 4 * (0.2 - airframe.motor_lag)
    assert rates == pytest.approx(impulse * levers / airframe.inertia * signs, rel=0.05)


@pytest.mark.parametrize("airframe", [{}, HEAVY])
def test_the_ground_stops_a_fall_and_holds_against_wind(paper, airframe):
    scenario = paper.changed(airframe=airframe)
    vehicle = spawn(scenario)
    assert fly(vehicle, scenario, 1.5, 3)[col.DOWN] < -15
    landed = fly(vehicle, scenario, 0.7, 16)
    fly(vehicle, scenario, 0, 1)
    vehicle.blow(5, 0)
    rested = fly(vehicle, scenario, 0, 5)
    assert rested[col.POSITION] == pytest.approx([*landed[: col.DOWN], -0.08], abs=0.05)
    assert np.abs(rested[[*range(3, 8), *range(9, 12)]]).max() < 0.02
    assert math.hypot(*vehicle.specific_force()) == pytest.approx(GRAVITY, abs=0.02)


def test_ardupilot_is_told_the_state_in_json(paper):
    vehicle = spawn(paper, yaw=1.0)
    state = fly(vehicle, paper, (1.5, 1.49, 1.5, 1.495), 1)
    force = vehicle.specific_force()
    packet = ardupilot.REPLY % (2500, ardupilot.write_readings(state, force, (7, -9)))
    state[[col.NORTH, col.EAST]] += 7, -9
    told = json.loads(packet)
    imu = told["imu"]
    assert told["timestamp"] == 0.0025 and b" " not in packet
    assert [*told["position"], *told["velocity"], *told["attitude"], *imu["gyro"]] == pytest.approx(
        state, abs=1e-4
    )
    assert imu["accel_body"] == pytest.approx(force, abs=1e-4)


def test_px4_is_fed_frames_that_pymavlink_reads_as_the_state(paper):
    vehicle = spawn(paper, yaw=2.0)
    state = fly(vehicle, paper, (1.5, 1.498, 1.5, 1.4995), 3)
    sensors = px4_sensors.Px4Sensors(vehicle, 7, SITE)
    second = b"".join(map(sensors.read, range(1, px4_sensors.RATE + 1)))
    messages = mav.MAVLink(None).parse_buffer(second)
    fixes = [m for m in messages if m.get_type() == "HIL_GPS"]
    readings = [m for m in messages if m.get_type() == "HIL_SENSOR"]
    whole = [m for m in readings if m.fields_updated == px4_sensors.ALL_FIELDS]
    assert (len(readings), len(whole), len(fixes)) == (250, 50, 10)

    def mean(*names):
        return np.mean([[getattr(m, name) for name in names] for m in whole], axis=0)

    gps = fixes[-1]
    assert from_fix(SITE, gps.lat, gps.lon, gps.alt) == pytest.approx(state[:3], abs=0.01)
    assert np.divide((gps.vn, gps.ve, gps.vd), 100) == pytest.approx(state[3:6], abs=0.01)
    assert mean("xacc", "yacc", "zacc") == pytest.approx(vehicle.specific_force(), abs=0.03)
    assert mean("xgyro", "ygyro", "zgyro") == pytest.approx(state[col.RATES], abs=0.002)
    assert (1013.25 - mean("abs_pressure")) / 0.12 == pytest.approx([-state[col.DOWN]], abs=0.1)
    field = mean("xmag", "ymag", "zmag")
    for (first, second), angle in zip([(1, 2), (2, 0), (0, 1)], state[col.ATTITUDE], strict=True):
        turned = complex(field[first], field[second]) * np.exp(1j * angle)
        field[first], field[second] = turned.real, turned.imag
    assert min(abs(state[col.ROLL]), abs(state[col.PITCH])) > 0.1
    assert field == pytest.approx(px4_sensors.FIELD, abs=0.002)


def test_wild_motor_signals_never_reach_the_physics():
    message = mav.MAVLink_hil_actuator_controls_message(1, [math.nan, 7, -1, 0.5] + [0] * 12, 1, 1)
    assert px4_sensors.read_motors(message.pack(mav.MAVLink(None))) == (0, 1, 0, 0.5)
    assert ardupilot.read_servos(b"short") is ardupilot.read_servos(bytes(40)) is None
