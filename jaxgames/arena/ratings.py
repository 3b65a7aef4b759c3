"""Elo from one match, and one fit to many (Bradley and Terry, 1952), by pairs of games."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import scipy  # which imports its slow parts only when they are used

ELO = 400 / math.log(10)  # per unit of log-odds
_PRIOR_ELO = 1000  # the spread of a prior that keeps a clean sweep finite, and does little else
RISK = 0.05  # the chance that an interval misses
Z = NormalDist().inv_cdf(1 - RISK / 2)


class Sample(NamedTuple):
    """One player's mean score in each pair of a match, and how many pairs those are worth."""

    scores: np.ndarray
    pairs: float  # fewer than there are, if games repeat

    @property
    def share(self) -> float:
        """What each pair counts for."""
        return self.pairs / len(self.scores)


class Fit:
    """Ratings above an `anchor`. With none, they follow from those that are `known`.

    `matches[i, j]` has i's scores against j. The matrices are sparse, since each of a sweep's many
    cells meets only a few opponents.
    """

    def __init__(
        self,
        players: int,
        matches: Mapping[tuple[int, int], Sample],
        anchor: int | None,
        known: Mapping[int, float] | None = None,
    ) -> None:
        known, samples = known or {}, list(matches.values())
        counts, means = np.array([[sample.pairs, sample.scores.mean()] for sample in samples]).T
        everyone, (first, second) = (
            scipy.sparse.eye_array(players, format="csr"),
            np.array([*matches]).T,
        )
        given = np.zeros(players)
        given[list(known)] = np.divide(list(known.values()), ELO)
        self._free = everyone[[number for number in range(players) if number not in known]]
        leads = everyone[first] - everyone[second]
        design, offsets, prior = leads @ self._free.T, leads @ given, (ELO / _PRIOR_ELO) ** 2

        def cost(strengths: np.ndarray) -> tuple[float, np.ndarray]:
            leads = design @ strengths + offsets
            surprise = -2 * counts @ (means * leads + scipy.special.log_expit(-leads))
            slope = design.T @ (2 * counts * (scipy.special.expit(leads) - means))
            return surprise + prior * strengths @ strengths / 2, slope + prior * strengths

        def variances(strengths: np.ndarray) -> np.ndarray:
            chances = scipy.special.expit(design @ strengths + offsets)
            return counts * chances * (1 - chances)

        def bend(strengths: np.ndarray, step: np.ndarray) -> np.ndarray:
            return design.T @ (2 * variances(strengths) * (design @ step)) + prior * step

        start = np.zeros(design.shape[1])
        strengths = scipy.optimize.minimize(
            cost, start, method="trust-ncg", jac=True, hessp=bend, tol=1e-9
        ).x
        # Draws and lopsided openings make pairs vary less than two independent games would, and a
        # cycle of winners makes them vary more around the fit. One pair's worth of doubt is added.
        expected = scipy.special.expit(design @ strengths + offsets)
        squares = sum(
            sample.share * ((sample.scores - mean) ** 2).sum()
            for sample, mean in zip(samples, expected, strict=True)
        )
        self._dispersion = (2 * squares + 0.5) / (variances(strengths).sum() + 0.25)
        curvature = design.T @ scipy.sparse.diags_array(2 * variances(strengths)) @ design
        self._solve = scipy.sparse.linalg.factorized(
            (curvature + prior * scipy.sparse.eye_array(len(start))).tocsc()
        )
        elos, self._anchor = ELO * (self._free.T @ strengths + given), anchor
        self.elos: np.ndarray = elos if anchor is None else elos - elos[anchor]

    def margin(self, pool: Sequence[int], base: Sequence[int] = ()) -> float:
        """Returns the half-width of the 95% interval that the games leave for some players' mean.

        That mean is measured from the anchor, or from the mean of the `base` players.
        """
        contrast = np.bincount(pool, minlength=len(self.elos)) / len(pool)
        if base:
            contrast -= np.bincount(base, minlength=len(self.elos)) / len(base)
        elif self._anchor is not None:
            contrast[self._anchor] -= 1
        contrast = self._free @ contrast
        return Z * ELO * math.sqrt(contrast @ self._solve(contrast) * self._dispersion)


def elo(score: float) -> float | None:
    """Returns the difference in rating that predicts `score`; None where that is unbounded."""
    return 400 * math.log10(score / (1 - score)) if 1e-12 < score < 1 - 1e-12 else None


def score_interval(
    pair_scores: np.ndarray, pairs: float | None = None, risk: float = RISK
) -> tuple[float, float]:
    """Returns an interval for the mean of scores in [0, 1], which are worth so many `pairs`.

    Each bound is a score test, as Wilson's interval is, and equals his when pairs are all won or
    lost. So it gains from an opening's bias cancelling within a pair, and keeps a width when all
    pairs end alike.
    """
    scores = np.asarray(pair_scores, float)
    slack = NormalDist().inv_cdf(1 - risk / 2) ** 2 / (pairs or len(scores))
    return _lower_bound(scores, slack), 1 - _lower_bound(1 - scores, slack)


def _lower_bound(scores: np.ndarray, slack: float) -> float:
    """Returns the lowest mean that the sample does not reject, among mixtures with lost pairs.

    Such a mixture with mean m has the variance m (scale - m), so this is a quadratic's root.
    """
    if not scores.any():
        return 0.0
    mean, scale = scores.mean(), (scores**2).sum() / scores.sum()
    middle = mean + slack * scale / 2
    return float((middle - math.sqrt(middle**2 - (1 + slack) * mean**2)) / (1 + slack))
