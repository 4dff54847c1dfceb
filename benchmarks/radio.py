"""What the team radio gains in examples/search.toml: radio.py FOLDER [SEED...]

Each seed trains a team with the radio and one without on the same number of samples, and both fly
the same episodes in JSBSim. The first seeds add two controls. It takes two minutes a seed,
and goes on from what FOLDER holds.
"""

import json
import os
import sys
from pathlib import Path

import numpy as np
from scipy import stats

import swarmtag
from swarmtag_models.actor import Actor

SEEDS, CONTROLLED_SEEDS = range(1, 16), range(1, 6)
EPISODES, LIVE_EPISODES = 40, 4


class Beacon(Actor):
    """It sends where it is, and nothing that it has learned."""

    def speak(self, features, own, rules):
        return self.message_head(self.speaker(features) * 0, own, rules)


def measure(folder, seed):
    radio = swarmtag.load_scenario("search.toml")
    none = radio.changed(senses={"radio": None})
    beacon = ["network.actor=radio:Beacon"]
    teams = {"no radio": (none, []), "places only": (radio, beacon), "learned": (radio, [])}
    if seed not in CONTROLLED_SEEDS:
        del teams["places only"]
    scores = {}
    for name, (scenario, settings) in teams.items():
        out = folder / f"{name.replace(' ', '-')}-{seed}"
        if not (out / "red.onnx").exists():
            recipe = {"recipe": "search_recipe.toml", "set": settings}
            swarmtag.train(scenario, out=out, seed=seed, workers=1, **recipe)
        flight = {"red": out / "red.onnx", "seed": 100 + seed}
        rows = swarmtag.evaluate(scenario, episodes=EPISODES, workers=1, **flight).table()
        gathered = [row["red_gathered"] for row in rows]
        scores[name] = np.mean(gathered)
        if name == "learned" and seed in CONTROLLED_SEEDS:
            cut = radio.changed(senses={"radio": {"loss": 1}})
            result = swarmtag.evaluate(cut, episodes=EPISODES, workers=1, **flight)
            scores["learned, radio cut"] = result.red.gathered
        if not settings:
            options = {"speed": "max", "headless": True, "out": out / "live"}
            result = swarmtag.match(scenario, episodes=LIVE_EPISODES, **options, **flight)
            scores[f"{name}, live"] = result.red.gathered
            scores[f"{name}, eval of the live episodes"] = np.mean(gathered[:LIVE_EPISODES])
    return scores


def show(name, values):
    half = stats.t.isf(0.025, len(values) - 1) * stats.sem(values) if len(values) > 1 else np.nan
    print(f"{name:40}{np.mean(values):.3f} +- {half:.3f}  {np.round(values, 3)}")


if __name__ == "__main__":
    folder, seeds = Path(sys.argv[1]).absolute(), [*map(int, sys.argv[2:])] or SEEDS
    os.chdir(Path(__file__).parents[1] / "examples")
    for seed in seeds:
        if not (path := folder / f"{seed}.json").exists():
            path.write_text(json.dumps(measure(folder, seed)))
    rows = [json.loads((folder / f"{seed}.json").read_text()) for seed in seeds]
    columns = {name: np.array([row[name] for row in rows if name in row]) for name in rows[0]}
    for name, values in columns.items():
        show(name, values)
    show("gain over no radio", columns["learned"] - columns["no radio"])
    show("gain over no radio, live", columns["learned, live"] - columns["no radio, live"])
