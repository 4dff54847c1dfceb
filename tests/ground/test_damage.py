"""A spoilt recording gives the same data as the whole one, or else says what it lacks."""

import csv
import random
import resource
import shutil
import warnings
from contextlib import closing
from pathlib import Path

import pytest
from mcap.reader import make_reader
from mcap.writer import CompressionType, IndexType, Writer
from pymavlink import mavutil

import swarmtag
from swarmtag_core.errors import CheckError, InputError
from swarmtag_ground.recording import recorder
from swarmtag_ground.recording.damage import DamageWarning
from swarmtag_ground.recording.reader import Recording
from swarmtag_ground.recording.writer import MessageBatch, RecordingFile

RELEASED = Path(__file__).with_name("format-1.mcap")
STEPS = 6  # in a chunk
REWRITES = {
    "small lz4 chunks": {"chunk_size": 3000, "compression": CompressionType.LZ4},
    "plain chunks": {"chunk_size": 9000, "compression": CompressionType.NONE},
    "one chunk": {},
    "no chunks": {"use_chunking": False, "enable_data_crcs": True},
    "no message indexes": {
        "index_types": IndexType.CHUNK | IndexType.METADATA | IndexType.ATTACHMENT
    },
    "chunk indexes alone": {"chunk_size": 9000, "index_types": IndexType.CHUNK},
    "no checksums": {"chunk_size": 9000, "enable_crcs": False},
    "no summary": {
        "chunk_size": 9000,
        "index_types": IndexType.NONE,
        **dict.fromkeys(("repeat_channels", "repeat_schemas"), False),
        **dict.fromkeys(("use_statistics", "use_summary_offsets"), False),
    },
}

pytestmark = pytest.mark.filterwarnings("ignore::swarmtag_ground.recording.damage.DamageWarning")


def batches():
    """Of the sample, the steps around its play and those that end it."""
    recording = Recording(RELEASED)
    steps = [step for step in recording.steps() if step.snapshot]
    begins = next(n for n, step in enumerate(steps) if not step.snapshot.over)
    steps = steps[begins - 4 * STEPS : begins + 5 * STEPS] + steps[-STEPS:]
    for first in range(0, len(steps), STEPS):
        some = steps[first : first + STEPS]
        yield MessageBatch(
            [step.snapshot for step in some],
            [(step.time, *report) for step in some for report in step.reports.items()],
            [(step.time, step.status) for step in some],
            [e for e in recording.events if some[0].time - 0.01 < e.time < some[-1].time + 0.01],
        )


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A run in four files, and beside it the same in one."""
    folder, sample = tmp_path_factory.mktemp("damage") / "run", Recording(RELEASED)
    (folder / "models").mkdir(parents=True)
    entries = next(batches()).statuses[0][1].entries.values()
    models = {entry.sha256: folder / "models" / f"{entry.sha256}.onnx" for entry in entries}
    for sha256, path in models.items():
        path.write_bytes(sample.model(sha256))
    with closing(RecordingFile(folder.parent / "one.mcap", sample.header, models)) as file:
        for batch in batches():
            file.write(batch)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recorder, "FILE_BATCHES", 3)
        with closing(recorder.Recorder(folder, sample.header)) as running:
            for running.batch in batches():
                running.hand_over()
    return folder


@pytest.fixture
def one(run):
    return run.parent / "one.mcap"


def content(recording):
    steps = list(recording.steps())
    flown = {report.policy for step in steps for report in step.reports.values() if report.decision}
    models = None if recording.damage else {sha256: recording.model(sha256) for sha256 in flown}
    return recording.header, steps, recording.events, models


def rewritten(source, path, **options):
    """By the library alone, with a channel of someone else's, and ours under other numbers."""
    with source.open("rb") as old, path.open("wb") as new:
        reader, writer = make_reader(old), Writer(new, **options)
        writer.start()
        summary, numbers = reader.get_summary(), {}
        writer.add_message(writer.register_channel("/notes", "json", 0), 0, b"{}", 0)
        for channel in reversed(summary.channels.values()):
            schema = summary.schemas.get(channel.schema_id)
            number = (
                writer.register_schema(schema.name, schema.encoding, schema.data) if schema else 0
            )
            numbers[channel.id] = writer.register_channel(
                channel.topic, channel.message_encoding, number
            )
        for _, channel, message in reader.iter_messages():
            writer.add_message(numbers[channel.id], message.log_time, message.data, 0)
        for each in reader.iter_attachments():
            writer.add_attachment(0, 0, each.name, each.media_type, each.data)
        for each in reader.iter_metadata():
            writer.add_metadata(each.name, each.metadata)
        writer.finish()
    return path


