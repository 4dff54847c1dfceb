"""Cuts of what ArduCopter 4.7.0-dev and PX4 1.17 sent in flights on JSBSim, in MAVLink frames."""

from itertools import groupby
from pathlib import Path

import pytest

from swarmtag_core.firmware import BY_NAME
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.framing import split_frames
from swarmtag_core.mavlink.link import Link
from swarmtag_onboard.autopilot import HEARD, STREAMS, Autopilot
from swarmtag_sim.bridges import ardupilot, px4, px4_sensors

FOLDER = Path(__file__).with_name("recordings")


class Trickle:
    """A serial line that gives a few bytes at a time."""

    is_stream = True

    def __init__(self, data):
        self.chunks = [data[start : start + 11] for start in range(0, len(data), 11)]

    def read(self):
        yield self.chunks.pop(0), None


def listen(name):
    """Yields what an agent knows, after each message."""
    line, autopilot = Trickle((FOLDER / f"{name}.mavlink").read_bytes()), Autopilot()
    link = Link(line, 1, 191, HEARD, STREAMS)
    autopilot.firmware = BY_NAME[name]  # the first parameters come before the first heartbeat
    while line.chunks:
        for message in link.receive():
            autopilot.hear(message, 0)
            yield autopilot


def story(name):
    return [key for key, _ in groupby((a.armed, a.mode) for a in listen(name))]


def test_an_agent_follows_arducopter_from_boot_to_landing():
    assert story("ardupilot")[-4:] == [
        (False, "commanded"), (True, "commanded"), (True, "land"), (False, "land"),
    ]  # fmt: skip
    said = {complaint for known in listen("ardupilot") for complaint in known.complaints(0)}
    assert {"Arm: Need Position Estimate", "Arm: Gyros inconsistent"} <= said
    *_, known = listen("ardupilot")
    assert (known.firmware.name, known.parameters["COMPASS_DEV_ID"]) == ("ardupilot", 97539)


def test_an_agent_follows_px4_through_a_failsafe_and_reads_its_integers():
    assert story("px4")[-4:] == [
        (True, "commanded"), (True, "hold"), (True, "land"), (False, "commanded"),
    ]  # fmt: skip
    *_, known = listen("px4")
    assert (known.firmware.name, known.parameters["CAL_MAG0_PRIO"]) == ("px4", 50)


@pytest.mark.parametrize("name", ["ardupilot", "px4"])
def test_the_quick_decoder_agrees_with_pymavlink(name):
    frames, rest = split_frames((FOLDER / f"{name}.mavlink").read_bytes())
    streamed = [frame for frame in frames if frame.message_id in STREAMS]
    assert len(streamed) > 10 and not rest
    for frame in streamed:
        quick, whole = frame.decode(), mav.MAVLink(None).decode(bytearray(frame.data))
        assert all(getattr(quick, field) == getattr(whole, field) for field in whole.fieldnames)


def test_px4s_motor_signals_are_read_in_place():
    frames, _ = split_frames((FOLDER / "px4-motors.mavlink").read_bytes())
    assert [len(frame.data) for frame in frames] == [px4.MOTORS_SIZE] * 5
    for frame in frames:
        controls = mav.MAVLink(None).decode(bytearray(frame.data)).controls
        assert list(px4_sensors.read_motors(frame.data)) == controls[:4]


def test_arducopters_servo_packet_in_a_hover():
    packet = bytes.fromhex("1a48b0042c2801005206510652065106").ljust(40, b"\0")
    assert ardupilot.read_servos(packet) == pytest.approx((75820, 0.618, 0.617, 0.618, 0.617))
