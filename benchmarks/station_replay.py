"""How fast a ten-minute recording opens, seeks and exports. It needs Chromium.

    python benchmarks/station_replay.py RUN_FOLDER [--exports]

The run's steps are repeated until they fill ten minutes, in chunks as small as real time makes.
"""

import itertools
import re
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from station_run import SWARMTAG, chromium

from swarmtag_ground.recording.reader import Recording
from swarmtag_ground.recording.recorder import BATCH_SECONDS
from swarmtag_ground.recording.writer import MessageBatch, RecordingFile

SECONDS, SEEKS = 600, 40
NOTE_SCENES = """
window.WebSocket = class extends WebSocket {
  set onmessage(take) {
    super.onmessage = (event) => { take(event); window.onscene?.(); };
  }
};"""
# Milliseconds from a move of the slider to the end of the first frame that follows its scene.
SEEK = """(time) => new Promise((resolve) => {
  const began = performance.now();
  window.onscene = () =>
    requestAnimationFrame(() => requestAnimationFrame(() => resolve(performance.now() - began)));
  seek.value = time;
  seek.dispatchEvent(new Event("input"));
})"""


def stretch(run, path):
    recording = Recording(run)
    period, events = recording.header.scenario.clock.period, recording.events
    steps = [step for step in recording.steps() if step.snapshot and not step.snapshot.over]
    models = {model.stem: model for model in (run / "models").iterdir()}
    with closing(RecordingFile(path, recording.header, models)) as file:
        batch = MessageBatch()
        for number, step in zip(range(round(SECONDS / period)), itertools.cycle(steps)):
            now = number * period
            batch.snapshots.append(replace(step.snapshot, time=now))
            batch.reports += [(now, v, replace(r, time=now)) for v, r in step.reports.items()]
            batch.events += [replace(e, time=now) for e in events if abs(e.time - step.time) < 1e-3]
            if len(batch.snapshots) * period >= BATCH_SECONDS:
                batch.statuses.append((now, step.status))
                file.write(batch)
                batch = MessageBatch()
    print(f"{len(recording.header.teams)} vehicles, {path.stat().st_size / 1e6:.0f} MB")


def watch(path):
    with chromium() as browser:
        tab = browser.new_page()
        tab.add_init_script(NOTE_SCENES)
        began = time.perf_counter()
        command = [*SWARMTAG, "replay", path, "--headless"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            try:
                tab.goto(re.search(r"http\S+", server.stderr.readline())[0])
                tab.wait_for_selector("#connection.replay")
                print(f"From the command to the first scene: {time.perf_counter() - began:.2f} s")
                tab.click("#play")
                time.sleep(0.5)
                times = np.random.default_rng(0).uniform(0, SECONDS, SEEKS)
                waits = [tab.evaluate(SEEK, at) for at in times]
                print(f"Seek: {np.median(waits):.0f} ms at the median, {max(waits):.0f} at most")
            finally:
                server.terminate()


def export(path):
    for option in ("--acmi", "--csv", "--tlog", "--verify"):
        target = [] if option == "--verify" else [path.with_name(option.strip("-"))]
        began = time.perf_counter()
        subprocess.run(
            [*SWARMTAG, "replay", path, option, *target], check=True, capture_output=True
        )
        print(f"{option}: {time.perf_counter() - began:.1f} s")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        stretch(Path(sys.argv[1]), long := Path(scratch, "long.mcap"))
        watch(long)
        if "--exports" in sys.argv:
            export(long)
