"""The intervals, on simulated sweeps whose truth is known. docs/sweeps.md has the figures."""

import numpy as np
import pytest
from scipy import special

import jaxgames
from jaxgames import UsageError
from jaxgames.arena.ratings import ELO, Fit
from jaxgames.studies.comparison import Rated, common_luck, elo_difference, mean_interval, verdicts

PAIRS, OPENINGS_SPREAD, LEAD = 50, 150, 80
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)


def true_elo(strength, spread):
    """The mean over seeds of the Elo that all openings together would give."""
    leads = strength + spread * NODES[:, None] + OPENINGS_SPREAD * NODES
    scores = special.expit(leads / ELO) @ WEIGHTS / WEIGHTS.sum()
    return ELO * special.logit(scores) @ WEIGHTS / WEIGHTS.sum()


def coverage(seeds, spread, sweeps):
    """Of the first arm's Elo, of its lead, and of a lead whose interval ignores the seeds."""
    random, covered = np.random.default_rng(seeds), []
    truth = true_elo(LEAD, spread), true_elo(0, spread)
    for _ in range(sweeps):
        # Half of a seed's variance is common to both arms, and an opening is the same for all.
        luck = random.normal(0, spread / 2**0.5, (3, seeds, 1))
        leads = np.array([LEAD, 0])[:, None, None] + luck[0] + luck[1:]
        leads = leads + random.normal(0, OPENINGS_SPREAD, PAIRS)
        scores = (random.binomial(2, special.expit(leads / ELO)) / 2).reshape(2 * seeds, PAIRS)
        fit = Fit(2 * seeds + 1, {(n, 2 * seeds): row for n, row in enumerate(scores)}, 2 * seeds)
        cells = [Rated(fit.elos[n], np.zeros(1), row[None]) for n, row in enumerate(scores)]
        elo, margin = fit.pooled(range(seeds))
        estimates = [(elo, np.hypot(margin, common_luck(cells[:seeds])))]
        estimates += [elo_difference(cells[:seeds], cells[seeds:], way) for way in (True, False)]
        truths = truth[0], *2 * [truth[0] - truth[1]]
        covered.append(
            [abs(e - t) <= margin for (e, margin), t in zip(estimates, truths, strict=True)]
        )
    return np.mean(covered, axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [1, 3, 10])
@pytest.mark.parametrize("spread", [0, 60])
def test_95_percent_intervals_cover_the_truth(seeds, spread):
    elo, lead, without_seeds = coverage(seeds, spread, 1000)
    print(f"\n{seeds} seeds, {spread} Elo apart: {elo:.1%}, {lead:.1%}, {without_seeds:.1%}")
    if seeds == 1 and spread:  # which the table's caption warns of
        assert max(elo, lead) < 0.9
    else:
        assert min(elo, lead) > 0.93 and lead < 0.995
    assert (without_seeds < 0.9) == bool(spread)  # so this check can fail


def test_what_seeds_and_items_have_in_common_is_counted_once():
    by_seed = np.repeat([[1.0], [2.0], [3.0]], 50, axis=1)
    assert mean_interval(by_seed) == pytest.approx((2, 4.303 / 3**0.5), abs=1e-3)
    assert mean_interval(by_seed.T) == pytest.approx((2, 4.303 / 3**0.5), abs=1e-3)


def test_an_opponent_that_decides_nothing_is_named():
    scores = np.array([[0.99, 0.01, 0.5], [0.97, 0.02, 0.99], [0.6, 0.0, 0.7]])
    weak, strong = verdicts(["random", "solver", "fair"], scores)
    assert weak.startswith("random is too weak to tell apart the 2 rows")
    assert strong.startswith("solver is too strong to tell apart the 3 rows")


def test_each_row_has_its_lead_over_the_baseline(swept, tmp_path):
    def rows(baseline):
        return jaxgames.report(swept, out=tmp_path, snapshots=0, baseline=baseline).rows

    base, other = rows("optimizer.learning_rate=3e-3")
    assert base["elo_lead"] is None and other["elo_lead_low"] < other["elo_lead_high"]
    assert other["elo_lead"] == pytest.approx(other["elo"] - base["elo"], abs=0.11)
    assert "A lead is over optimizer.learning_rate=0.003" in (tmp_path / "index.html").read_text()
    with pytest.raises(UsageError, match=r"one setting of the grid, such as .* and 2 have"):
        rows({"iterations": 2})
