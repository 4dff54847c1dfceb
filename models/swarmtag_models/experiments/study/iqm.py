"""The interquartile mean across seeds, with a bootstrap interval (Agarwal et al., 2021).

A resample never leaves the values seen, so the plain percentile bootstrap covers at most 75% with
three seeds, and collapses when they agree. Each end is therefore resampled with one more value,
which stands for the seeds not run: the same end of the mean's interval, or the furthest seed.
"""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from swarmtag_core.game.intervals import TAIL, Bounds, mean_interval

RESAMPLES, BATCH = 2000, 500
FEW = 10  # fewer seeds often all miss a way to fail, and trimming drops the one added value


def interquartile_mean(values: Sequence[float] | np.ndarray, axis: int = -1) -> np.ndarray:
    return stats.trim_mean(values, 0.25, axis=axis)


def iqm_interval(values: Sequence[float], bounds: Bounds) -> tuple[float, float] | None:
    """None where the mean has no interval. The same values always give the same one."""
    if (of_mean := mean_interval(values, bounds)) is None:
        return None
    seen = sorted(values)
    least, most = min(of_mean[0], seen[0]), max(of_mean[1], seen[-1])
    lows, highs = stats.bootstrap(
        (np.array([[least, *seen], [*seen, most]]),), interquartile_mean, axis=-1, rng=0,
        method="percentile", confidence_level=1 - 2 * TAIL, n_resamples=RESAMPLES, batch=BATCH,
    ).confidence_interval  # fmt: skip
    # With a dozen seeds that agree, the added value is trimmed from nearly every resample.
    low, high = of_mean if lows[0] == highs[1] else (lows[0], highs[1])
    if len(seen) < FEW:
        low, high = min(low, of_mean[0]), max(high, of_mean[1])
    centre = float(interquartile_mean(seen))
    return max(min(float(low), centre), least), min(max(float(high), centre), most)
