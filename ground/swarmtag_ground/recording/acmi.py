"""Exports a recording for Tacview, as ACMI 2.2. Objects have their vehicles' ids."""

import math
from collections import deque
from datetime import UTC, datetime
from typing import TextIO

import numpy as np

from swarmtag_core import columns as col
from swarmtag_core.frames import METRES_PER_LATITUDE, METRES_PER_LONGITUDE, SITE
from swarmtag_core.live.messages import Snapshot, unpack_array
from swarmtag_ground.recording.reader import Recording

# The simulated ground is flat and at sea level. Tacview has hills at the site, over 400 m up, and
# open sea this many degrees to the west.
WESTWARD = 20
# Commas part properties, bars part an event's fields, and a last backslash joins two lines.
ESCAPES = str.maketrans({",": "\\,", "\\": "/", "|": "/"})
QUADROTOR = ("Type=Air+Rotorcraft", "Name=Quadrotor")


def write_acmi(recording: Recording, file: TextIO) -> None:
    header, events = recording.header, deque(recording.events)
    began = datetime.fromtimestamp(header.epoch, UTC)
    sizes = " v ".join(str(header.scenario.team(team).size) for team in header.scenario.sides)
    title = (
        f"{header.task.title} {sizes}" if header.has_game else f"SITL swarm of {len(header.teams)}"
    )
    file.write(
        "FileType=text/acmi/tacview\nFileVersion=2.2\n"
        f"0,ReferenceTime={began:%Y-%m-%dT%H:%M:%SZ}\n"
        f"0,DataSource=swarmtag\n0,Title={_as_text(title)}\n"
    )
    damage = recording.damage_by_step()
    told: dict[int, set[str]] = {vehicle: set() for vehicle in header.teams}
    for time, truth, _, status in recording.steps(vehicles=()):
        if truth is None:
            continue
        lines = [f"#{time:.3f}"]
        current = not status or status.episode == truth.episode  # or else the calls are stale
        transforms, vehicles = _transforms(truth), list(header.teams)
        for index, (vehicle, team) in enumerate(header.teams.items()):
            target, cone = truth.holding[index], header.scenario.team(team).tag
            out = current and truth.play_statuses[index] != col.IN_PLAY
            holds = target != col.NOBODY and not (out or truth.over)
            properties = {
                *QUADROTOR,
                f"CallSign={team} {vehicle}",
                f"Coalition={team}",
                f"Color={team.title()}",
                f"Group={_as_text(status.entries[team].name) if status else team}",
                f"Disabled={out:d}",
                f"RadarMode={header.task.has_cones and not (out or truth.over):d}",
                f"RadarRange={cone.range:g}",
                f"RadarHorizontalBeamwidth={2 * math.degrees(cone.half_angle):g}",
                f"RadarVerticalBeamwidth={2 * math.degrees(cone.half_angle):g}",
                f"LockedTargetMode={holds:d}",
                *([f"LockedTarget={vehicles[target]:x}"] if holds else []),
            }
            if not header.has_game:
                properties = {*QUADROTOR, f"CallSign=vehicle {vehicle}"}
            changed, told[vehicle] = sorted(properties - told[vehicle]), properties
            lines.append(",".join([f"{vehicle:x}", transforms[index], *changed]))
        while events and events[0].time <= time + 1e-6:
            event = events.popleft()
            kind = "Bookmark" if event.kind in ("play", "tag", "score", "result") else "Message"
            fields = [kind, *(f"{vehicle:x}" for vehicle in event.vehicles), _as_text(event.text)]
            lines.append(f"0,Event={'|'.join(fields)}")
        if time in damage:
            lines.append(f"0,Event=Bookmark|{_as_text(damage[time])}")
        file.write("\n".join(lines) + "\n")


def _transforms(truth: Snapshot) -> list[str]:
    states = unpack_array(truth.states, col.STATE_SIZE).astype(np.float64)
    north, east, down = states[:, col.POSITION].T
    roll, pitch, yaw = np.degrees(states[:, col.ATTITUDE]).T
    longitude = (SITE.longitude + east / METRES_PER_LONGITUDE) / 1e7 - WESTWARD
    latitude = (SITE.latitude + north / METRES_PER_LATITUDE) / 1e7
    rows = np.column_stack((longitude, latitude, -down, roll, pitch, yaw % 360)).tolist()
    return ["T={:.7f}|{:.7f}|{:.2f}|{:.1f}|{:.1f}|{:.1f}".format(*row) for row in rows]


def _as_text(text: str) -> str:
    return " ".join(text.splitlines()).translate(ESCAPES)
