"""What one agent costs at 5 Hz, beside a plain mavutil + ONNX Runtime loop in the same run.

    python benchmarks/agent.py [SECONDS [KIND ...]]

This process stands in for the autopilot, the simulator and the ground station of a vehicle in play.
It wakes the agents in turn, so each meets cold caches as it would on a board. Latency runs from the
sending of the tick, after the state, to the arrival of the command.
"""

import select
import subprocess
import sys
import time
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import psutil

from swarmtag.live.ports import claim_block
from swarmtag_core.firmware.px4 import Px4, custom_mode
from swarmtag_core.frames import SITE, to_fix
from swarmtag_core.game.scenario import load_scenario
from swarmtag_core.live.messages import Answer, Direction, Orders, Report, Tick, pack_array
from swarmtag_core.live.sockets import Hub
from swarmtag_core.mavlink import mav
from swarmtag_core.mavlink.link import Link
from swarmtag_models.policies import load_policy, policy_path

KINDS = ("swarmtag", "plain", "plain, 1 thread")
AGENTS, WARM_UP = 4, 12  # agents of each kind; steps
SCENARIO, MODEL, SHA256 = load_scenario(), policy_path("champion"), load_policy("champion").sha256
FIX = to_fix(SITE, 30, 40, -60)
COMMAND = mav.MAVLINK_MSG_ID_SET_ATTITUDE_TARGET


class Subject:
    def __init__(self, kind, vehicle, base, simulator, ground):
        self.vehicle, self.simulator, self.ground = vehicle, simulator, ground
        address, hubs = f"127.0.0.1:{base + 10 + vehicle}", [hub_address(base, n) for n in (1, 2)]
        self.link = Link(f"udpin:{address}", vehicle, 1, mav.mavlink_map)
        if kind != "swarmtag":
            script = Path(__file__).with_name("plain_agent.py")
            arguments = [script, vehicle, f"udpout:{address}", *hubs, MODEL, int(kind != "plain")]
        else:
            arguments = ["-m", "swarmtag_onboard", "--vehicle", vehicle, "--model", MODEL]
            arguments += [
                "--link",
                f"udpout:{address}",
                "--simulator",
                hubs[0],
                "--ground",
                hubs[1],
            ]
        self.pings, began = [], time.perf_counter()
        self.process = psutil.Popen(
            [sys.executable, *map(str, arguments)], stdin=subprocess.DEVNULL
        )
        while not self.link.receive():
            if self.process.poll() is not None:
                sys.exit(f"The {kind} agent did not start.")
            time.sleep(0.002)
        self.ready = time.perf_counter() - began

    def close(self):
        self.process.kill()
        self.link.close()

    def cpu_seconds(self):
        tasks = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(task.read_text().split()[0]) for task in tasks) / 1e9

    def step(self, step, rng):
        milliseconds = step * 200
        messages = [
            mav.MAVLink_attitude_message(milliseconds, *rng.normal(0, 0.1, 6)),
            mav.MAVLink_global_position_int_message(milliseconds, *FIX, 60_000, 500, -300, 20, 0),
        ]
        if step % 5 == 0:
            messages += [
                mav.MAVLink_heartbeat_message(2, 12, 129, custom_mode("commanded"), 4, 3),
                mav.MAVLink_gps_raw_int_message(milliseconds, 3, *FIX, 0, 0, 0, 0, 12),
            ]
            orders = Orders(Direction("play", 0), SCENARIO, "red", SHA256, (0, 0, -60, 0))
            self.ground.send(self.vehicle, orders)
        if step < WARM_UP:
            messages += [mav.MAVLink_timesync_message(1, ping.ts1) for ping in self.pings]
        if step == 5:
            for name, value, *_ in Px4().parameters(SCENARIO):
                fields = Px4().encode_parameter(value)
                messages.append(mav.MAVLink_param_value_message(name.encode(), *fields, 1, 0))
        self.link.send(messages)
        contacts = pack_array(rng.normal(0, 50, (7, 8)))
        tick = Tick(step / 5, False, 0, "in play", SITE, FIX, 0.0, 60.0, contacts)
        began = time.perf_counter()
        self.simulator.send(self.vehicle, tick)
        while time.perf_counter() - began < 0.02:
            select.select([self.link], [], [], 0.02)
            arrived = time.perf_counter()
            heard = self.link.receive()
            self.pings = [m for m in heard if m.get_type() == "TIMESYNC"] or self.pings
            if any(message.get_msgId() == COMMAND for message in heard):
                return arrived - began
        return None


def hub_address(base, offset):
    return f"tcp://127.0.0.1:{base + offset}"


def measure(kind, steps):
    rng, subjects = np.random.default_rng(0), []
    with claim_block(AGENTS) as base, ExitStack() as stack:
        simulator = stack.enter_context(closing(Hub(hub_address(base, 1), Answer)))
        ground = stack.enter_context(closing(Hub(hub_address(base, 2), Report)))
        for vehicle in range(1, AGENTS + 1):
            subjects.append(Subject(kind, vehicle, base, simulator, ground))
            stack.callback(subjects[-1].close)
        slot, inferences = time.monotonic(), []
        for step in range(WARM_UP + steps):
            if step == WARM_UP:
                cpu_before, latencies, inferences = sum(s.cpu_seconds() for s in subjects), [], []
            for subject in subjects:
                slot += 0.2 / AGENTS
                time.sleep(max(slot - time.monotonic(), 0))
                if (latency := subject.step(step, rng)) and step >= WARM_UP:
                    latencies.append(latency)
            list(simulator.receive())
            inferences += [r.decision.seconds for _, r in ground.receive() if r.decision]
        cpu = sum(subject.cpu_seconds() for subject in subjects) - cpu_before
        return (
            f"{kind:15} {cpu / (steps * AGENTS) * 1000:15.2f} {np.median(inferences) * 1000:9.2f} "
            f"{np.median(latencies) * 1000:10.2f} {np.percentile(latencies, 99) * 1000:8.2f} "
            f"{steps * AGENTS - len(latencies):5} "
            f"{max(subject.process.memory_info().rss for subject in subjects) / 1e6:7.0f} "
            f"{np.median([subject.ready for subject in subjects]):8.2f}"
        )


def main(seconds="20", *kinds):
    print("agent           CPU ms/decision  model ms  median ms  99th ms  late  RSS MB  ready s")
    for kind in kinds or KINDS:
        print(measure(kind, round(float(seconds) * 5)))


if __name__ == "__main__":
    main(*sys.argv[1:])
