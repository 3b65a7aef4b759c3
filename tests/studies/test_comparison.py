"""The intervals, on simulated sweeps whose truth is known. docs/sweeps.md has the figures."""

import csv
import shutil

import numpy as np
import pytest
from scipy import special

import jaxgames
from jaxgames import UsageError
from jaxgames.arena.ratings import ELO, Sample
from jaxgames.evaluators import Hashed
from jaxgames.studies import comparison
from jaxgames.studies.comparison import Ratings, seeds_margin, verdicts
from tests.support import TINY

PAIRS, OPENINGS_SPREAD, LEAD = 50, 150, 80
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
# The standard deviation in Elo between the seeds of each row. The last is the one measured.
SPREADS = {
    "none": [0, 0, 0, 0],
    "alike": [60, 60, 60, 60],
    "unlike": [30, 30, 30, 90],
    "two unlike": [30, 90],
}


def true_elo(strength, spread):
    """The mean over seeds of the Elo that all openings together would give."""
    leads = strength + spread * NODES[:, None] + OPENINGS_SPREAD * NODES
    scores = special.expit(leads / ELO) @ WEIGHTS / WEIGHTS.sum()
    return ELO * special.logit(scores) @ WEIGHTS / WEIGHTS.sum()


def simulated(random, seeds, spreads):
    """The last row leads the others. An opening is the same for all cells."""
    means = LEAD * (np.arange(len(spreads)) == len(spreads) - 1)
    leads = means[:, None, None] + random.normal(0, spreads, (1, seeds, len(spreads))).T
    scores = random.binomial(
        2, special.expit((leads + random.normal(0, OPENINGS_SPREAD, PAIRS)) / ELO)
    )
    return Ratings([[[Sample(cell / 2, PAIRS)] for cell in row] for row in scores], True)


def coverage(seeds, spreads, sweeps):
    """How often the last row's Elo and its lead over the first hold the truth, and their widths."""
    random, last, estimates = np.random.default_rng(seeds), len(spreads) - 1, []
    for _ in range(sweeps):
        fit = simulated(random, seeds, spreads)
        estimates.append([fit.elo(last), fit.lead(last, 0, [(n, n) for n in range(seeds)])])
    figures, margins = np.moveaxis(estimates, -1, 0)
    truth = true_elo(LEAD, spreads[-1]) - np.array([0, true_elo(0, spreads[0])])
    return np.mean(abs(figures - truth) <= margins, axis=0), np.median(margins, axis=0)


@pytest.mark.slow
@pytest.mark.parametrize("seeds", [2, 3, 10])
@pytest.mark.parametrize("spread", SPREADS)
def test_95_percent_intervals_cover_the_truth(seeds, spread):
    (elo, lead), widths = coverage(seeds, SPREADS[spread], 2000)
    print(f"\n{seeds} seeds, {spread}: {elo:.1%} and {lead:.1%}, within {widths.round()}")
    assert min(elo, lead) >= 0.93 and max(widths) < 300


def test_intervals_that_leave_out_the_seeds_fail_that_check(monkeypatch):
    monkeypatch.setattr(comparison, "seeds_margin", lambda *seeds: 0)
    assert max(coverage(3, SPREADS["alike"], 100)[0]) < 0.9


def test_seeds_that_agree_by_luck_leave_the_noise_of_the_games():
    random, scores = np.random.default_rng(0), np.repeat([0, 0.5, 1], [12, 26, 12])
    rows = [[[Sample(random.permutation(scores), 50)] for _ in range(2)] for _ in range(2)]
    # Either row's 200 games leave 48 Elo either way.
    assert Ratings(rows, True).elo(0) == pytest.approx((0, 48), abs=5)
    assert Ratings(rows, True).lead(1, 0, [(0, 0), (1, 1)])[1] > 65


def test_rows_pool_their_seeds_variance_and_one_seed_has_none():
    row, calm = [-50, 50], [0, 0]
    # Student's t is 12.706 for one degree of freedom, 4.303 for two and 2.306 for eight.
    assert seeds_margin([row], [row]) == pytest.approx(12.706 * 50, rel=1e-3)
    assert seeds_margin([row], [row] * 8) == pytest.approx(4.303 * 50, rel=1e-3)
    assert seeds_margin([calm], [calm, *[row] * 7]) == pytest.approx(2.306 * 50 * 0.935, rel=1e-3)
    assert seeds_margin([row, [0]], [row, [0]]) is None


def test_one_seed_gives_no_verdict(swept, tmp_path):
    grid = {"optimizer.learning_rate": [0.003, 0.03], "iterations": 2, "seed": 0}
    folder = shutil.copytree(swept.folder, tmp_path / "copy")
    result = jaxgames.sweep(TINY, grid, out=folder, baseline="optimizer.learning_rate=0.003")
    row = result.rows[1]
    assert None not in (row["elo"], row["elo_lead"]) and "no verdict" in str(result)
    assert row["elo_low"] is row["elo_lead_low"] is row["elo_lead_high"] is None
    assert "95%" not in str(result).splitlines()[0]
    assert jaxgames.report(folder, games=4, snapshots=2).rows[1]["elo_low"] is None


def test_a_picture_has_each_seed(swept, tmp_path):
    rows = jaxgames.report(swept, out=tmp_path, snapshots=0).rows
    with (tmp_path / "ratings.csv").open() as file:
        for row, drawn in zip(rows, csv.DictReader(file), strict=True):
            seeds = float(drawn["elo_1"]), float(drawn["elo_2"])
            assert np.mean(seeds) == pytest.approx(row["elo"], abs=0.11)


def test_a_game_that_the_seeds_of_a_match_sweep_repeat_counts_once(tmp_path):
    config = {"game": "tictactoe", "games": 18, "opening_plies": 1}
    config["agent"] = jaxgames.agent("policy", model=Hashed(seed=1))
    config["opponents"] = [jaxgames.agent("policy", model=Hashed(seed=2))]
    one, four = (
        jaxgames.sweep(config, {"seed": range(count)}, out=tmp_path).rows[0] for count in (1, 4)
    )
    assert four["elo_high"] - four["elo"] > 0.95 * (one["elo_high"] - one["elo"])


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
