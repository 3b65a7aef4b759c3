"""Is one arm better than another? Intervals that use the pairing of seeds and of openings."""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

from jaxgames.arena.ratings import ELO

DECIDED = 0.95  # a score beyond which an opponent no longer tells players apart


class Rated(NamedTuple):
    """One cell against its opponents."""

    elo: float
    opponents: np.ndarray  # [O], their Elo
    pair_scores: np.ndarray  # [O, P], for each opening

    def by_opening(self) -> np.ndarray:
        """[P]: the Elo that each opening's games point to, to first order. Their mean is `elo`."""
        scores = self.pair_scores.mean(axis=0)
        return self.elo + self.slope() * (scores - scores.mean())

    def slope(self) -> float:
        """Elo for each unit of its mean score."""
        expected = special.expit((self.elo - self.opponents) / ELO)
        return float(ELO / np.mean(expected * (1 - expected)))


def elo_difference(
    arm: list[Rated], baseline: list[Rated], are_crossed: bool
) -> tuple[float, float]:
    """The arm's lead and the half-width of its 95% interval, from cells of the same seeds.

    The seeds `are_crossed` with the openings if all meet the same. Otherwise they only pick them.
    """
    pairs = list(zip(arm, baseline, strict=True))
    leads = np.array([one.by_opening() - other.by_opening() for one, other in pairs])
    # One game's worth of doubt, or games that all went one way would give no width.
    doubt = np.mean([(one.slope() ** 2 + other.slope() ** 2) / 8 for one, other in pairs])
    return mean_interval(leads if are_crossed else leads.reshape(1, -1), doubt / leads.size**2)


def common_luck(seeds: list[Rated]) -> float:
    """The half-width that a fit leaves out, if the cells of a row all meet the same openings.

    A fit takes matches to be independent, but more seeds do not average out the choice of openings.
    """
    table = np.array([each.by_opening() for each in seeds])
    if min(table.shape) < 2:
        return 0.0
    variance = _of_items(table) * (1 - 1 / len(seeds))
    return float(stats.t.ppf(0.975, table.shape[1] - 1) * np.sqrt(variance))


def mean_interval(table: np.ndarray, doubt: float = 0.0) -> tuple[float, float]:
    """The mean of [seeds, items], and the half-width of its 95% interval.

    Both are samples, so the variance is that of an analysis with two random effects, with
    Satterthwaite's degrees of freedom. With one seed, it leaves out how seeds differ.
    """
    seeds, items = table.shape
    parts = [(table.mean(axis=1).var(ddof=1) / seeds, seeds - 1)] if seeds > 1 else []
    parts += [(_of_items(table), items - 1)] if items > 1 else []
    variance, spread = sum(v for v, _ in parts), sum(v**2 / freedom for v, freedom in parts)
    freedom = variance**2 / spread if spread else max(table.size - 1, 1)
    return float(table.mean()), float(stats.t.ppf(0.975, freedom) * np.sqrt(variance + doubt))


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


def _of_items(table: np.ndarray) -> float:
    """The variance that the choice of items gives the mean of [seeds, items]."""
    (seeds, items), by_item = table.shape, table.mean(axis=0)
    rest = table - table.mean(axis=1, keepdims=True) - by_item + table.mean()
    # What is neither the seed's nor the item's is in the seeds' part already.
    shared = (rest**2).sum() / max(seeds - 1, 1) / (items - 1) / seeds
    return float(max(by_item.var(ddof=1) - shared, 0) / items)
