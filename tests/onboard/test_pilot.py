"""The agent's state machine against a scripted autopilot, on a virtual clock."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from swarmtag_core.firmware.px4 import MODES, Px4, custom_mode
from swarmtag_core.frames import SITE, to_fix
from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.live.messages import Direction, Orders, Tick
from swarmtag_core.mavlink import mav, telemetry
from swarmtag_core.policy.model import Policy
from swarmtag_onboard.clock import VehicleClock
from swarmtag_onboard.external_agent import ARRIVAL_PATIENCE, ExternalPilot
from swarmtag_onboard.pilot import News, Pilot
from swarmtag_onboard.policy_runner import PolicyRunner

PAPER = load_scenario()
HARMLESS = {"HEARTBEAT", "TIMESYNC", mav.MAV_CMD_SET_MESSAGE_INTERVAL}


class Bench:
    def __init__(self, policy):
        self.pilot, self.runner, self.now = Pilot(1), PolicyRunner(policy, PAPER, "red"), 0.0
        self.answers = []  # to pings, each with the time at which it arrives
        self.step("preflight", gps_error=30)  # sends the first ping, and vouches for nothing

    def step(
        self, phase="play", mode="commanded", gps_error=0.0, attitude=(0, 0, 0), delay=0.0, lag=0.0
    ):
        """Returns what the agent sends, which takes `delay` to arrive. `lag` is the round trip of
        its ticks. The vehicle is armed only in play."""
        self.now += 0.2
        playing, milliseconds = phase == "play", round(self.now * 1000)
        state = [10, 20, -60 * playing, 0, 0, 0, *attitude, 0, 0, 0]
        gps = to_fix(SITE, 10 + gps_error, 20, state[2])
        said = [
            mav.MAVLink_heartbeat_message(2, 12, 128 * playing, custom_mode(mode), 4, 3),
            *(answer for at, answer in self.answers if at <= self.now),
            telemetry.attitude(state, milliseconds),
            telemetry.global_position([*state[:8], 0], milliseconds, SITE),
            mav.MAVLink_gps_raw_int_message(0, 3, *gps, 0, 0, 0, 0, 12),
            *(
                mav.MAVLink_param_value_message(name.encode(), *Px4().encode_parameter(value), 1, 0)
                for name, value, *_ in Px4().parameters(PAPER)
            ),
        ]
        self.answers = [(at, answer) for at, answer in self.answers if at > self.now]
        for message in said:
            self.pilot.autopilot.hear(message, self.now)
        role, episode = ("in play", 0) if playing else ("waiting", -1)
        tick = Tick(
            self.now, False, episode, role, SITE, to_fix(SITE, *state[:3]), 0.0, 0.2,
            step=round(self.now * 5) if playing else None, round_trip=lag,
        )  # fmt: skip
        orders = Orders(Direction(phase, 0), PAPER, "red", "", (10, 20, -60, 0))
        sent = self.pilot.step(self.now, News(tick, 0.0, orders, 0.0), self.runner)
        self.answers += [
            (self.now + delay + 0.01, mav.MAVLink_timesync_message(1, message.ts1))
            for message in sent
            if message.get_type() == "TIMESYNC"
        ]
        return sent

    def phases(self, seconds, **given):
        return [(self.step(**given), self.pilot.phase)[1] for _ in range(round(seconds * 5))]


def kinds(messages):
    return {getattr(message, "command", message.get_type()) for message in messages}


def modes(messages):
    requests = (m for m in messages if getattr(m, "command", None) == mav.MAV_CMD_DO_SET_MODE)
    return [(request.param2, request.param3) for request in requests]


@pytest.fixture(scope="module")
def wild(write_model):
    return Policy.load(write_model([(1e30, -1e30, 1e30, 1e30)]))


def test_only_an_autopilot_that_echoes_the_simulator_is_armed(wild):
    bench = Bench(wild)
    for _ in range(500):
        assert kinds(bench.step("staging", gps_error=1.5)) <= HARMLESS
    assert "does not echo" in bench.pilot.problem
    assert mav.MAV_CMD_COMPONENT_ARM_DISARM in kinds(bench.step("staging"))


def test_a_vehicle_whose_program_never_comes_fails_on_the_ground(wild):
    bench = Bench(wild)
    bench.pilot, bench.runner = ExternalPilot(1), None
    bench.pilot.absence = "no program has connected"
    while bench.now < ARRIVAL_PATIENCE - 1:
        assert kinds(bench.step("preflight")) <= HARMLESS
        assert bench.pilot.phase == "connecting"
    for _ in range(10):
        bench.step("preflight")
    assert (bench.pilot.phase, bench.pilot.problem) == ("failed", "no program has connected")


def test_one_that_is_already_flying_elsewhere_is_left_alone(wild):
    bench = Bench(wild)
    assert all(kinds(bench.step(gps_error=30)) <= HARMLESS for _ in range(50))


@given(st.tuples(*[st.floats(width=32)] * 3))
def test_no_attitude_gets_a_bad_command_past_the_limits(wild, attitude):
    sent = Bench(wild).step(attitude=attitude)
    commands = [message for message in sent if message.get_type() == "SET_ATTITUDE_TARGET"]
    if not math.isfinite(sum(attitude)):
        assert (commands, modes(sent)) == ([], [MODES["hold"]])
        return
    (command,) = commands
    rates = (command.body_roll_rate, command.body_pitch_rate, command.body_yaw_rate)
    assert np.all(np.abs(rates) <= np.float32([0.2, 0.1, 0.2]))
    assert command.thrust == pytest.approx(1.5 * PAPER.airframe.hover_throttle)


def test_a_landing_that_the_operator_or_the_autopilot_began_is_not_fought(wild):
    bench = Bench(wild)
    assert "SET_ATTITUDE_TARGET" in kinds(bench.step() + bench.step())
    sent = [message for _ in range(20) for message in bench.step(mode="land")]
    assert "SET_ATTITUDE_TARGET" not in kinds(sent)
    assert set(modes(sent)) <= {MODES["land"]}
    assert (bench.pilot.phase, bench.pilot.failsafes) == ("landing", 1)


def test_a_link_that_is_late_from_the_first_is_not_flown_on(wild):
    bench = Bench(wild)
    bench.pilot = Pilot(1)
    assert set(bench.phases(5, delay=0.9)) == {"holding"}
    assert bench.pilot.problem == "the autopilot answers too slowly"
    assert bench.phases(1, delay=0.7)[-1] == "playing"


@pytest.mark.parametrize("delay", [0.9, 2, 5])
@pytest.mark.parametrize("onset", [2, 2.2, 2.4, 2.6, 2.8])
def test_commands_that_become_late_in_flight_end_in_hold_mode_and_then_landing(wild, delay, onset):
    bench = Bench(wild)
    assert set(bench.phases(onset)) == {"playing"}
    assert bench.phases(2.2 + delay, delay=delay)[-1] == "holding"
    assert set(bench.phases(29, delay=delay)) == {"holding"}
    assert bench.phases(2, delay=delay)[-1] == "landing"
    assert bench.pilot.failsafes == 1


def test_a_short_delay_lost_pings_a_stall_and_others_pings_are_no_fault(wild):
    bench = Bench(wild)
    phases = bench.phases(5, delay=0.7) + bench.phases(5, delay=math.inf) + bench.phases(2)
    phases += bench.phases(1, delay=1.5) + bench.phases(3)
    bench.answers += [(0, mav.MAVLink_timesync_message(1, 0))] * 3
    phases += bench.phases(0.2, delay=math.inf)
    assert (set(phases), bench.pilot.failsafes) == ({"playing"}, 0)


def test_ticks_that_are_steadily_late_are_not_flown_on(wild):
    bench = Bench(wild)
    assert set(bench.phases(2, lag=0.8)) == {"playing"}
    assert set(bench.phases(2, lag=1.0)) == {"holding"}
    assert bench.pilot.problem == "the simulator's ticks come late"
    assert (set(bench.phases(2)), bench.pilot.failsafes) == ({"playing"}, 1)


def test_state_is_as_old_as_its_stamp_says_however_late_it_is_read():
    clock = VehicleClock(100.0)
    clock.advance(100.2, None, 0.2)
    assert clock.date(7.2) == pytest.approx(clock.now)
    clock.advance(102.2, None, 0.2)  # a stall, in which the buffer kept only the first half second
    assert clock.now - clock.date(7.7) == pytest.approx(1.5)


def test_a_steady_delay_stays_in_the_age_but_a_slow_simulator_does_not():
    clock = VehicleClock(0.0)

    def age(wall, simulated, stamp):
        clock.advance(wall, Tick(simulated, False, 0, "in play", SITE, SITE), 1)
        return clock.now - clock.date(stamp)

    assert [age(1.5 * t, t, 40 + t) for t in range(9)] == pytest.approx([0] * 9)
    assert [age(4 + t, t, 38 + t) for t in range(11, 20)] == pytest.approx([2] * 9)
    assert age(24, 20, 60) == pytest.approx(0)


def test_state_that_ran_ahead_while_lockstep_did_not_wait_makes_no_later_state_stale():
    clock = VehicleClock(0.0)

    def age(simulated, stamp):
        clock.advance(0.0, Tick(simulated, True, 0, "in play", SITE, SITE), 0.2)
        return clock.now - clock.date(stamp)

    age(16.8, 20.6)  # a restarted agent, which is not awaited until it has answered
    assert [age(20.8, 20.8), age(21, 21), age(21.2, 21)] == pytest.approx([0, 0, 0.2])
