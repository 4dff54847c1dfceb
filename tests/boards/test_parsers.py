"""Whatever bytes come, each parser gives an answer or its own kind of error."""

import contextlib
import io
import os

import msgspec
import onnx
import pytest
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st

from swarmtag_core.boards.messages import MARK, Identity, Record, Restage, Slot, Stage, Stop, Switch
from swarmtag_core.errors import InputError, SwarmtagError
from swarmtag_core.live.keys import FILE_NAME as KEY_FILE
from swarmtag_core.live.keys import FleetKey, load_peer_key
from swarmtag_core.policy import external_data
from swarmtag_ground.flashing.ssh import read_answer
from swarmtag_onboard.board import ssh_channel
from swarmtag_onboard.board.record import FILE_NAME as RECORD_FILE
from swarmtag_onboard.board.record import read_record
from swarmtag_onboard.board.ssh_channel import SshChannel

encode = msgspec.json.encode
KEY = FleetKey(bytes(32)).peer(1)
SLOT, IDENTITY = Slot("a" * 64, "m.onnx", 0), Identity(1, "red", "", KEY.hub_public)
RECORD, STAGE = Record(identity=IDENTITY, current=SLOT), Stage(SLOT, b"m", b"s", IDENTITY, KEY)
REQUESTS = st.builds(Switch, st.text(max_size=20)) | st.sampled_from([STAGE, Stop()])


@st.composite
def garbled(draw, original):
    """With a few short stretches overwritten, dropped or lengthened."""
    content = bytearray(draw(original))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        content[at : at + draw(st.integers(0, 3))] = draw(st.binary(max_size=3))
    return bytes(content)


@st.composite
def models(draw):
    """A model with one tensor, at the end of any path that ONNX allows."""
    model = part = onnx.ModelProto(ir_version=8)
    while parts := external_data.PARTS[part.DESCRIPTOR.name]:
        field = part.DESCRIPTOR.fields_by_number[draw(st.sampled_from(sorted(parts)))]
        part = getattr(part, field.name)
        part = part.add() if hasattr(part, "add") else part
    part.raw_data = draw(st.binary(max_size=8))
    if draw(st.booleans()):
        part.external_data.add(key="location", value="weights")
    return model.SerializeToString()


def protobuf_finds_a_file(message):
    for field, value in message.ListFields():
        parts = (value if hasattr(value, "add") else [value]) if field.message_type else []
        if field.name == "external_data" or any(map(protobuf_finds_a_file, parts)):
            return True
    return False


@given(models())
def test_the_search_for_files_agrees_with_protobuf(model):
    expected = protobuf_finds_a_file(onnx.load_from_string(model))
    assert external_data.refers_to_files(model) == expected


@settings(max_examples=500)
@given(garbled(models()))
def test_no_damage_hides_a_file_that_protobuf_would_find(model):
    with contextlib.suppress(ValueError):
        if not external_data.refers_to_files(model):
            with contextlib.suppress(DecodeError):
                assert not protobuf_finds_a_file(onnx.load_from_string(model))


def converse(chunks):
    """What a board's line makes of the chunks, and the answers that it gives by itself."""
    (incoming, sender), (receiver, outgoing) = os.pipe(), os.pipe()
    line, heard = SshChannel(incoming, outgoing), []
    for chunk in filter(None, chunks):
        os.write(sender, chunk)
        heard += [line.listen(0) for _ in range(chunk.count(b"\n") + 1)]
    for end in (incoming, sender, outgoing):
        os.close(end)
    with io.FileIO(receiver) as said:
        answers = [text.removeprefix(MARK) for text in said.readall().splitlines()]
    return line, [*filter(None, heard)], [*filter(None, answers)]


@given(st.lists(REQUESTS, max_size=4), st.lists(st.integers(0, 900), max_size=5))
def test_requests_arrive_whole_however_they_are_cut(requests, cuts):
    stream, cuts = b"".join(b"\n" + encode(request) + b"\n" for request in requests), sorted(cuts)
    chunks = [stream[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    assert converse(chunks)[1:] == (requests, [])


@given(garbled(REQUESTS.map(encode)))
def test_a_garbled_request_is_read_or_refused_and_spoils_no_other(text):
    _, heard, answers = converse([text + b"\n", encode(STAGE) + b"\n"])
    assert heard[-1] == STAGE
    assert len(heard[:-1] + answers) == sum(bool(part.strip()) for part in text.split(b"\n"))
    for answer in answers:
        with pytest.raises(InputError, match="cannot read the request"):
            read_answer(answer, Record)


@pytest.mark.parametrize("sha256", ["../" * 21 + "a", "a" * 64 + "\n"])
def test_a_hash_names_no_other_file(sha256):
    assert not converse([encode(Restage(sha256, 0)) + b"\n"])[1]


def test_an_endless_request_ends_the_conversation(monkeypatch):
    monkeypatch.setattr(ssh_channel, "MAX_REQUEST_BYTES", 10)
    assert converse([b"x" * 10])[0].open and not converse([b"x" * 11])[0].open


@given(garbled(st.just(encode(RECORD))))
def test_a_garbled_record_is_no_crash_on_the_ground_or_the_board(tmp_path_factory, text):
    (folder := tmp_path_factory.getbasetemp()).joinpath(RECORD_FILE).write_bytes(text)
    for read in (lambda: read_answer(text, Record), lambda: read_record(folder)):
        with contextlib.suppress(SwarmtagError):
            assert isinstance(read(), Record)


@given(garbled(st.just(encode(KEY))))
def test_a_garbled_key_is_whole_or_refused(tmp_path_factory, text):
    (folder := tmp_path_factory.getbasetemp()).joinpath(KEY_FILE).write_bytes(text)
    with contextlib.suppress(InputError):
        key = load_peer_key(folder, 1)
        assert (key.name, len(key.secret), len(key.hub_public)) == (1, 32, 32)
