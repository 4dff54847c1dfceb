"""The ground process in a live match at real time. It needs Linux, and `page` needs Chromium.

python benchmarks/station.py page [TEAMS [RUN_FOLDER]]  # what watching costs; 40v80 by default
python benchmarks/station.py cost               # CPU and memory by the number of vehicles
python benchmarks/station.py memory [MINUTES [SPEED]]  # over rematches, with a page open
"""

import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil
from station_run import Run, chromium

from swarmtag_core import columns as col
from swarmtag_core.game.scenario import SHIPPED
from swarmtag_ground.control.actions import Control
from swarmtag_ground.remote import send_control

WINDOW = 20  # s
DECISION_RATE = 5  # Hz
EVADERS = ("--red", "evader", "--blue", "evader")  # so that nearly all stay in play
# A scene's age runs from the station's receipt of the truth to the end of the page's handler.
NOTE_AGES = """
window.ages = [];
window.WebSocket = class extends WebSocket {
  set onmessage(take) {
    super.onmessage = (event) => {
      take(event);
      const heard = /"heard":([\\d.]+)/.exec(event.data);
      if (heard && heard[1] !== window.last) ages.push(Date.now() - 1000 * heard[1]);
      window.last = heard?.[1];
    };
  }
};"""


def window(run, meanwhile=lambda: None):
    """Simulated s per s of wall time, the decisions due and missed, and the shares of a core that
    the ground process and the browser take."""

    def spent():
        children = psutil.Process().children(recursive=True)
        browser = [child for child in children if "chrom" in child.name()]
        return np.array([run.cpu_seconds(), sum(sum(each.cpu_times()[:2]) for each in browser)])

    before, cpu, began = run.scene(), spent(), time.monotonic()
    meanwhile()
    time.sleep(max(began + WINDOW - time.monotonic(), 0))
    shares, after = (spent() - cpu) / (time.monotonic() - began), run.scene()
    first, last = before["truth"], after["truth"]
    seconds = last["time"] - first["time"]
    decisions = round(seconds * DECISION_RATE) * last["fates"].count(col.IN_PLAY)  # at least
    missed = sum(last["missed"]) - sum(first["missed"])
    return seconds / (after["heard"] - before["heard"]), decisions, missed, *shares


def page(scratch, teams="40v80", folder=None):
    """The browser has the usual priority, as one that was running already."""
    scenario = scratch / "long.toml"
    scenario.write_text(SHIPPED["large"].read_text() + "[clock]\nduration = 600\n")
    options = (scenario, "--teams", teams, *EVADERS)
    with closing(Run(Path(folder or scratch / "run"), *options)) as run, ExitStack() as stack:
        tabs = []

        def open_tab():
            browser = tabs[0].context if tabs else stack.enter_context(chromium())
            tabs.append(tab := browser.new_page())
            tab.add_init_script(NOTE_AGES)
            tab.goto(run.station_file.url)
            tab.wait_for_selector("#connection.live")

        def add_clients():
            stack.enter_context(run.stalled())
            stack.enter_context(run.watched(10))

        run.until_play()
        print(f"{'watching':30}  pace  decisions  missed  ground  browser  median ms  most ms")
        for name, change in (
            ("nothing", lambda: None),
            ("a browser starts, with 1 tab", open_tab),
            ("1 tab", lambda: None),
            ("and a vehicle is chosen", lambda: tabs[0].click("tr[data-vehicle]")),
            ("and 10 clients, 1 stalled", add_clients),
            ("and 2 more tabs open", lambda: (open_tab(), open_tab())),
        ):
            line = "{:30} {:5.3f} {:10} {:7} {:7.1%} {:8.1%}".format(name, *window(run, change))
            if tabs and (ages := tabs[0].evaluate("ages.splice(0)")):
                line += f" {np.median(ages):10.0f} {max(ages):8.0f}"
            print(line, flush=True)


def cost(scratch):
    print("vehicles   pace  ground CPU  RSS MB")
    for scenario, red, blue in (("paper", 8, 16), ("large", 40, 80), ("large", 80, 160)):
        options = (scenario, "--teams", f"{red}v{blue}", *EVADERS)
        with closing(Run(scratch / str(red), *options)) as run:
            run.until_play()
            pace, _, _, share, _ = window(run)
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
