"""Whatever is in a recording or a control, the answer is a result or a plain refusal."""

import asyncio
import contextlib
import io
from functools import cache
from pathlib import Path
from typing import get_args

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mcap.writer import Writer

from swarmtag.reruns.verification import verify
from swarmtag_core.errors import InputError
from swarmtag_ground.control.actions import Action, Control
from swarmtag_ground.control.match import Match
from swarmtag_ground.page.replay import ReplayFeed
from swarmtag_ground.page.scenes import Ask
from swarmtag_ground.recording import layout
from swarmtag_ground.recording.acmi import write_acmi
from swarmtag_ground.recording.protobuf import Codec
from swarmtag_ground.recording.reader import Recording
from swarmtag_ground.recording.table import write_csv
from swarmtag_ground.recording.tlog import write_tlogs
from swarmtag_ground.station_file import StationFile, load_station_file

SAMPLE = Path(__file__).with_name("format-1.mcap")
ODD = [None, True, -1, 0, 9, 2**40, 1e300, float("nan"), "", "x", b"", b"\xff" * 56, [], {}]

pytestmark = pytest.mark.filterwarnings("ignore::swarmtag_ground.recording.damage.DamageWarning")


@cache
def sample():
    """The recording, its steps, and a message of each channel from one step of play."""
    recording = Recording(SAMPLE)
    steps = list(recording.steps())
    step = next(step for step in steps if any(r.decision for r in step.reports.values()))
    tag = next(event for event in recording.events if event.kind == "tag")
    return recording, steps, [step.snapshot, step.reports, step.status, tag]


def spoil(data, value):
    """The value with one part of it changed or left out."""
    if not (isinstance(value, dict | list) and value) or not data.draw(st.integers(0, 7)):
        return data.draw(st.sampled_from(ODD))
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    if data.draw(st.integers(0, 7)):
        value[key] = spoil(data, value[key])
    else:
        del value[key]
    return value


def plain():
    """The header and the messages, as dicts and lists."""
    recording, _, messages = sample()
    return msgspec.msgpack.decode(msgspec.msgpack.encode([recording.header, *messages]))


def use(path, header, *messages, encode=msgspec.msgpack.encode):
    """Write them to a sound MCAP file, and do all that `replay` can with it."""
    original, _, (truth, reports, *_) = sample()
    with path.open("wb") as file:
        writer, at = Writer(file), layout.to_nanoseconds(truth.time)
        writer.start()
        writer.add_metadata(layout.HEADER, {"header": msgspec.json.encode(header).decode()})
        for sha256 in {report.policy for report in reports.values()}:
            writer.add_attachment(0, 0, f"{sha256}.onnx", "", original.model(sha256))
        for topic, message in zip(layout.TOPICS, messages, strict=True):
            writer.add_message(writer.register_channel(topic, "", 0), at, encode(message), at)
        writer.finish()
    recording = Recording(path)
    feed = ReplayFeed(recording)
    asyncio.run(feed.scene(Ask(vehicle=1, time=recording.end), None))
    write_csv(recording, io.StringIO())
    write_acmi(recording, io.StringIO())
    write_tlogs(recording, path.parent)
    return verify(recording)


def test_the_messages_are_of_use_until_they_are_spoilt(tmp_path):
    assert use(tmp_path / "sound.mcap", *plain()).decisions == 2


@settings(max_examples=200)
@given(st.data())
def test_a_sound_file_of_odd_messages_is_used_or_refused(tmp_path_factory, data):
    parts = plain()
    index = data.draw(st.integers(0, len(parts) - 1))
    parts[index] = spoil(data, parts[index])
    with contextlib.suppress(InputError):  # any other error fails the test
        use(tmp_path_factory.getbasetemp() / "odd.mcap", *parts)


@settings(max_examples=80)
@given(st.integers(0, 3), st.randoms(use_true_random=False))
def test_odd_protobuf_messages_are_used_or_refused(tmp_path_factory, index, rng):
    recording, _, messages = sample()
    codec = Codec(recording.header.teams, ["tags"])
    encoded = [bytearray(codec.encode(*each)) for each in enumerate(messages, 1)]
    encoded[index][rng.randrange(len(encoded[index]))] = rng.randrange(256)
    header = msgspec.structs.replace(recording.header, format=layout.FORMAT)
    with contextlib.suppress(InputError):
        use(tmp_path_factory.getbasetemp() / "odd.mcap", header, *encoded, encode=bytes)


CONTROLS = st.fixed_dictionaries(
    {"action": st.sampled_from([*get_args(Action), "arm"])},
    optional={
        "team": st.sampled_from(["red", "blue", "green"]),
        "policy": st.sampled_from(["chaser", "hover"]) | st.text(max_size=5),
        "vehicle": st.integers(-1, 4) | st.floats(),
    },
)


@settings(max_examples=150)
@given(st.lists(CONTROLS | st.sampled_from(["ready", "at start", "playing"]), max_size=25))
def test_any_run_of_controls_leaves_a_match_that_can_be_picked_up(made, tmp_path_factory, moves):
    match = Match(made.plan(start_at_once=False))
    for number, move in enumerate(moves):
        before = match.progress
        match.hear_simulator(made.snapshot(number / 5))
        if isinstance(move, str):
            for vehicle, orders in match.orders(match.monitor.instances).items():
                obeyed = {"episode": before.episode, "policy": orders.policy}
                match.monitor.hear(vehicle, made.report(vehicle, match.time, move, **obeyed))
            match.step()
            continue
        try:
            match.control(msgspec.json.decode(msgspec.json.encode(move), type=Control))
        except InputError, msgspec.ValidationError:
            assert match.progress == before
        assert match.progress.episode >= before.episode
        assert match.status().withdrawn <= {1, 2, 3}
        assert not match.progress.paused or match.progress.phase in ("staging", "play")
    folder = tmp_path_factory.getbasetemp()
    (folder / "station.json").write_bytes(msgspec.json.encode(StationFile(match.progress)))
    assert load_station_file(folder).progress.entries == match.progress.entries
