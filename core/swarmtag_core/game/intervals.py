"""95% intervals of a mean that hold for few, skewed or equal values, where Student's do not.

Each end is Gaffke's bound: add one value at that end of what is possible, weigh all values by a
flat Dirichlet draw, and take a quantile of their mean. For wins that is Clopper and Pearson's
interval, and for many values it nears Student's.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

TAIL = 0.025
MAX_RATIO = 100.0


class Bounds(NamedTuple):
    """What one value can be."""

    low: float = -math.inf
    high: float = math.inf
    margin: float = 0.0  # towards an open end, an unseen value may lie at least so far beyond all


COUNT = Bounds(0, margin=4)  # of events that nothing limits, and that may come in pairs


def mean_interval(values: Sequence[float], bounds: Bounds) -> tuple[float, float] | None:
    """None if an end is open and the values show no scale: there is one, or all are equal."""
    low = _upper_bound([-value for value in values], -bounds.low, bounds.margin)
    high = _upper_bound(values, bounds.high, bounds.margin)
    return None if low is None or high is None else (0.0 - low, high)


def ratio_interval(
    values: Sequence[float], references: Sequence[float], bounds: Bounds
) -> tuple[float, float] | None:
    """Of the mean of `values` over that of the `references` that they are paired with.

    As Fieller's, it holds each ratio r for which the mean of value - r x reference may be 0. None
    if a value may be negative, or the references' mean may be 0.
    """

    def may_be(ratio: float) -> bool:
        gaps = [value - ratio * other for value, other in zip(values, references, strict=True)]
        low = -ratio * bounds.high if ratio else 0.0
        ends = mean_interval(gaps, Bounds(low, bounds.high, bounds.margin))
        return ends is None or ends[0] <= 0 <= ends[1]

    def edge(inside: float, outside: float) -> float:
        while abs(outside - inside) > 1e-4:
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if may_be(middle) else (inside, middle)
        return outside

    if bounds.low < 0 or not any(references) or may_be(MAX_RATIO):
        return None
    ratio = sum(values) / sum(references)
    return edge(ratio, 0.0), edge(ratio, MAX_RATIO)


def _upper_bound(values: Sequence[float], top: float, margin: float) -> float | None:
    count, least, most = len(values), min(values), max(values)
    if least == most:  # in closed form, so that one episode never waits for SciPy's import
        if top == math.inf and (count == 1 or not margin):
            return None
        top = most + margin if top == math.inf else top
        return top - (top - least) * TAIL ** (1 / count)

    from scipy import stats

    if top == math.inf:  # no interval holds for every distribution, so the spread suggests an end
        top = most + margin + 2 * stats.t.isf(TAIL, count - 1) * stats.tstd(values)
    # The weighted mean is taken as the beta variable with its first two moments.
    shares = [(value - least) / (max(top, most) - least) for value in values] + [1.0]
    mean = fmean(shares)
    variance = fmean((share - mean) ** 2 for share in shares) / (count + 2)
    weight = mean * (1 - mean) / variance - 1
    share = stats.beta.isf(TAIL, mean * weight, (1 - mean) * weight)
    return float(min(least + share * (top - least), top))
