"""Decisions a second through each Python interface, on one core, with every vehicle hovering.

Then the speed of `vector_env` as a share of that of `Arenas`, both against `chaser`, in CPU time.
"""

import time

import numpy as np
import torch

import swarmtag
from swarmtag_core.game.scenario import TEAMS, load_scenario
from swarmtag_models.evaluation.team_policy import TeamPolicy
from swarmtag_models.policies import load_policy
from swarmtag_sim.arenas import Arenas

HOVER, STEPS, VEHICLES = np.array([0, 0, 0, 1], np.float32), 100, 240


def pettingzoo(scenario, physics):
    env = swarmtag.parallel_env(scenario, physics=physics)
    env.reset(0)
    return lambda: env.step(dict.fromkeys(env.agents, HOVER)), scenario.size


def arenas(scenario, physics, coarse=False):
    count = VEHICLES // scenario.size
    batch = Arenas(scenario, count, physics, 0, coarse=coarse)
    batch.reset(range(count), range(count))

    def step():
        batch.step({team: np.tile(HOVER, (len(batch.observe(team).own), 1)) for team in TEAMS})

    return step, VEHICLES


def coarse_gain():
    """The speed of training's JSBSim step over that of `eval`'s, by CPU time, taking turns."""
    seconds = {arenas(load_scenario(), "jsbsim", coarse)[0]: [] for coarse in (False, True)}
    for _ in range(STEPS):
        for step, times in seconds.items():
            began = time.process_time()
            step()
            times.append(time.process_time() - began)
    fine, coarse = map(np.median, seconds.values())
    return fine / coarse


def vector_share(physics, repeat, count=64, decisions=20):
    """The two take turns, over the first steps of a match, in which every vehicle is in play."""
    env = swarmtag.vector_env(arenas=count, physics=physics, repeat=repeat)
    batch = Arenas(load_scenario(), count, physics, 0)
    chaser = TeamPolicy([load_policy("chaser")], batch, "blue")
    actions = np.zeros(env.action_space.shape, np.float32)

    def bare():
        for _ in range(repeat):
            red = np.tile(HOVER, (len(batch.observe("red").own), 1))
            batch.step({"red": red, "blue": chaser.commands()})

    def vector():
        env.step(actions)

    seconds = {bare: [], vector: []}
    for _ in range(2 if physics == "jsbsim" else 10):
        env.reset(seed=0)
        batch.reset(range(count), range(count))
        for _ in range(decisions // repeat):
            for job, times in seconds.items():
                began = time.process_time()
                job()
                times.append(time.process_time() - began)
    return np.median(seconds[bare]) / np.median(seconds[vector])


if __name__ == "__main__":
    torch.set_num_threads(1)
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
    print(f"arenas, jsbsim at 25 Hz: {coarse_gain():.2f} x")
    for physics in ("equations", "jsbsim"):
        for repeat in (5, 1):
            print(f"vector_env, {physics}, repeat {repeat}: {vector_share(physics, repeat):.0%}")
