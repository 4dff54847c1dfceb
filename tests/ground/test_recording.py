import csv
import hashlib
import json
import math
import re
import shutil
from contextlib import closing
from pathlib import Path

import msgspec
import pandas
import polars
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.message_factory import GetMessages
from mcap.reader import make_reader
from pymavlink import mavutil

import swarmtag
from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.live.messages import Inference, unpack_array
from swarmtag_ground.control.actions import Control
from swarmtag_ground.control.events import Event
from swarmtag_ground.recording import layout, recorder
from swarmtag_ground.recording.protobuf import Codec
from swarmtag_ground.recording.reader import Recording
from swarmtag_ground.recording.writer import MessageBatch, RecordingFile

HOSTILE = "=cmd|' /C calc'!A0,\n0,Title=<b>\\"


def rewrite(flown, path, change):
    """A copy of the recording, with `change(time, vehicle, report)` in place of each report."""
    recording, batch = Recording(flown), MessageBatch()
    for time, truth, reports, status in recording.steps():
        batch.snapshots += [truth] if truth else []
        batch.statuses += [(time, status)] if status else []
        batch.reports += [(time, v, change(time, v, report)) for v, report in reports.items()]
    batch.events = [msgspec.structs.replace(event, text=HOSTILE) for event in recording.events]
    models = {model.stem: model for model in (flown / "models").iterdir()}
    with closing(RecordingFile(path, recording.header, models)) as file:
        file.write(batch)
    return path


def test_a_recording_holds_the_whole_match_on_one_clock(flown):
    recording, result = Recording(flown), json.loads((flown / "result.json").read_text())
    assert recording.header.scenario.digest() == result["scenario_sha256"]
    assert (recording.header.seed, recording.header.versions) == (0, result["versions"])
    sha256 = result["red"]["policy_sha256"]
    assert hashlib.sha256(recording.model(sha256)).hexdigest() == sha256
    play = [step for step in recording.steps() if step.snapshot and not step.snapshot.over]
    assert len(play) == round(result["sim_seconds"] * 5)
    assert all(step.reports[1].time == step.snapshot.time for step in play)
    assert all(step.reports[1].decision for step in play)
    tags = [event.text for event in recording.events if event.kind == "tag"]
    assert sorted(tags) == ["Red 1 tagged blue 2", "Red 1 tagged blue 3"]


def test_other_programs_read_it_by_its_index_and_its_schemas_alone(flown):
    found = {}
    with (flown / "recording.mcap").open("rb") as file:
        for schema, channel, message in make_reader(file, validate_crcs=True).iter_messages():
            assert (channel.message_encoding, schema.encoding) == ("protobuf", "protobuf")
            found.setdefault(channel.topic, (schema, []))[1].append(message.data)
    for topic, (schema, messages) in found.items():
        kind = GetMessages(FileDescriptorSet.FromString(schema.data).file)[schema.name]
        found[topic] = list(map(kind.FromString, messages))
    recording = Recording(flown)
    assert [event.text for event in found["/events"]] == [event.text for event in recording.events]
    assert found["/status"][-1].phase == "done"
    step = next(
        step for step in recording.steps() if step.snapshot and step.snapshot.score.red.tags
    )
    truth = next(truth for truth in found["/truth"] if truth.time == step.snapshot.time)
    states = unpack_array(step.snapshot.states, col.STATE_SIZE)
    assert (truth.states[2].yaw, truth.score.red.figures.tags) == (states[2, col.YAW], 1)
    reports = (report for agents in found["/agents"] for report in agents.vehicle_1)
    report = next(report for report in reports if report.time == [truth.time] and report.decision)
    own, sent = unpack_array(step.reports[1].own, col.OWN_SIZE)[0], step.reports[1].decision
    assert (report.own[0].time_left, *report.decision[0].command) == (
        own[col.TIME_LEFT],
        *sent.command,
    )
    assert report.decision[0].contacts[0].opponent == 1


def test_every_message_of_format_1_survives_format_2():
    recording = Recording(Path(__file__).with_name("format-1-two-episodes.mcap"))
    codec = Codec(recording.header.teams, ["tags"])
    messages = [(layout.EVENTS, event) for event in recording.events]
    for step in recording.steps():
        messages += zip((layout.TRUTH, layout.AGENTS, layout.STATUS), step[1:], strict=True)
    for channel, message in messages:
        assert not message or codec.decode(channel, codec.encode(channel, message)) == message


def test_a_message_may_gain_fields_anywhere_and_older_ones_still_decode(monkeypatch):
    old = Event(1.0, "tag", "Red 1 tagged blue 2", "red", (2, 1))
    data = Codec([1], ["tags"]).encode(layout.EVENTS, old)
    added = [("figures", dict[str, float], {}), ("paths", list[tuple[float, float]], [])]
    added += [("floats", bytes, b""), ("control", Control | None, None)]
    kept = [(field.name, field.type) for field in msgspec.structs.fields(Event)]
    wider = msgspec.defstruct("Event", added + kept, kw_only=True)
    monkeypatch.setitem(layout.TYPES, layout.EVENTS, wider)
    codec, fields = Codec([1], ["tags"]), msgspec.structs.asdict(old)
    assert codec.decode(layout.EVENTS, data) == wider(**fields)
    new = wider(
        figures={"flags": 2.5},
        paths=[(1, 2), (0, 0)],
        floats=bytes(8),
        control=Control("hold"),
        **fields,
    )
    assert codec.decode(layout.EVENTS, codec.encode(layout.EVENTS, new)) == new


