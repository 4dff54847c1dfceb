"""Exports a MAVLink telemetry log for each vehicle, made from its agent's reports."""

import struct
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from swarmtag_core import columns as col
from swarmtag_core.errors import InputError
from swarmtag_core.frames import SITE
from swarmtag_core.live.messages import Report, unpack_array
from swarmtag_core.live.plan import MAX_VEHICLES
from swarmtag_core.mavlink import (
    AUTOPILOT_COMPONENT,
    RATES_AND_THRUST,
    Message,
    mav,
    telemetry,
)
from swarmtag_ground.recording.reader import Recording

BUFFER_STEPS = 500  # between writes, so that no more than one file is ever open
TEXT_BYTES = 50
LARGEST = 1e6  # of any figure, so that a position fits its field


def write_tlogs(recording: Recording, folder: Path) -> None:
    header, damage = recording.header, recording.damage_by_step()
    if max(header.teams) > MAX_VEHICLES:
        raise InputError(f"MAVLink has ids for {MAX_VEHICLES} vehicles only. Use --csv or --acmi.")
    codecs = {v: mav.MAVLink(None, v, AUTOPILOT_COMPONENT) for v in header.teams}
    hover = {
        v: header.scenario.airframe_of(team).hover_throttle for v, team in header.teams.items()
    }
    buffers: dict[int, bytearray] = defaultdict(bytearray)
    last: dict[int, Report] = {}
    for count, step in enumerate(recording.steps(), 1):
        stamp = struct.pack(">Q", round((header.epoch + step.time) * 1e6))
        for vehicle, codec in codecs.items():
            messages: list[Message] = []
            if report := step.reports.get(vehicle):
                messages += _messages(report, last.get(vehicle), step.time, hover[vehicle])
                last[vehicle] = report
            if step.time in damage:
                lines = textwrap.wrap(damage[step.time], TEXT_BYTES)
                messages += (_text(mav.MAV_SEVERITY_ERROR, line) for line in lines)
            for message in messages:
                buffers[vehicle] += stamp + message.pack(codec)
                codec.seq = (codec.seq + 1) % 256
        if count % BUFFER_STEPS == 0:
            _append(buffers, folder)
    _append(buffers, folder)


def _messages(
    report: Report, last: Report | None, time: float, hover_throttle: float
) -> Iterator[Message]:
    milliseconds = round(time * 1000) % 2**32
    flags = mav.MAV_MODE_FLAG_SAFETY_ARMED * report.armed
    flags |= mav.MAV_MODE_FLAG_GUIDED_ENABLED * (report.mode == "commanded")
    state = mav.MAV_STATE_ACTIVE if report.armed else mav.MAV_STATE_STANDBY
    yield mav.MAVLink_heartbeat_message(
        mav.MAV_TYPE_QUADROTOR, mav.MAV_AUTOPILOT_GENERIC, flags, 0, state, 3
    )
    if last is None or (last.phase, last.problem) != (report.phase, report.problem):
        severity = mav.MAV_SEVERITY_WARNING if report.problem else mav.MAV_SEVERITY_INFO
        yield _text(severity, report.problem or report.phase)
    for own in unpack_array(report.own, col.OWN_SIZE).tolist():
        if _is_tellable(own):
            yield telemetry.attitude(own, milliseconds)
            yield telemetry.global_position(own, milliseconds, SITE)
            yield telemetry.raw_gps(own, milliseconds, SITE)
    if report.decision and _is_tellable(report.decision.command):
        *rates, thrust = report.decision.command
        yield mav.MAVLink_attitude_target_message(
            milliseconds, RATES_AND_THRUST, (1, 0, 0, 0), *rates, thrust * hover_throttle
        )


def _text(severity: int, text: str) -> Message:
    return mav.MAVLink_statustext_message(severity, text.encode("ascii", "replace")[:TEXT_BYTES])


def _is_tellable(values: Sequence[float]) -> bool:
    return sum(map(abs, values)) < LARGEST  # false of NaN too


def _append(buffers: dict[int, bytearray], folder: Path) -> None:
    for vehicle, data in buffers.items():
        with (folder / f"vehicle-{vehicle}.tlog").open("ab") as file:
            file.write(data)
    buffers.clear()
