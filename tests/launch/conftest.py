"""A match in which the test is the ground station, and so sees the truth and every report."""

import math
import time
from contextlib import closing
from functools import partial

import msgspec
import numpy as np
import pytest

from swarmtag.live.ports import claim_block
from swarmtag_core import columns as col
from swarmtag_core.game.start import start_states
from swarmtag_core.live.messages import Direction, Orders, Report, Snapshot, unpack_array
from swarmtag_core.live.plan import Plan
from swarmtag_core.live.sockets import SIMULATOR, Hub
from swarmtag_core.policy.model import Policy
from swarmtag_models.evaluation.episodes import decide_by
from swarmtag_sim.arenas import Arenas


class Flight:
    """One episode. `states` is [steps + 1, vehicles, STATE_SIZE] and `reports` [steps][vehicle].

    `meddle(flight, hub, seconds)` is called at each step of play.
    """

    def __init__(self, cli, wait_for, scenario, red, blue, vehicles=(), meddle=None):
        folder, self._meddle = cli.folder, meddle
        self.folder = folder / "run"
        (folder / "scenario.toml").write_bytes(msgspec.toml.encode(scenario))
        with claim_block(scenario["red"]["size"] + scenario["blue"]["size"]) as first_port:
            fleet = {"first_port": first_port, "vehicle": vehicles}
            (folder / "fleet.toml").write_bytes(msgspec.toml.encode(fleet))
            cli.start(
                "sim", "scenario.toml", "--red", red, "--blue", blue, "--fleet", "fleet.toml",
                "--speed", "max", "--out", "run",
            )  # fmt: skip
            wait_for((folder / "run/plan.json").exists)
            self.plan = msgspec.json.decode((folder / "run/plan.json").read_bytes(), type=Plan)
            with closing(Hub(self.plan.ground_address, Report | Snapshot)) as hub:
                snapshots, reports = self._direct(hub)
        self.states = np.array([unpack_array(s.states, col.STATE_SIZE) for s in snapshots])
        self.reports = [reports.get(snapshot.time, {}) for snapshot in snapshots[:-1]]
        self.last = snapshots[-1]

    def _direct(self, hub):
        plan, snapshots, reports, phases = self.plan, [], {}, {}
        starts = start_states(plan.scenario, 0, 0)[:, [col.NORTH, col.EAST, col.DOWN, col.YAW]]
        phase, after_play, seen = "staging", 0, -1
        while after_play < 3:
            assert hub.wait(120)
            for peer, message in hub.receive():
                if peer != SIMULATOR:
                    if message.decision or message.phase != "playing":  # else it only woke
                        reports.setdefault(message.time, {})[peer] = message
                    phases[peer] = message.phase
                    continue
                if message.time <= seen:
                    continue
                seen = message.time
                if list(phases.values()) == ["at start"] * len(plan.instances):
                    phase = "play"
                if message.episode == 0 and not after_play:
                    snapshots.append(message)
                    if self._meddle:
                        self._meddle(self, hub, message.score.seconds)
                after_play += message.episode == 0 and message.over
                direction = Direction(phase, 0, hurry=True, seen=message.time)
                hub.send(SIMULATOR, direction)
                for index, instance in enumerate(plan.instances):
                    policy, start = (
                        plan.entries[instance.team].sha256,
                        tuple(starts[index].tolist()),
                    )
                    orders = Orders(
                        direction, plan.scenario, instance.team, policy, start, 0, index
                    )
                    hub.send(instance.vehicle, orders)
        return snapshots, reports

    def await_agents(self, hub):
        """Until each has reached us. The simulator waits for the ground station meanwhile."""
        for instance in self.plan.instances:
            while not hub.send(instance.vehicle, Direction("play", 0)):  # an agent skips it
                time.sleep(0.02)

    def state(self, vehicle, seconds):
        return self.states[round(seconds * 5), vehicle - 1]

    def report(self, vehicle, seconds):
        return self.reports[round(seconds * 5)].get(vehicle)

    def speed(self, vehicle, seconds):
        return math.hypot(*self.state(vehicle, seconds)[col.VELOCITY])

    def in_eval(self, red, blue):
        """The states that the batched environment gives for the same episode."""
        arenas = self.arenas = Arenas(self.plan.scenario, 1, "jsbsim", 0)
        arenas.reset([0], [0])
        decide = decide_by({"red": Policy.load(red), "blue": Policy.load(blue)}, arenas)
        states = [arenas.states[0].copy()]
        while not arenas.referee.over[0]:
            arenas.step(decide())
            states.append(arenas.states[0].copy())
        return np.array(states)


@pytest.fixture
def fly(cli, wait_for):
    return partial(Flight, cli, wait_for)
