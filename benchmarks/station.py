"""The ground process in a live match at real time. It needs Linux, and `page` needs Chromium.

python benchmarks/station.py page [RUN_FOLDER]  # updates and their age, with 120 vehicles
python benchmarks/station.py cost               # CPU and memory by the number of vehicles
python benchmarks/station.py memory [MINUTES [SPEED]]  # over rematches, with a page open
"""

import sys
import tempfile
import time
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import numpy as np
from station_run import Run, chromium

from swarmtag_ground.control.actions import Control
from swarmtag_ground.remote import send_control

WINDOW = 10  # s
EVADERS = ("--red", "evader", "--blue", "evader")  # so that nearly all stay in play
# A scene's age runs from the station's receipt of the truth to the end of the page's handler.
NOTE_AGES = """
window.ages = [];
window.WebSocket = class extends WebSocket {
  set onmessage(take) {
    super.onmessage = (event) => {
      take(event);
      const heard = /"heard":([\\d.]+)/.exec(event.data);
      if (heard) ages.push(Date.now() - 1000 * heard[1]);
    };
  }
};"""


def window(run):
    """Simulated s per s of wall time, missed decisions and the ground process's share of a core."""
    before, cpu, began = run.scene(), run.cpu_seconds(), time.monotonic()
    time.sleep(WINDOW)
    share, after = (run.cpu_seconds() - cpu) / (time.monotonic() - began), run.scene()
    pace = (after["truth"]["time"] - before["truth"]["time"]) / (after["heard"] - before["heard"])
    return pace, sum(after["truth"]["missed"]) - sum(before["truth"]["missed"]), share


@contextmanager
def tabs(browser, url, count):
    """Yields a function that gives the ages of the first tab's scenes since its last call."""
    pages = [browser.new_page() for _ in range(count)]
    for tab in pages:
        tab.add_init_script(NOTE_AGES)
        tab.goto(url)
        tab.wait_for_selector("#connection.live")
    yield lambda: pages[0].evaluate("[performance.now(), ages.splice(0)]")
    for tab in pages:
        tab.close()


def page(scratch, folder=None):
    options = ("large", "--teams", "40v80", *EVADERS)
    with chromium() as browser, closing(Run(Path(folder or scratch), *options)) as run:
        run.until_play()
        print("watching                 pace  missed  ground CPU  updates/s  median ms  most ms")
        for name, count, others in (
            ("nothing", 0, nullcontext()),
            ("1 tab", 1, nullcontext()),
            ("1 tab, 1 stalled client", 1, run.stalled()),
            ("1 tab, 10 clients", 1, run.watched(10)),
            ("10 tabs", 10, nullcontext()),
        ):
            with others, tabs(browser, run.station_file.url, count) as take_ages:
                began, _ = take_ages() if count else (0, [])
                line = "{:23} {:5.3f} {:7} {:11.1%}".format(name, *window(run))
                if count:
                    ended, ages = take_ages()
                    rate = len(ages) / (ended - began) * 1000
                    line += f" {rate:10.1f} {np.median(ages):10.0f} {max(ages):8.0f}"
                print(line, flush=True)


def cost(scratch):
    print("vehicles   pace  ground CPU  RSS MB")
    for scenario, red, blue in (("paper", 8, 16), ("large", 40, 80), ("large", 80, 160)):
        options = (scenario, "--teams", f"{red}v{blue}", *EVADERS)
        with closing(Run(scratch / str(red), *options)) as run:
            run.until_play()
            pace, _, share = window(run)
            print(f"{red + blue:8} {pace:6.3f} {share:11.1%} {run.megabytes():7.0f}", flush=True)


def memory(scratch, minutes="60", speed="1"):
    options = ("--teams", "1v2", "--red", "chaser", "--blue", "hover", "--speed", speed, "--wait")
    print("minute  simulated minutes  episodes  RSS MB")
    with closing(Run(scratch, *options)) as run, run.watched(1):
        began, gap = time.monotonic(), float(minutes) / 10
        for number in range(1, 11):
            while time.monotonic() - began < 60 * gap * number:
                status = (scene := run.scene())["status"]
                if "rematch" in status["actions"] and status["phase"] != "play":
                    send_control(run.station_file, Control("rematch"))
                elif "start" in status["actions"]:
                    send_control(run.station_file, Control("start"))
                time.sleep(2 if speed == "1" else 0.2)
            flown = f"{scene['truth']['time'] / 60:18.0f} {status['episode']:9}"
            print(f"{gap * number:6.1f} {flown} {run.megabytes():7.1f}", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (page, cost, memory)}
    if len(sys.argv) < 2 or sys.argv[1] not in parts:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        parts[sys.argv[1]](Path(scratch), *sys.argv[2:])
