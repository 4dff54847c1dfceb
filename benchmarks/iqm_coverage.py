"""How often a study's interval holds the true interquartile mean, beside the plain bootstrap."""

from collections.abc import Callable
from typing import Any

import numpy as np

from swarmtag_core.game.intervals import TAIL, Bounds
from swarmtag_models.experiments.study.iqm import RESAMPLES, interquartile_mean, iqm_interval

STUDIES, SEEDS = 500, (3, 5, 10)
SHARE = Bounds(0, 1)

rng = np.random.default_rng(0)
SOURCES: dict[str, tuple[Callable[[Any], np.ndarray], Bounds]] = {
    "bell": (lambda size: rng.beta(30, 30, size), SHARE),
    "flat": (rng.random, SHARE),
    "skewed": (lambda size: rng.beta(0.5, 4, size), SHARE),
    "1 in 10 fails": (lambda size: rng.beta(70, 30, size) * (rng.random(size) > 0.1), SHARE),
    "4 in 10 fail": (lambda size: rng.beta(70, 30, size) * (rng.random(size) > 0.4), SHARE),
    "all or none": (lambda size: rng.random(size).round(), SHARE),
    "normal": (rng.standard_normal, Bounds()),
    "log-normal": (lambda size: rng.lognormal(size=size), Bounds(0)),
}


def plain_interval(values: np.ndarray) -> np.ndarray:
    resamples = rng.choice(values, (RESAMPLES, len(values)))
    return np.quantile(interquartile_mean(resamples), [TAIL, 1 - TAIL])


for seeds in SEEDS:
    for name, (draw, bounds) in SOURCES.items():
        truth = interquartile_mean(draw(1_000_000))
        studies = draw((STUDIES, seeds))
        intervals = [
            (iqm_interval(each.tolist(), bounds), plain_interval(each)) for each in studies
        ]
        low, high = np.array(intervals).T
        ours, plain = ((low <= truth) & (truth <= high)).mean(axis=1)
        wider = np.divide(*(high - low).mean(axis=1))
        print(f"{seeds:2} seeds, {name:13} {ours:6.1%}; plain {plain:6.1%}; {wider:.1f} x as wide")
