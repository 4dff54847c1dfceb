"""Bradley-Terry ratings on the Elo scale."""

import math

import numpy as np
from scipy import stats

from swarmtag_core.game.intervals import TAIL

ELO = 400 / math.log(10)  # points for a unit of log-odds
PRIOR = 0.05  # pull towards zero, in 1 / log-odds^2, so an unbeaten entry has a finite rating


def fit_ratings(points: np.ndarray) -> np.ndarray:
    """[entries, 3]: ratings with a mean of zero, and both ends of their 95% intervals.

    `points` are red's, in [red, blue, episodes]: 1, 0.5 or 0. The log-odds of red winning are its
    rating, less blue's, plus an advantage of the red side, which takes up unequal team sizes. The
    diagonal is not read.
    """
    count, _, episodes = points.shape
    met = 1 - np.eye(count)
    strengths = np.zeros(count + 1)  # the last is the side's
    scored = points.sum(2)
    for _ in range(100):  # Newton's method
        odds = strengths[:-1, None] - strengths[:-1] + strengths[-1]
        chance = (1 + np.tanh(odds / 2)) / 2
        weight = met * episodes * chance * (1 - chance)
        both, side = weight + weight.T, (weight.sum(1) - weight.sum(0))[:, None]
        curvature = np.block([[np.diag(both.sum(1)) - both, side], [side.T, weight.sum()]])
        covariance = np.linalg.inv(curvature + PRIOR * np.eye(count + 1))
        step = covariance @ (_slope(met * (scored - episodes * chance)) - PRIOR * strengths)
        strengths += step / max(abs(step).max(), 1)
        if abs(step).max() < 1e-6:
            break
    # Wald's interval, less the prior's doubt about the mean, holds if episodes are independent.
    reach = stats.norm.isf(TAIL) * np.sqrt(covariance.diagonal()[:-1] - 1 / (PRIOR * count))
    if episodes > 1:  # but all pairings share their starts, so each start's pull is measured too
        slopes = [_slope(met * (points[..., start] - chance)) for start in range(episodes)]
        error = np.std(slopes @ covariance[:, :-1], axis=0, ddof=1) * math.sqrt(episodes)
        reach = np.maximum(reach, stats.t.isf(TAIL, episodes - 1) * error)
    # A few starts say little of that, so add one on which all pairings go the same way.
    pulls = covariance[:-1, :-1, None] - covariance[:-1, None, :-1] + covariance[:-1, -1:, None]
    worst = (abs(pulls) * np.sqrt(weight / episodes)).sum((1, 2))
    reach = np.hypot(reach, stats.norm.isf(TAIL) * worst)
    return ELO * (strengths[:-1, None] + np.outer(reach, (0, -1, 1)))


def _slope(surplus: np.ndarray) -> np.ndarray:
    """Of the log-likelihood, from red's points less those expected, in [red, blue]."""
    return np.append(surplus.sum(1) - surplus.sum(0), surplus.sum())
