"""Elo from one match, and one fit to many (Bradley and Terry, 1952), by pairs of games."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
from scipy import optimize, special, stats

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
        spread = stats.t.ppf(0.975, count - 1) * stats.sem(elos[pool]) if count > 1 else 0
        ratings.append((float(elos[pool].mean()), float(np.hypot(of_fit, spread))))
    return ratings


def _fit(
    players: int, pair_scores: Mapping[tuple[int, int], np.ndarray], anchor: int
) -> tuple[np.ndarray, np.ndarray]:
    design = np.subtract(*np.eye(players)[np.array(list(pair_scores)).T])
    samples = list(pair_scores.values())
    counts, means = np.array([[len(sample), sample.mean()] for sample in samples]).T
    prior = np.eye(players) * (_ELO / _PRIOR_ELO) ** 2

    def cost(strengths: np.ndarray) -> tuple[float, np.ndarray]:
        leads, pull = design @ strengths, prior @ strengths
        surprise = -2 * counts @ (means * leads + special.log_expit(-leads))
        slope = design.T @ (2 * counts * (special.expit(leads) - means))
        return surprise + strengths @ pull / 2, slope + pull

    def curvature(strengths: np.ndarray) -> np.ndarray:
        return design.T @ (2 * variances(strengths)[:, None] * design) + prior

    def variances(strengths: np.ndarray) -> np.ndarray:
        return counts * stats.logistic.pdf(design @ strengths)

    start = np.zeros(players)
    strengths = optimize.minimize(
        cost, start, method="trust-exact", jac=True, hess=curvature, tol=1e-9
    ).x
    expected = special.expit(design @ strengths)

    # Draws and lopsided openings make pairs vary less than two independent games would, and a
    # cycle of winners makes them vary more around the fit. One pair's worth of doubt is added.
    squares = sum(
        ((sample - mean) ** 2).sum() for sample, mean in zip(samples, expected, strict=True)
    )
    dispersion = (2 * squares + 0.5) / (variances(strengths).sum() + 0.25)
    contrasts = np.eye(players) - np.eye(players)[anchor]
    covariance = contrasts @ np.linalg.solve(curvature(strengths), contrasts.T) * dispersion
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
