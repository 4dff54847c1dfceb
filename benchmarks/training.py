"""Measures the training loop and `eval`. Run it with the names of some parts, or none for all.

A sample here is one decision step of one learning vehicle: the warm-up's repeats are off.
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context

import psutil

from swarmtag_core.game.scenario import load_scenario
from swarmtag_models.compute.machine import Machine
from swarmtag_models.evaluation.episodes import evaluate
from swarmtag_models.recipe import Recipe
from swarmtag_models.training.folder import first_checkpoint
from swarmtag_models.training.inputs import Inputs, pack_plugins
from swarmtag_models.training.run import Run
from swarmtag_models.training.worker import Worker, follow
from swarmtag_sim.arenas import Arenas
from swarmtag_sim.physics.jsbsim_dynamics import JsbsimDynamics


def measure(*settings, **more):
    """In a new process, so that its memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(train, *settings, **more).result()


def train(algorithm, physics, updates, scenario="paper", workers=1):
    """Both teams learn. The first update, which loads the physics, is not timed."""
    run = Run(
        load_scenario(scenario), Recipe(samples=10**9, warm_up=0), algorithm, algorithm, 0, physics
    )
    start = first_checkpoint(run)
    with Machine().run_peers(
        partial(follow, run, Inputs.read(run), pack_plugins(run), start.to_bytes(), "cpu"), workers
    ) as peers:
        worker = Worker(run, start, "cpu", peers)
        first, *_, last = (worker.advance() for _ in range(updates + 1))
        processes = [psutil.Process(), *psutil.Process().children()]
        megabytes = sum(process.memory_full_info().pss for process in processes) / 1e6
    samples, cpu, wall = (
        last[name] - first[name] for name in ("samples", "cpu_seconds", "seconds")
    )
    print(
        f"{scenario}, {algorithm}, {physics}, {workers} worker(s): {samples / cpu:,.0f} samples a "
        f"CPU-second, {samples / wall:,.0f} a second, {megabytes:,.0f} MB",
        flush=True,
    )
    return samples / cpu, samples / wall


def equations():
    mappo, counterfactual, _ = (
        measure(a, "equations", 6)[0] for a in ("mappo", "cb-mappo", "ippo")
    )
    large = measure("mappo", "equations", 6, "large")[0]
    print(
        f"CB-MAPPO costs {mappo / counterfactual:.2f} x MAPPO; large, {mappo / large:.2f} x paper"
    )


def jsbsim():
    measure("mappo", "jsbsim", 3)


def workers():
    for physics, updates in (("equations", 6), ("jsbsim", 3)):
        one, two = (measure("mappo", physics, updates, workers=count)[1] for count in (1, 2))
        print(f"{physics}: two workers give {two / one:.2f} x one")


def jsbsim_share():
    """The environment's step and sensing, against bare `run()` calls on the same instances."""
    scenario = load_scenario()
    count = Recipe().vehicles // scenario.size
    arenas = Arenas(scenario, count, "jsbsim", 0, spread=True)
    arenas.reset(range(count), range(count))
    dynamics = arenas._dynamics
    assert isinstance(dynamics, JsbsimDynamics)
    runs = [body.fdm.run for body in dynamics._bodies for _ in dynamics._steps]

    def whole():
        sensed = {team: arenas.observe(team) for team in ("red", "blue")}
        arenas.step({team: seen.own[:, :4] * 0 + (0, 0, 0.1, 1) for team, seen in sensed.items()})

    def bare():
        for run in runs:
            run()

    seconds = {whole: 0.0, bare: 0.0}
    whole()
    for _ in range(15):
        for job in seconds:
            started = time.process_time()
            job()
            seconds[job] += time.process_time() - started
    print(f"JSBSim's run() takes {seconds[bare] / seconds[whole]:.0%} of the environment's time")


def evaluation():
    started = time.perf_counter()
    evaluate(load_scenario(), "champion", "chaser", 200, workers=2)
    print(f"eval: 200 JSBSim episodes in {time.perf_counter() - started:.1f} s")


PARTS = {part.__name__: part for part in (equations, jsbsim, jsbsim_share, workers, evaluation)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    for name in parser.parse_args().parts or PARTS:
        PARTS[name]()
