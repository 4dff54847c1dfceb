"""Decisions a second through each Python interface, on one core, with every vehicle hovering."""

import time

import numpy as np

import swarmtag_sim
from swarmtag_core.game.scenario import TEAMS, load_scenario
from swarmtag_sim.arenas import Arenas

HOVER, STEPS, VEHICLES = np.array([0, 0, 0, 1], np.float32), 100, 240


def pettingzoo(scenario, physics):
    env = swarmtag_sim.parallel_env(scenario, physics=physics)
    env.reset(0)
    return lambda: env.step(dict.fromkeys(env.agents, HOVER)), scenario.size


def arenas(scenario, physics):
    count = VEHICLES // scenario.size
    batch = Arenas(scenario, count, physics, 0)
    batch.reset(range(count), range(count))

    def step():
        batch.step({team: np.tile(HOVER, (len(batch.observe(team).own), 1)) for team in TEAMS})

    return step, VEHICLES


if __name__ == "__main__":
    for interface in (pettingzoo, arenas):
        for physics in ("equations", "jsbsim"):
            for scenario in (load_scenario(teams="1v1"), load_scenario(), load_scenario("large")):
                step, vehicles = interface(scenario, physics)
                step()
                began = time.perf_counter()
                for _ in range(STEPS):
                    step()
                rate = STEPS * vehicles / (time.perf_counter() - began)
                teams = f"{scenario.red.size}v{scenario.blue.size}"
                print(f"{interface.__name__}, {physics}, {teams}: {rate:,.0f}")
