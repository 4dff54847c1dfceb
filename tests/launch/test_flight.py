"""What commands and faults do to vehicles, through real agent processes and MAVLink."""

import json
import math
import random
import socket
import threading
import time
from contextlib import contextmanager

import numpy as np
import psutil
import pytest
import zmq

from swarmtag_core import columns as col
from swarmtag_core.live.messages import unpack_array
from swarmtag_core.mavlink import mav

HOVER = (0, 0, 0, 1)
CRUISE = [(0, -0.1, 0, 1)] * 10 + [(0, 0, 0, 1.0203)] * 315
OPEN_SKY = {
    "arena": {"radius": 1500, "ceiling": 900},
    "senses": {"range": 900},
    "tag": {"range": 0.01},
}


def sized(red, blue, seconds, **tables):
    sizes = {"red": {"size": red}, "blue": {"size": blue}}
    return OPEN_SKY | sizes | {"clock": {"duration": seconds}} | tables


def test_each_axis_keeps_its_sign_and_size_from_model_to_truth_and_back(fly, write_model):
    legs = [(0.1, 0, 0, 1), (-0.1, 0, 0, 1), (0, 0.05, 0, 1), (0, -0.05, 0, 1), (0, 0, 0.15, 1.2)]
    red = write_model([command for command in legs for _ in range(10)])
    blue = write_model([(9, -9, 9, 9)] * 50)
    flight = fly(sized(1, 1, 10), red, blue)

    for leg, command in enumerate(legs):
        assert flight.state(1, 2 * leg + 2)[col.RATES] == pytest.approx(command[:3], abs=0.005)
    yaw = flight.state(1, 0)[col.YAW]
    ahead, right = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])
    level = [col.V_NORTH, col.V_EAST]
    assert flight.state(1, 4)[level] @ right > 3  # a roll to the right flies right
    assert flight.state(1, 8)[level] @ ahead < -1.5  # nose up flies backwards
    assert flight.state(1, 10)[col.V_DOWN] < -3

    # The agent's estimate and its contact are the truth, and the flight is that of `eval`.
    report = flight.report(1, 9)
    (own,) = unpack_array(report.own, col.OWN_SIZE)
    (contact,) = unpack_array(report.decision.contacts, col.CONTACT_SIZE)
    assert own == pytest.approx([*flight.state(1, 9), 0, 1], abs=0.011)
    assert contact[: col.HEADING] == pytest.approx(flight.state(2, 9)[: col.HEADING])
    np.testing.assert_allclose(flight.states, flight.in_eval(red, blue), atol=0.02)

    wild = np.array([reports[2].decision.command for reports in flight.reports])
    assert np.abs(wild).max(axis=0) == pytest.approx((0.2, 0.1, 0.2, 1.5))


def test_each_fault_has_its_response_by_its_deadline(fly, write_model):
    clean, autopilot, simulator, ground, killed, blind, gust, forever, late, nan = range(1, 11)
    spell = {"start": 6, "end": 16}
    faults = {
        "link": [
            {"link": "autopilot", "loss": 1, "vehicles": [autopilot], **spell},
            {"link": "simulator", "loss": 1, "vehicles": [simulator], **spell},
            {"link": "ground", "loss": 1, "vehicles": [ground]},
            {"link": "simulator", "loss": 1, "vehicles": [forever], "start": 6},
            {"link": "autopilot", "delay": 0.2, "vehicles": [late]},
        ],
        "kill": [{"vehicles": [killed], **spell}],
        "sensor": [{"vehicles": [blind], **spell}],
        "wind": [{"north": 10, "vehicles": [gust], **spell}],
    }
    red = write_model(CRUISE)
    blue = write_model([*CRUISE[:30], "hang", *[(math.nan, 0, 0, 1)] * 49, *[HOVER] * 245])
    flight = fly(sized(9, 1, 65, faults=faults), red, blue)

    for vehicle in (autopilot, simulator, killed, nan):
        assert flight.speed(vehicle, 6) > 5 > 0.5 > flight.speed(vehicle, 16), vehicle
        assert flight.state(vehicle, 16)[col.DOWN] == pytest.approx(
            flight.state(vehicle, 6)[col.DOWN], abs=2
        )
        assert flight.report(vehicle, 19).decision, vehicle
        assert flight.report(vehicle, 19).mode == "commanded"
    for vehicle, problem in ((autopilot, "stale"), (simulator, "simulator"), (nan, "not finite")):
        report = flight.report(vehicle, 6.4) or flight.report(vehicle, 5.8)
        assert (report.phase, report.decision) == ("holding", None), vehicle
        assert problem in report.problem
    assert "no answer" in flight.report(nan, 6).problem
    assert flight.report(killed, 10) is None

    assert flight.speed(ground, 29) > 7 > 0.5 > flight.speed(ground, 45)
    assert flight.state(ground, 59)[col.V_DOWN] < 0.1 < 2 < flight.state(ground, 64)[col.V_DOWN]
    assert flight.state(forever, 36)[col.V_DOWN] < 0.1 < 2 < flight.state(forever, 39)[col.V_DOWN]

    assert flight.report(blind, 5.8).decision.contacts
    assert not flight.report(blind, 6).decision.contacts
    drift = flight.states[80, gust - 1] - flight.states[30, gust - 1]
    assert drift[col.V_NORTH] > 7
    assert flight.state(late, 1)[col.PITCH] == pytest.approx(
        flight.state(clean, 0.8)[col.PITCH], abs=0.03
    )
    assert flight.last.missed[clean - 1] == 0 < flight.last.missed[killed - 1]

    # `eval` gives the same faults the same effect, and counts as many failsafes.
    blue = write_model([*CRUISE[:30], *[(math.nan, 0, 0, 1)] * 50, *[HOVER] * 245])
    gap = flight.in_eval(red, blue)[:81] - flight.states[:81]
    assert np.abs(gap[..., col.POSITION]).max(axis=(0, 2)) == pytest.approx(0, abs=3)
    assert flight.last.failsafes == flight.arenas.failsafes[0].tolist()
    assert flight.last.failsafes == [0, 1, 1, 0, 0, 0, 0, 1, 0, 1]

    sequences = [flight.report(v, 19).decision.sequence for v in (clean, killed)]
    assert sequences[0] == 95
    assert sequences[1] <= 15


