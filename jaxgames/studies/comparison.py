"""Is one row better than another? Intervals over the luck of the games and of the seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from jaxgames.arena.ratings import ELO, RISK, Fit, Sample

DECIDED = 0.95  # a score beyond which an opponent no longer tells players apart

Estimate = tuple[float, float | None]  # a figure, and the half-width of its 95% interval if known
Seeds = Sequence[float] | np.ndarray  # a figure for each seed of one row


def seeds_margin(compared: Sequence[Seeds], everyone: Sequence[Seeds]) -> float | None:
    """Returns the half-width that the spread between seeds gives one row's mean, or two rows' gap.

    A few seeds say little about one row's variance, so it is pooled over `everyone`. A row whose
    seeds vary more than the rest keeps its own, with one more degree of freedom. One seed has none.
    """
    if min(map(len, compared)) < 2:
        return None
    freedom = sum(len(seeds) - 1 for seeds in everyone)
    pooled = sum(len(seeds) * np.var(seeds) for seeds in everyone) / freedom
    own = sum(np.var(seeds, ddof=1) / len(seeds) for seeds in compared)
    return max(
        _half_width(pooled * sum(1 / len(seeds) for seeds in compared), freedom),
        _half_width(own, 1 + sum(len(seeds) - 1 for seeds in compared)),
    )


def with_seeds(noise: float, compared: Sequence[Seeds], everyone: Sequence[Seeds]) -> float | None:
    """Widens the half-width that games or positions leave, their `noise`, by `seeds_margin`."""
    margin = seeds_margin(compared, everyone)
    return None if margin is None else float(np.hypot(noise, margin))


def items_margin(items: np.ndarray, share: float = 1.0, doubt: float = 0.0) -> float:
    """Returns the half-width for the mean of some openings' or positions' figures.

    Each counts for a `share`, and `doubt` is a variance to add.
    """
    variance = items.var(ddof=1) / (share * len(items)) if len(items) > 1 else 0
    return _half_width(variance + doubt, max(share * len(items) - 1, 1))


class Ratings:
    """One fit to all the cells of one game, and each row's Elo and leads.

    `rows[r][s][o]` is the match of row r's seed s against opponent o, and the first opponent is the
    anchor. If the cells `are_trained`, all meet the same openings. Otherwise a row's cells are one
    player, and its seeds only pick more openings.
    """

    def __init__(self, rows: Sequence[Sequence[Sequence[Sample]]], are_trained: bool) -> None:
        cells, ends = [cell for row in rows for cell in row], np.cumsum([*map(len, rows)])
        matches = {
            (number, opponent): sample
            for number, cell in enumerate(cells)
            for opponent, sample in enumerate(cell, len(cells))
        }
        self._fit = fit = Fit(len(cells) + len(cells[0]), matches, len(cells))
        self._cells = [
            _linearised(fit.elos[n], fit.elos[len(cells) :], cell) for n, cell in enumerate(cells)
        ]
        self._rows = [range(end - len(row), end) for row, end in zip(rows, ends, strict=True)]
        self._are_trained = are_trained
        self.seeds = [fit.elos[list(row)] for row in self._rows]

    def noise(self, row: int) -> float:
        """Returns the half-width that the games alone leave for a row's Elo."""
        cells = [self._cells[number] for number in self._rows[row]]
        common = _common_luck(cells) if self._are_trained else 0
        return float(np.hypot(self._fit.margin(self._rows[row]), common))

    def elo(self, row: int) -> Estimate:
        """Returns the mean over a row's seeds."""
        noise, seeds = self.noise(row), self.seeds[row]
        margin = with_seeds(noise, [seeds], self.seeds) if self._are_trained else noise
        return float(seeds.mean()), margin

    def lead(self, row: int, base: int, pairs: Sequence[tuple[int, int]]) -> Estimate:
        """Returns a row's lead over another. `pairs` are the places of their common seeds."""
        ones, others = (
            [self._cells[self._rows[each][place]] for place in places]
            for each, places in zip((row, base), zip(*pairs, strict=True), strict=True)
        )
        leads = np.array([a.by_opening - b.by_opening for a, b in zip(ones, others, strict=True)])
        share = float(np.mean([cell.share for cell in ones + others]))
        # One game's worth of doubt, or games that all went one way would give no width.
        doubt = np.mean([cell.slope**2 for cell in ones + others]) / 4 / (share * leads.size) ** 2
        if not self._are_trained:
            return float(leads.mean()), items_margin(leads.ravel(), share, doubt)
        paired = items_margin(leads.mean(axis=0), share, doubt)
        noise = max(paired, self._fit.margin(self._rows[row], self._rows[base]))
        compared = self.seeds[row], self.seeds[base]
        return float(compared[0].mean() - compared[1].mean()), with_seeds(
            noise, compared, self.seeds
        )


def verdicts(opponents: list[str], scores: np.ndarray) -> list[str]:
    """Names each opponent that cannot tell some arms apart, from their mean `scores` [arms, O]."""
    said = []
    for opponent, column in zip(opponents, scores.T, strict=True):
        for word, way, count in (
            ("weak", f"over {DECIDED:.0%}", np.sum(column > DECIDED)),
            ("strong", f"under {1 - DECIDED:.0%}", np.sum(column < 1 - DECIDED)),
        ):
            if count > 1:
                said.append(
                    f"{opponent} is too {word} to tell apart the {count} rows that score "
                    f"{way} against it."
                )
    return said


class _Linearised(NamedTuple):
    by_opening: np.ndarray  # the Elo that each opening's games point to; their mean is the cell's
    slope: float  # Elo for each unit of the mean score
    share: float  # what each opening counts for


def _linearised(elo: float, opponents: np.ndarray, matches: Sequence[Sample]) -> _Linearised:
    expected = scipy.special.expit((elo - opponents) / ELO)
    slope = float(ELO / np.mean(expected * (1 - expected)))
    scores = np.mean([match.scores for match in matches], axis=0)
    share = float(np.mean([match.share for match in matches]))
    return _Linearised(elo + slope * (scores - scores.mean()), slope, share)


def _common_luck(cells: list[_Linearised]) -> float:
    """Returns the half-width that a fit leaves out, if the cells all meet the same openings.

    A fit takes matches to be independent, but more seeds do not average out the choice of openings.
    """
    table = np.array([cell.by_opening for cell in cells])
    if min(table.shape) < 2:
        return 0.0
    (seeds, openings), by_opening = table.shape, table.mean(axis=0)
    rest = table - table.mean(axis=1, keepdims=True) - by_opening + table.mean()
    of_games = (rest**2).sum() / (seeds - 1) / (openings - 1) / seeds
    counted = openings * np.mean([cell.share for cell in cells])
    variance = max(by_opening.var(ddof=1) - of_games, 0) / counted * (1 - 1 / seeds)
    return _half_width(variance, max(counted - 1, 1))


def _half_width(variance: float, freedom: float) -> float:
    return float(scipy.special.stdtrit(freedom, 1 - RISK / 2) * np.sqrt(variance))
