"""Elo from one match, and one fit to many (Bradley and Terry, 1952), by pairs of games."""

import math
from collections.abc import Mapping, Sequence
from statistics import NormalDist

import numpy as np
from scipy import optimize, sparse, special, stats
from scipy.sparse import linalg

ELO = 400 / math.log(10)  # per unit of log-odds
_PRIOR_ELO = 1000  # the spread of a prior that keeps a clean sweep finite, and does little else
_Z = NormalDist().inv_cdf(0.975)


def fit_ratings(
    players: int, pair_scores: Mapping[tuple[int, int], np.ndarray], anchor: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each player's Elo above the anchor, and the half-width of its 95% interval.

    `pair_scores[i, j]` are i's mean scores in its pairs of games against j.
    """
    fits = fit_pooled(players, pair_scores, anchor, [[number] for number in range(players)])
    elos, margins = np.array(fits).T
    return elos, margins


def fit_pooled(
    players: int,
    pair_scores: Mapping[tuple[int, int], np.ndarray],
    anchor: int,
    pools: Sequence[Sequence[int]],
) -> list[tuple[float, float]]:
    """The same for the mean of each pool of players, who differ only in their seed."""
    return [*map(Fit(players, pair_scores, anchor).pooled, pools)]


class Fit:
    """Ratings above an `anchor`. With none, they follow from those that are `known`.

    Its matrices are sparse, since each of a sweep's many cells meets only a few opponents.
    """

    def __init__(
        self,
        players: int,
        pair_scores: Mapping[tuple[int, int], np.ndarray],
        anchor: int | None,
        known: Mapping[int, float] | None = None,
    ) -> None:
        known, samples = known or {}, list(pair_scores.values())
        counts, means = np.array([[len(sample), sample.mean()] for sample in samples]).T
        everyone, (first, second) = (
            sparse.eye_array(players, format="csr"),
            np.array([*pair_scores]).T,
        )
        given = np.zeros(players)
        given[list(known)] = np.divide(list(known.values()), ELO)
        self._free = everyone[[number for number in range(players) if number not in known]]
        leads = everyone[first] - everyone[second]
        design, offsets, prior = leads @ self._free.T, leads @ given, (ELO / _PRIOR_ELO) ** 2

        def cost(strengths: np.ndarray) -> tuple[float, np.ndarray]:
            leads = design @ strengths + offsets
            surprise = -2 * counts @ (means * leads + special.log_expit(-leads))
            slope = design.T @ (2 * counts * (special.expit(leads) - means))
            return surprise + prior * strengths @ strengths / 2, slope + prior * strengths

        def variances(strengths: np.ndarray) -> np.ndarray:
            chances = special.expit(design @ strengths + offsets)
            return counts * chances * (1 - chances)

        def bend(strengths: np.ndarray, step: np.ndarray) -> np.ndarray:
            return design.T @ (2 * variances(strengths) * (design @ step)) + prior * step

        start = np.zeros(design.shape[1])
        strengths = optimize.minimize(
            cost, start, method="trust-ncg", jac=True, hessp=bend, tol=1e-9
        ).x
        # Draws and lopsided openings make pairs vary less than two independent games would, and a
        # cycle of winners makes them vary more around the fit. One pair's worth of doubt is added.
        expected = special.expit(design @ strengths + offsets)
        squares = sum(((s - mean) ** 2).sum() for s, mean in zip(samples, expected, strict=True))
        self._dispersion = (2 * squares + 0.5) / (variances(strengths).sum() + 0.25)
        curvature = design.T @ sparse.diags_array(2 * variances(strengths)) @ design
        self._solve = linalg.factorized((curvature + prior * sparse.eye_array(len(start))).tocsc())
        elos, self._anchor = ELO * (self._free.T @ strengths + given), anchor
        self.elos: np.ndarray = elos if anchor is None else elos - elos[anchor]

    def margin(self, pool: Sequence[int]) -> float:
        """The half-width of the 95% interval that the games leave for some players' mean."""
        contrast = np.bincount(pool, minlength=len(self.elos)) / len(pool)
        if self._anchor is not None:
            contrast[self._anchor] -= 1
        contrast = self._free @ contrast
        return _Z * ELO * math.sqrt(contrast @ self._solve(contrast) * self._dispersion)

    def pooled(self, pool: Sequence[int]) -> tuple[float, float]:
        """Their mean, and that half-width joined with Student's for the spread between them.

        The luck of the games is in both, so it errs on the wide side.
        """
        elos = self.elos[list(pool)]
        spread = stats.t.ppf(0.975, len(elos) - 1) * stats.sem(elos) if len(elos) > 1 else 0
        return float(elos.mean()), float(np.hypot(self.margin(pool), spread))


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
