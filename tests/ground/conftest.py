import asyncio
import base64
import json
import shutil
import subprocess
import sys

import aiohttp
import msgspec
import numpy as np
import psutil
import pytest

from swarmtag.live.planning import make_plan
from swarmtag_core import columns as col
from swarmtag_core.game.results import Score, TeamScore
from swarmtag_core.live.fleet import Fleet
from swarmtag_core.live.messages import Report, Snapshot, pack_array, unpack_array
from swarmtag_core.live.plan import Entry
from swarmtag_ground.control.actions import Control
from swarmtag_ground.remote import send_control
from swarmtag_ground.station_file import load_station_file
from swarmtag_models.policies import policy_path

CHASER, HOVER = Entry("chaser", "c" * 64), Entry("hover", "b" * 64)


class Made:
    """A plan and messages for one red vehicle and two blue ones."""

    def __init__(self, paper):
        self.scenario = paper.changed(red={"size": 1}, blue={"size": 2})

    def plan(self, first_port=12_000, **choices):  # below the blocks that runs claim
        entries = {"red": CHASER, "blue": HOVER}
        return make_plan(self.scenario, entries, Fleet(), first_port, **choices)

    def score(self, seconds=1.0, tags=0):
        blue = TeamScore(2, 2 - tags, 0, 0, {"tags": 0}, 1 - tags / 2)
        return Score(seconds, TeamScore(1, 1, 0, 0, {"tags": tags}, 1), blue)

    def snapshot(self, time, **changes):
        states = np.zeros((3, col.STATE_SIZE))
        states[:, col.POSITION] = [(time, 20 * index, -50) for index in range(3)]
        calls = ([0] * 3, [0.0] * 3, [-1] * 3, self.score(0.0), {}, 0.0, [0] * 3, [], [0] * 3)
        snapshot = Snapshot(time, self.plan().digest(), -1, True, pack_array(states), *calls)
        return msgspec.structs.replace(snapshot, **changes)

    def report(self, vehicle, time, phase="ready", **changes):
        policy = (CHASER if vehicle == 1 else HOVER).sha256
        mode = {"ready": "hold", "holding": "hold", "landing": "land"}.get(phase, "commanded")
        report = Report(time, 0, phase, "", mode, phase != "ready", policy, 0.0, 0.0, 0)
        return msgspec.structs.replace(report, **changes)


@pytest.fixture(scope="session")
def made(paper):
    return Made(paper)


class Live:
    """A match that is running in the background."""

    def __init__(self, cli, wait_for, options, duration):
        (cli.folder / "near.toml").write_text(
            f"[clock]\nduration = {duration}\n[start]\nfront = 40\nlow = 25\nhigh = 30\n"
        )
        self.folder, self._wait_for = cli.folder / "runs" / "one", wait_for
        self.launcher = cli.start(
            *("match", "near.toml", "--teams", "1v2", "--red", "hover", "--blue", "hover"),
            *("--speed", "max", "--headless", "--json", "--out", self.folder, *options),
        )
        self.station_file = wait_for(lambda: self._check() and load_station_file(self.folder))

    def _check(self):
        assert self.launcher.poll() is None, self.launcher.communicate()
        return True

    def process(self, name):
        return psutil.Process(json.loads((self.folder / "processes.json").read_text())[name])

    def control(self, action, **details):
        return send_control(self.station_file, Control(action, **details), 120)

    def until(self, condition):
        """The first scene, as the page would get it, that meets the condition."""

        async def watch():
            async with (
                aiohttp.ClientSession() as session,
                session.ws_connect(f"{self.station_file.url}feed") as feed,
            ):
                await feed.receive_json()
                while True:
                    await feed.send_json({"since": 1e9})
                    scene = await feed.receive_json()
                    if scene["truth"] and condition(scene):
                        return scene

        def attempt():
            try:
                return self._check() and asyncio.run(asyncio.wait_for(watch(), 120))
            except aiohttp.ClientConnectionError:
                return None

        return self._wait_for(attempt)

    def until_play(self):
        return self.until(lambda scene: not scene["truth"]["over"])

    def height(self, vehicle):
        states = base64.b64decode(self.until(bool)["truth"]["states"])
        return -unpack_array(states, col.STATE_SIZE)[vehicle - 1, col.DOWN]

    def finish(self, status=0):
        stdout, self.stderr = self.launcher.communicate()
        assert self.launcher.returncode == status, self.stderr
        return json.loads(stdout) if stdout else None


@pytest.fixture
def live(cli, wait_for):
    """`live(*options)` starts 1 v 2 hovering vehicles, in lockstep. Later options win."""
    return lambda *options, duration=3600: Live(cli, wait_for, options, duration)


@pytest.fixture(scope="session")
def flown(tmp_path_factory):
    """The folder of a match in which a chaser, under a hostile file name, tagged two hoverers."""
    folder = tmp_path_factory.mktemp("flown")
    name = "=1+1,<img src=x onerror=alert(1)>|.onnx"
    shutil.copy(policy_path("chaser"), folder / name)
    options = ["--teams", "1v2", "--red", name, "--blue", "hover", "--speed", "max", "--out", "run"]
    command = [sys.executable, "-m", "swarmtag", "match", "--headless", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return folder / "run"
