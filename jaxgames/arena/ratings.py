"""Elo from one match, and one fit to many (Bradley and Terry, 1952), by pairs of games."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
from scipy.special import stdtrit

_ELO = 400 / math.log(10)  # per unit of log-odds
_PRIOR_ELO = 1000  # the spread of a prior that keeps a clean sweep finite, and does little else
_Z = NormalDist().inv_cdf(0.975)


def fit_ratings(
    players: int, pair_scores: Mapping[tuple[int, int], np.ndarray], anchor: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each player's Elo above the anchor, and the half-width of its 95% interval.

    `pair_scores[i, j]` are i's mean scores in its pairs of games against j.
    """
    elos, covariance = _fit(players, pair_scores, anchor)
    return elos, _Z * np.sqrt(np.diag(covariance))


def fit_pooled(
    players: int,
    pair_scores: Mapping[tuple[int, int], np.ndarray],
    anchor: int,
    pools: Sequence[Sequence[int]],
) -> list[tuple[float, float]]:
    """The same for the mean of each pool of players, who differ only in their seed.

    The half-width joins the fit's own with Student's for the spread between the seeds. The luck of
    the games is in both, so it errs on the wide side.
    """
    elos, covariance = _fit(players, pair_scores, anchor)
    ratings = []
    for pool in map(list, pools):
        of_fit, count = _Z * np.sqrt(covariance[np.ix_(pool, pool)].mean()), len(pool)
        spread = stdtrit(count - 1, 0.975) * elos[pool].std(ddof=1) if count > 1 else 0
        ratings.append((float(elos[pool].mean()), float(np.hypot(of_fit, spread / count**0.5))))
    return ratings


def _fit(
    players: int, pair_scores: Mapping[tuple[int, int], np.ndarray], anchor: int
) -> tuple[np.ndarray, np.ndarray]:
    design = np.subtract(*np.eye(players)[np.array(list(pair_scores)).T])
    samples = list(pair_scores.values())
    counts, means = np.array([[len(sample), sample.mean()] for sample in samples]).T
    prior = np.eye(players) * (_ELO / _PRIOR_ELO) ** 2
    strengths = np.zeros(players)
    for _ in range(200):  # Newton's method, in steps short enough not to overshoot a sweep
        expected = 1 / (1 + np.exp(-design @ strengths))
        variances = counts * expected * (1 - expected)
        curvature = design.T @ (2 * variances[:, None] * design) + prior
        step = np.linalg.solve(
            curvature, design.T @ (2 * counts * (means - expected)) - prior @ strengths
        )
        strengths += step / max(1, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break

    # Draws and lopsided openings make pairs vary less than two independent games would, and a
    # cycle of winners makes them vary more around the fit. One pair's worth of doubt is added.
    squares = sum(
        ((sample - mean) ** 2).sum() for sample, mean in zip(samples, expected, strict=True)
    )
    dispersion = (2 * squares + 0.5) / (variances.sum() + 0.25)
    contrasts = np.eye(players) - np.eye(players)[anchor]
    covariance = contrasts @ np.linalg.solve(curvature, contrasts.T) * dispersion
    return _ELO * contrasts @ strengths, _ELO**2 * covariance


def elo(score: float) -> float | None:
    """The difference in rating that predicts `score`; None where that is unbounded."""
    return 400 * math.log10(score / (1 - score)) if 1e-12 < score < 1 - 1e-12 else None


def score_interval(pair_scores: np.ndarray) -> tuple[float, float]:
    """A 95% interval for the mean of scores in [0, 1].

    Each bound is a score test, as Wilson's interval is, and equals his when pairs are all won or
    lost. So it gains from an opening's bias cancelling within a pair, and keeps a width when all
    pairs end alike.
    """
    scores = np.asarray(pair_scores, float)
    return _lower_bound(scores), 1 - _lower_bound(1 - scores)


def _lower_bound(scores: np.ndarray) -> float:
    """The lowest mean that the sample does not reject, among mixtures of it with lost pairs.

    Such a mixture with mean m has the variance m (scale - m), so this is a quadratic's root.
    """
    if not scores.any():
        return 0.0
    mean, scale, slack = scores.mean(), (scores**2).sum() / scores.sum(), _Z**2 / len(scores)
    middle = mean + slack * scale / 2
    return float((middle - math.sqrt(middle**2 - (1 + slack) * mean**2)) / (1 + slack))
