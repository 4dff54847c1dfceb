"""Bradley-Terry ratings on the Elo scale."""

import math

import numpy as np

ELO = 400 / math.log(10)  # points for a unit of log-odds
PRIOR = 0.05  # pull towards zero, in 1 / log-odds^2, so an unbeaten entry has a finite rating
RESAMPLES = 200


def fit_ratings(points: np.ndarray) -> np.ndarray:
    """[entries], with a mean of zero, from red's points in [red, blue, episodes]: 1, 0.5 or 0.

    The log-odds of red winning are its rating, less blue's, plus an advantage of the red side,
    which takes up unequal team sizes. The diagonal is not read.
    """
    count, _, episodes = points.shape
    games = (1 - np.eye(count)) * episodes
    scored = points.sum(2) * (games > 0)
    strengths = np.zeros(count + 1)  # the last is the side's
    for _ in range(100):  # Newton's method
        odds = strengths[:-1, None] - strengths[:-1] + strengths[-1]
        chance = (1 + np.tanh(odds / 2)) / 2
        surplus, weight = scored - games * chance, games * chance * (1 - chance)
        slope = np.append(surplus.sum(1) - surplus.sum(0), surplus.sum()) - PRIOR * strengths
        both, side = weight + weight.T, (weight.sum(1) - weight.sum(0))[:, None]
        curvature = np.block([[np.diag(both.sum(1)) - both, side], [side.T, weight.sum()]])
        step = np.linalg.solve(curvature + PRIOR * np.eye(count + 1), slope)
        strengths += step / max(abs(step).max(), 1)
        if abs(step).max() < 1e-6:
            break
    return ELO * strengths[:-1]


def rating_intervals(points: np.ndarray) -> np.ndarray:
    """[entries, 2]: 95% intervals. All pairings share their starts, so those are redrawn."""
    episodes = points.shape[2]
    draws = np.random.default_rng(0).integers(episodes, size=(RESAMPLES, episodes))
    return np.percentile([fit_ratings(points[..., draw]) for draw in draws], [2.5, 97.5], axis=0).T
