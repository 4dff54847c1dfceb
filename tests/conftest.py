import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import hypothesis
import numpy as np
import pytest

from swarmtag.live.firmware_choices import VARIABLES
from swarmtag_core.columns import OWN_SIZE, RULES_SIZE, TIME_LEFT
from swarmtag_core.game.scenario import load_scenario

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# A shell makes a background job ignore Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def needs(name):
    variable = VARIABLES[name]
    return pytest.mark.skipif(not os.environ.get(variable), reason=f"{variable} is not set")


FIRMWARES = [pytest.param(name, marks=needs(name)) for name in VARIABLES]


@pytest.fixture(params=FIRMWARES)
def firmware(request):
    return request.param


@pytest.fixture(params=["builtin", *FIRMWARES])
def autopilot(request):
    return request.param


class CommandLine:
    """Runs `swarmtag` as a user does, in an empty folder."""

    def __init__(self, folder):
        self.folder = folder
        self.started = []

    def __call__(self, *arguments, status=0, **options):
        """Run to the end and check the exit status. With --json, `.json` is what it printed."""
        process = self.start(*arguments, **options)
        stdout, stderr = process.communicate()
        assert process.returncode == status, stderr
        assert "Traceback" not in stderr or status == 3
        done = subprocess.CompletedProcess(arguments, status, stdout, stderr)
        done.json = json.loads(stdout) if "--json" in arguments and stdout else None
        return done

    def start(self, *arguments, **options):
        """Run in the background. The fixture ends it if the test does not."""
        piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "cwd": self.folder}
        command = [sys.executable, "-m", "swarmtag", *map(str, arguments)]
        self.started.append(subprocess.Popen(command, text=True, **piped | options))
        return self.started[-1]


@pytest.fixture
def cli(tmp_path):
    command_line = CommandLine(tmp_path)
    yield command_line
    for process in command_line.started:
        if process.poll() is None:
            process.terminate()
            process.communicate()


@pytest.fixture
def wait_for():
    """`wait_for(condition)` returns the first true value that the function gives."""

    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "the condition never came true"
            time.sleep(0.02)
        return value

    return wait


@pytest.fixture
def mavproxy(tmp_path):
    """`hear = mavproxy(address)`; `hear(*patterns, after=command)` waits until it prints each."""
    if not (program := shutil.which("mavproxy.py", path=Path(sys.executable).parent)):
        pytest.skip("pip install mavproxy")

    def start(address):
        options = ["--default-modules=param,cmdlong", "--no-state", f"--master={address}"]
        proxy = subprocess.Popen(
            [sys.executable, "-u", program, *options], cwd=tmp_path, text=True,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
            env=os.environ | {"HOME": str(tmp_path)},
        )  # fmt: skip
        stack.callback(stack.enter_context(proxy).kill)

        def hear(*patterns, after=None):
            if after:
                print(after, file=proxy.stdin, flush=True)
            heard = ""
            while not all(re.search(pattern, heard) for pattern in patterns):
                heard += (line := proxy.stdout.readline())
                assert line, heard

        return hear

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="session")
def paper():
    return load_scenario("paper")


@pytest.fixture(scope="session")
def write_model(tmp_path_factory):
    """`write_model(commands)` makes a model file that gives them in the last steps of play.

    It hovers before them. On a command of "hang" it never returns.
    """
    import onnx

    def write(commands, decision_rate=5.0, **card):
        rows = [(0, 0, 0, 1), *((0, 0, 0, 1) if c == "hang" else c for c in commands)]
        laps = [0, *(2**62 * (command == "hang") for command in commands)]
        model = onnx.parser.parse_model(f"""
            <ir_version: 8, opset_import: ["" : 17]>
            scripted (float[N, {OWN_SIZE}] own) => (float[N, 4] command)
            <int64 column = {{{TIME_LEFT}}}, float rate = {{{decision_rate}}}, float zero = {{0}},
             float count = {{{len(rows)}}}, bool going = {{1}}> {{
                left = Gather <axis = 1> (own, column)
                steps_left = Mul(left, rate)
                place = Sub(count, steps_left)
                whole = Round(place)
                clipped = Max(whole, zero)
                row = Cast <to = 7> (clipped)
                wanted = Gather(rows, row)
                laps_each = Gather(laps, row)
                most = ReduceMax <keepdims = 0> (laps_each)
                command = Loop(most, going, wanted) <body = lap (int64 i, bool on, float[N, 4] x)
                    => (bool still, float[N, 4] y) {{ still = Identity(on) y = Neg(x) }}>
            }}""")
        tables = {"rows": np.array(rows, np.float32), "laps": np.array(laps, np.int64)}
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(v, k) for k, v in tables.items()
        )
        own = [3600.0 * (column == TIME_LEFT) for column in range(OWN_SIZE)]
        example = {"own": own, "contacts": [], "rules": [0] * RULES_SIZE, "command": [0, 0, 0, 1]}
        defaults = {"format": 1, "airframe": None, "limits": None, "provenance": {}}
        card = defaults | {"decision_rate": decision_rate, "examples": [example]} | card
        onnx.helper.set_model_props(model, {"swarmtag": json.dumps(card)})
        path = tmp_path_factory.mktemp("model") / "scripted.onnx"
        onnx.save(model, path)
        return path

    return write