def test_verify_finds_the_commands_from_the_file_alone_and_notices_a_changed_one(flown, cli):
    shutil.copy(flown / "recording.mcap", cli.folder / "alone.mcap")
    verdict = cli("replay", "alone.mcap", "--verify", "--json").json
    assert verdict["decisions"] > 300
    assert (verdict["mismatches"], verdict["largest_difference"]) == (0, 0)
    target = next(e.time for e in Recording(flown).events if e.kind == "play") + 1

    def change(time, vehicle, report):
        if vehicle != 2 or abs(time - target) > 0.01:
            return report
        decision = msgspec.structs.replace(report.decision, command=(0.1, 0, 0, 1))
        return msgspec.structs.replace(report, decision=decision)

    changed = rewrite(flown, cli.folder / "changed.mcap", change)
    said = cli("replay", changed, "--verify", status=1).stdout
    assert said.startswith("1 of ") and f"vehicle 2 at {target:.2f} s" in said


def test_the_exports_agree_and_keep_hostile_text_as_text(flown, cli):
    folder = cli.folder
    rewrite(flown, folder / "r.mcap", lambda *a: msgspec.structs.replace(a[2], problem=HOSTILE))
    cli("replay", "r.mcap", "--csv", "r.csv", "--acmi", "r.acmi", "--tlog", "logs")

    with (folder / "r.csv").open(newline="") as file:
        red = [row for row in csv.DictReader(file) if row["vehicle"] == "1"]
    play = [row for row in red if row["command_thrust"]]
    row = play[100]
    assert (row["problem"], row["policy"][:5]) == (f"'{HOSTILE}", "'=1+1")
    assert (row["match_phase"], row["fate"], row["state_age"]) == ("play", "in play", "0.0")
    assert float(row["estimated_north"]) == pytest.approx(float(row["north"]), abs=0.05)

    log = mavutil.mavlink_connection(str(folder / "logs" / "vehicle-1.tlog"))
    messages = list(iter(log.recv_msg, None))
    log.close()
    at = [m for m in messages if getattr(m, "time_boot_ms", 0) == round(float(row["time"]) * 1000)]
    attitude, position, target = at
    assert attitude.pitch == pytest.approx(float(row["pitch"]), abs=1e-4)
    assert target.body_yaw_rate == pytest.approx(float(row["command_yaw_rate"]), abs=1e-4)
    fix = messages[messages.index(position) + 1]
    assert (fix.get_type(), fix.fix_type, fix.lat) == ("GPS_RAW_INT", 3, position.lat)
    assert fix.vel == pytest.approx(math.hypot(position.vx, position.vy), abs=1.5)
    assert sum(m.get_type() == "ATTITUDE_TARGET" for m in messages) == len(play)

    lines = (folder / "r.acmi").read_text().splitlines()
    assert lines[:2] == ["FileType=text/acmi/tacview", "FileVersion=2.2"]
    for line in lines[2:]:
        name, *properties = re.split(r"(?<!\\),", line)
        assert re.fullmatch(r"#[\d.]+|[0-3]", name) and not line.endswith("\\")
        assert all(re.match(r"[A-Z]\w*=", part) for part in properties)
    assert sum(line.startswith("0,Title") for line in lines) == 1
    assert any("LockedTarget=2" in line for line in lines)
    place = lines[lines.index(f"#{float(row['time']):.3f}") + 1].removeprefix("1,T=").split("|")
    assert [float(value) for value in place[:2]] == pytest.approx(
        [position.lon / 1e7 - 20, position.lat / 1e7], abs=1e-6
    )
    assert float(place[2]) == pytest.approx(-float(row["down"]), abs=0.01)
    assert "File exists" in cli("replay", "r.mcap", "--csv", "r.csv", status=2).stderr


def test_reports_that_come_late_join_their_step_across_files(flown, made, tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "FILE_BATCHES", 2)
    with closing(recorder.Recorder(tmp_path, Recording(flown).header)) as running:
        for time in range(1, 6):
            decision = Inference(b"", (0, 0, 0, time - 1), 0)
            decided = made.report(1, time - 1, own=bytes(4 * col.OWN_SIZE), decision=decision)
            running.batch.snapshots.append(made.snapshot(time))
            running.batch.reports += [(time, 1, decided), (time, 1, made.report(1, time))]
            running.hand_over()
    assert len(list(tmp_path.glob("*.mcap"))) == 3
    steps = list(Recording(tmp_path).steps(2, 4))
    assert [(s.snapshot.time, s.reports[1].decision.command[3]) for s in steps] == [
        (time, time) for time in (2, 3, 4)
    ]