def records(data):
    """The opcode, offset and size of each."""
    offset = 8
    while offset < len(data) - 8:
        size = 9 + int.from_bytes(data[offset + 1 : offset + 9], "little")
        yield data[offset], offset, size
        offset += size


def without_end(data):
    return data[: next(offset for opcode, offset, _ in records(data) if opcode == 15)]


def flipped(data, bit):
    data = bytearray(data)
    data[bit // 8] ^= 1 << bit % 8
    return data


def spoilings(data, rng, count):
    """Most are near the start of a record, where the opcode, lengths and times are."""
    found = list(records(data))
    opcodes = sorted({record[0] for record in found})
    for _ in range(count):
        opcode = rng.choices(opcodes, [4 if each in (5, 6) else 1 for each in opcodes])[0]
        _, offset, size = rng.choice([record for record in found if record[0] == opcode])
        at = offset + rng.randrange(min(size, rng.choice([1, 9, 60, size])))
        if rng.random() < 0.8:
            yield flipped(data, 8 * at + rng.randrange(8))
        else:
            zeros = min(rng.choice([4, 64, 4096]), len(data) - at)
            yield data[:at] + bytes(zeros) + data[at + zeros :]


@pytest.mark.parametrize("form", ["closed", "killed", "plain chunks", "no summary", "no chunks"])
def test_no_flipped_bit_or_zeroed_range_passes_for_data(one, tmp_path, form, count=80):
    path = tmp_path / "spoilt.mcap"
    data = (rewritten(one, path, **REWRITES[form]) if form in REWRITES else one).read_bytes()
    path.write_bytes(data := without_end(data) if form == "killed" else data)
    whole = Recording(path)
    expected, known, outcomes = content(whole), whole.damage, set()
    truths = {step.time: step.snapshot for step in expected[1] if step.snapshot}
    for spoilt in spoilings(data, random.Random(form), count):
        path.write_bytes(spoilt)
        try:
            found = content(recording := Recording(path))
        except InputError as error:
            assert str(path) in str(error)
            continue
        outcomes.add(recording.damage != known)
        assert recording.damage != known or found == expected
        if form != "no chunks":  # whose one checksum cannot say where the damage is
            kept = {step.time: step.snapshot for step in found[1] if step.snapshot}
            assert kept.items() <= truths.items() and len(kept) >= len(truths) / 2
            spans = [(d.start or 0, d.end or 1e9) for d in recording.damage if d.steps_lost]
            assert all(any(a <= time <= b for a, b in spans) for time in truths.keys() - kept)
    assert outcomes == {True, False}


@pytest.mark.parametrize("source", ["released", "new"])
@pytest.mark.parametrize("options", REWRITES.values(), ids=REWRITES)
def test_what_the_library_has_rewritten_opens_the_same(one, tmp_path, source, options):
    source = RELEASED if source == "released" else one
    recording = Recording(rewritten(source, tmp_path / "other.mcap", **options))
    assert content(recording) == content(Recording(source)) and recording.damage == []
    middle = (recording.start + recording.end) / 2
    assert list(recording.steps(middle)) == list(Recording(source).steps(middle))


@pytest.mark.parametrize("name", ["recording.mcap", "recording-002.mcap", "recording-004.mcap"])
@pytest.mark.parametrize("problem", ["is missing", "ends early"])
def test_a_missing_or_cut_file_is_named_and_the_others_are_read(run, tmp_path, name, problem):
    times = {step.time for step in Recording(run).steps()}
    its = {step.time for step in Recording(run / name).steps()}
    assert Recording(run).damage == []
    path = shutil.copytree(run, tmp_path / "run") / name
    data = path.read_bytes()
    last_chunk = max(offset for opcode, offset, _ in records(data) if opcode == 6)
    path.unlink() if problem == "is missing" else path.write_bytes(data[: last_chunk + 99])
    with pytest.warns(DamageWarning, match=f"{name} {problem}"):
        recording = swarmtag.load(path.parent)
    (damage,) = recording.damage
    lost = times - {step.time for step in recording.steps()}
    assert lost and lost <= its
    assert (damage.start or 0) < min(lost) and max(lost) < (damage.end or 1e9)


def test_a_released_run_that_lacks_its_last_file_says_so(run, tmp_path):
    data = (run / "recording.mcap").read_bytes().replace(b"swarmtag.end", b"someone.else")
    (tmp_path / "recording.mcap").write_bytes(data)
    assert "a later file is missing" in str(*Recording(tmp_path).damage)


def test_every_export_and_the_verdict_say_what_is_lost(one, cli):
    data, folder = one.read_bytes(), cli.folder
    _, offset, size = [record for record in records(data) if record[0] == 6][2]
    (folder / "r.mcap").write_bytes(flipped(data, 8 * (offset + size // 2)))
    with warnings.catch_warnings(action="error"):
        recording = swarmtag.load(folder / "r.mcap")  # opening unpacks nothing in the middle
    with pytest.warns(DamageWarning, match="r.mcap is damaged"):
        assert len(recording.table()) == len(Recording(one).table()) - 2 * STEPS
    (damage,) = recording.damage
    exports = ("--csv", "r.csv", "--acmi", "r.acmi", "--tlog", "logs")
    done = cli("replay", "r.mcap", *exports, "--verify", "--json", status=1)
    assert str(damage) in done.stderr
    assert (done.json["decisions"], done.json["damage"]) == (10, [vars(damage)])
    with (folder / "r.csv").open(newline="") as file:
        assert {row["damage"] for row in csv.DictReader(file)} == {"", str(damage)}
    assert f"Bookmark|{damage}" in (folder / "r.acmi").read_text()
    with closing(mavutil.mavlink_connection(str(folder / "logs" / "vehicle-2.tlog"))) as log:
        texts = [m.text for m in iter(log.recv_msg, None) if m.get_type() == "STATUSTEXT"]
    assert str(damage) in " ".join(texts)


def test_a_damaged_model_leaves_its_commands_unchecked(one, tmp_path):
    data = one.read_bytes()
    _, offset, size = next(record for record in records(data) if record[0] == 9)
    (tmp_path / "r.mcap").write_bytes(flipped(data, 8 * (offset + size // 2)))
    with pytest.raises(CheckError, match="holds a damaged model") as caught:
        swarmtag.replay(tmp_path / "r.mcap", verify=True)
    verdict = caught.value.result
    assert verdict.unchecked > 0 == verdict.mismatches
    assert verdict.unchecked + verdict.decisions == 10


@pytest.mark.parametrize(
    ("export", "name"),
    [("csv", "r"), ("acmi", "r"), ("tlog", "r"), ("video", "r.gif"), ("figure", "r.pdf")],
)
def test_a_failed_write_is_explained_and_leaves_nothing(one, tmp_path, export, name):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    swarmtag.replay(
        one, **{export: tmp_path.with_suffix(f".{name}")}
    )  # so nothing is left to import
    resource.setrlimit(resource.RLIMIT_FSIZE, (2000, limits[1]))
    try:
        with pytest.raises(InputError, match="File too large"):
            swarmtag.replay(one, **{export: tmp_path / name})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