def test_a_long_steady_delay_ends_in_hold_mode_even_for_a_new_agent(fly, write_model):
    faults = {
        "link": [
            {"link": "autopilot", "delay": 2, "start": 6, "end": 26, "vehicles": [1, 2]},
            {"link": "simulator", "delay": 0.6, "start": 6, "end": 26, "vehicles": [3]},
        ],
        "kill": [{"vehicles": [2], "start": 7, "end": 9}],
    }
    model = write_model(CRUISE[:175])
    flight = fly(sized(1, 2, 35, faults=faults), model, model)
    for vehicle, problem in ((1, "stale"), (2, "too slowly"), (3, "ticks come late")):
        assert flight.speed(vehicle, 6) > 5 > 0.5 > flight.speed(vehicle, 25)
        assert problem in flight.report(vehicle, 25).problem
        assert flight.report(vehicle, 34).decision
    assert flight.last.failsafes == [1, 2, 1]  # the kill erases none
    gap = flight.in_eval(model, model)[:126] - flight.states[:126]
    assert np.abs(gap[..., col.POSITION]).max() < 3


@contextmanager
def noisy_line():
    """A fleet entry for vehicle 1, whose agent hears old, foreign and garbled frames too."""
    rng, stop = random.Random(0), threading.Event()
    stranger = mav.MAVLink_heartbeat_message(2, 3, 0, 9, 3, 3).pack(mav.MAVLink(None, 2, 1))

    def relay(line, autopilot):
        past, agent = [], None
        while not stop.is_set():
            try:
                data, sender = line.recvfrom(65_536)
            except TimeoutError:
                continue
            if sender != autopilot:
                agent = sender
                line.sendto(data, autopilot)
                continue
            past = [*past[-7:], data]
            garbled = bytes(byte ^ (place % 9 == 5) for place, byte in enumerate(data))
            for chunk in (stranger, garbled, data, rng.choice(past), rng.randbytes(40)):
                line.sendto(chunk, agent)

    with socket.socket(type=socket.SOCK_DGRAM) as line:
        line.bind(("127.0.0.1", 0))
        line.settimeout(0.1)
        with socket.socket(type=socket.SOCK_DGRAM) as spare:
            spare.bind(("127.0.0.1", 0))
            autopilot = spare.getsockname()
        thread = threading.Thread(target=relay, args=(line, autopilot))
        thread.start()
        near, far = f"udpout:127.0.0.1:{line.getsockname()[1]}", f"udpin:127.0.0.1:{autopilot[1]}"
        try:
            yield {"id": 1, "team": "red", "link": near, "far_end": far}
        finally:
            stop.set()
            thread.join()


def test_foreign_repeated_reordered_and_garbled_messages_change_nothing(fly, write_model):
    model, rng = write_model(CRUISE[:50]), random.Random(0)
    with noisy_line() as vehicle, zmq.Context.instance().socket(zmq.DEALER) as stranger:
        stranger.linger = 0

        def babble(flight, hub, seconds):
            if not seconds:
                stranger.connect(flight.plan.simulator_address)
            stranger.send_multipart([rng.randbytes(9) for _ in range(rng.randint(1, 3))])
            for peer in (b"0", b"1"):
                hub.socket.send_multipart([peer, rng.randbytes(30)])

        flight = fly(sized(1, 1, 10), model, model, [vehicle], babble)
    np.testing.assert_allclose(flight.states, flight.in_eval(model, model), atol=0.02)
    assert {(report[1].phase, report[1].failsafes) for report in flight.reports} == {("playing", 0)}


def test_a_restarted_agent_rejoins_and_one_that_was_out_stays_out(fly, cli, write_model):
    red, blue = write_model(CRUISE[:150]), write_model([(0, 0, 0, 1.5)] * 150)

    def restart(flight, hub, seconds):
        plan, pids = flight.plan, json.loads((flight.folder / "processes.json").read_text())
        for instance, model in zip(plan.instances[:2], (red, blue), strict=True):
            if seconds == 8:
                psutil.Process(pids[f"agent {instance.vehicle}"]).kill()
            elif seconds == 16:
                cli.start(
                    "agent", "--vehicle", instance.vehicle, "--link", instance.link,
                    "--model", model,
                    "--simulator", plan.simulator_address, "--ground", plan.ground_address,
                )  # fmt: skip
        if seconds == 16:
            flight.await_agents(hub)
        if 16 <= seconds < 22:
            time.sleep(0.1)  # lockstep waits for an agent only once it has answered

    # Blue climbs out through the ceiling. One of its team is left behind, to keep the match going.
    scenario = sized(1, 2, 30, arena={"radius": 1500, "ceiling": 100})
    scenario["faults"] = {"kill": [{"vehicles": [3]}]}
    flight = fly(scenario, red, blue, meddle=restart)
    assert flight.speed(1, 8) > 5 > 0.5 > flight.speed(1, 16)
    assert flight.last.play_statuses[:2] == [col.IN_PLAY, col.LEFT_ARENA]
    assert (flight.report(1, 29).phase, flight.report(1, 29).mode) == ("playing", "commanded")
    assert (flight.report(2, 29).phase, flight.report(2, 29).decision) == ("landing", None)