def test_a_seek_finds_its_step_though_a_late_report_begins_a_chunk_early(flown, made, tmp_path):
    with closing(RecordingFile(tmp_path / "r.mcap", Recording(flown).header, {})) as file:
        for time in (2, 3, 4):
            late = [(time, 1, made.report(1, 1))] * (time > 2)
            file.write(MessageBatch([made.snapshot(time)], late))
    recording = Recording(tmp_path / "r.mcap")
    assert (recording.start, recording.end) == (2, 4)
    assert [recording.last_truth(time) for time in (0, 2.5, 3, 9)] == [2, 2, 3, 4]


def test_a_recording_of_format_1_still_opens_verifies_and_exports(cli):
    """Never write the file again. A change that breaks this needs a new format number."""
    path = Path(__file__).with_name("format-1.mcap")
    verdict = cli("replay", path, "--verify", "--json", "--csv", "r.csv").json
    assert (verdict["decisions"], verdict["mismatches"]) == (10, 0)
    assert "Blue 2 tagged red 1" in [event.text for event in Recording(path).events]
    assert ",1,red,tagged," in (cli.folder / "r.csv").read_text()


def test_each_episode_keeps_the_step_that_ends_it(tmp_path):
    """Blue tagged red, and then red blue. The station moved on within the step of each tag."""
    path = Path(__file__).with_name("format-1-two-episodes.mcap")
    swarmtag.replay(path, csv=tmp_path / "r.csv", acmi=tmp_path / "r.acmi")
    recording = swarmtag.load(path)
    for table in (pandas.read_csv(tmp_path / "r.csv"), pandas.DataFrame(recording.table())):
        last = table[table.match_phase == "play"].groupby(["episode", "vehicle"]).last()
        assert list(last.fate) == ["tagged", "in play", "in play", "tagged"]
    lines = (tmp_path / "r.acmi").read_text().splitlines()
    assert [line[0] for line in lines if "Disabled=1" in line] == ["1", "2"]
    (step,) = recording.steps(*[last.time.min()] * 2)
    assert (step.status.episode, step.status.score.blue.tags) == (0, 1)


def test_the_table_is_the_csv_with_one_type_to_a_column(flown, tmp_path):
    rows = swarmtag.load(flown).table()
    assert all(len({type(row[name]) for row in rows}) == 1 for name in rows[0])
    swarmtag.replay(flown, csv=tmp_path / "r.csv")
    written, table = pandas.read_csv(tmp_path / "r.csv"), pandas.DataFrame(rows)
    assert (list(written), written.shape) == (list(table), polars.DataFrame(rows).shape)
    numbers = table.select_dtypes("number")
    pandas.testing.assert_frame_equal(written[list(numbers)], numbers)
    assert any(name.startswith("=1+1") for name in table.policy)  # no spreadsheet's guard


def test_what_is_no_recording_is_refused(flown, tmp_path, monkeypatch):
    (text := tmp_path / "notes.mcap").write_text("Not a recording")
    header = Recording(flown).header
    with monkeypatch.context() as patch:
        patch.setattr(layout, "FORMAT", layout.FORMAT + 1)
        RecordingFile(tmp_path / "newer.mcap", header, {}).close()
    for path, message in (
        (text, "not an MCAP file"),
        (tmp_path, "holds no swarmtag recording"),
        (tmp_path / "absent.mcap", "No such file"),
        (tmp_path / "newer.mcap", "Upgrade swarmtag"),
    ):
        with pytest.raises(InputError, match=message):
            Recording(path)


def test_eval_records_its_worst_episodes(cli):
    options = ("--teams", "2v3", "--red", "chaser", "--blue", "evader", "--episodes", 6)
    cli("eval", *options, "--workers", 1, "--record", 2, "--out", "out")
    with (cli.folder / "out" / "episodes.csv").open() as file:
        rows = list(csv.DictReader(file))
    leads = [int(row["red_survivors"]) / 2 - int(row["blue_survivors"]) / 3 for row in rows]
    files = list((cli.folder / "out").glob("*.mcap"))
    ends = [list(Recording(file).steps())[-1].snapshot for file in files]
    assert sorted(leads[end.episode] for end in ends) == sorted(leads)[:2] != sorted(leads)[-2:]
    assert all(end.score.red.tags == int(rows[end.episode]["red_tags"]) for end in ends)
    assert "All " in cli("replay", "out", "--verify").stdout
    whole = swarmtag.load(cli.folder / "out")
    steps = list(whole.steps())
    assert all(step.snapshot.time == pytest.approx(step.time) for step in steps)
    assert all(r.time == step.snapshot.time for step in steps for r in step.reports.values())
    scores = [(s.status.episode, s.snapshot.score) for s in steps if s.snapshot.over]
    assert scores == sorted((end.episode, end.score) for end in ends)
    results = [event.time for event in whole.events if event.kind == "result"]
    assert all(next(whole.steps(time)).snapshot.over for time in results) and len(results) == 2
