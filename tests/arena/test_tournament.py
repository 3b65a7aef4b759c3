import itertools
import json
import re
import shutil

import numpy as np
import pytest

from jaxgames import UsageError, agent, make, records, tournament
from jaxgames.arena.ratings import Fit, Sample, elo
from jaxgames.evaluators import Mix, Uniform
from tests.support import ROOT

ttt = make("tictactoe")
PLAYERS = {name: agent(name) for name in ("random", "alphabeta:depth=1", "alphabeta:depth=2")}


def fit_ratings(players, scores, anchor):
    fit = Fit(players, {pair: Sample(each, len(each)) for pair, each in scores.items()}, anchor)
    return fit.elos, np.array([fit.margin([number]) for number in range(players)])


@pytest.mark.parametrize(
    ("elos", "pairs", "opening_bias", "draws"),
    [
        ([0, 50, 120, 200], 50, 0, 0),
        ([0, 200, 400, 600], 20, 0, 0),
        ([0, 30, 100], 50, 1, 0.5),
        ([0, 100], 25, 0.5, 0),
    ],
)
@pytest.mark.slow
def test_intervals_cover_the_true_strengths_95_times_in_100(elos, pairs, opening_bias, draws):
    rng, elos, covered = np.random.default_rng(0), np.array(elos), []
    for _ in range(600):
        scores = {}
        for i, j in itertools.combinations(range(len(elos)), 2):
            expected = 1 / (1 + 10 ** ((elos[j] - elos[i]) / 400))
            # An opening helps one game of its pair as much as it hurts the other.
            swing = opening_bias * min(expected, 1 - expected) * rng.uniform(-1, 1, pairs)
            means = expected + np.outer([1, -1], swing)
            drawn, luck = 2 * draws * np.minimum(means, 1 - means), rng.random(means.shape)
            scores[i, j] = np.where(luck < drawn, 0.5, luck < means + drawn / 2).mean(axis=0)
        fitted, margins = fit_ratings(len(elos), scores, anchor=0)
        covered.append(np.abs(fitted - elos)[1:] <= margins[1:])
    assert 0.93 < np.mean(covered) < 0.975


def test_two_players_get_their_matchs_elo_from_either_anchor():
    scores = {(0, 1): np.array([1, 0.5, 1, 0.5] * 100)}
    assert fit_ratings(2, scores, anchor=1)[0] == pytest.approx([elo(0.75), 0], abs=0.1)
    assert fit_ratings(2, scores, anchor=0)[0] == pytest.approx([0, -elo(0.75)], abs=0.1)


def test_a_clean_sweep_stays_finite():
    elos, margins = fit_ratings(3, dict.fromkeys([(0, 1), (1, 2), (0, 2)], np.ones(50)), anchor=2)
    assert np.isfinite([elos, margins]).all() and elos[0] > elos[1] > margins[1] > 0


@pytest.mark.slow
def test_a_tournament_resumes_with_the_matches_that_are_missing(tmp_path):
    whole = tournament(ttt, PLAYERS, 100, anchor="alphabeta:depth=1", out=tmp_path)
    assert [row.name for row in whole.standings] == list(PLAYERS)[::-1]
    assert whole.standings[1].elo == 0 and whole.standings[0].seconds_per_move > 0
    assert (
        whole.cross_table["random"]["alphabeta:depth=1"]
        + whole.cross_table["alphabeta:depth=1"]["random"]
        == 1
    )
    assert json.loads((tmp_path / "results.json").read_text()) == whole.summary()

    # As a kill leaves it: one match half saved, and one not begun.
    (tmp_path / "matches" / "01-03" / "match.json").unlink()
    shutil.rmtree(tmp_path / "matches" / "02-03")
    resumed = tournament(ttt, PLAYERS, 100, anchor="alphabeta:depth=1", out=tmp_path)
    assert [m.played for m in resumed.matches.values()] == [
        m.played for m in whole.matches.values()
    ]
    assert [
        a.seconds == b.seconds
        for a, b in zip(whole.matches.values(), resumed.matches.values(), strict=True)
    ] == [True, False, False]

    with pytest.raises(UsageError, match=r"another games \(was 100\)"):
        tournament(ttt, PLAYERS, 50, out=tmp_path)
    with pytest.raises(UsageError, match="the player 'random' changed"):
        tournament(ttt, PLAYERS | {"random": agent("mc")}, 100, out=tmp_path)


@pytest.mark.slow
def test_a_tournament_of_version_1_opens_and_takes_a_new_player(tmp_path):
    shutil.unpack_archive(ROOT / "tests" / "samples" / "tournament-v1.zip", tmp_path)
    (stored,) = json.loads((tmp_path / "results.json").read_text())["matches"]
    opened = tournament(ttt, PLAYERS, 2, out=tmp_path).summary()["matches"][0]
    assert opened == stored | {"counted_games": 2}
    assert [record.error for record in records(tmp_path)] == [None] * 6


def test_a_mix_is_known_by_the_hash_that_it_had_with_a_temperature(tmp_path):
    mix = Mix(priors=Uniform(), value=Uniform(), rollout=Uniform())
    players = {"mix": agent("policy", model=mix), "random": agent("random")}
    first = tournament(ttt, players, 2, out=tmp_path)
    for path in tmp_path.glob("**/*.json"):
        path.write_text(re.sub(r"Mix \w+", "Mix b09540ff36f486fa", path.read_text()))
    assert tournament(ttt, players, 2, out=tmp_path).standings == first.standings
    with pytest.raises(UsageError, match="the player 'mix' changed"):
        other = agent("policy", model=mix.replace(rollout_share=0.25))
        tournament(ttt, players | {"mix": other}, 2, out=tmp_path)


@pytest.mark.slow
def test_a_mistyped_engine_can_be_put_right_without_losing_a_match(tmp_path):
    two = dict(list(PLAYERS.items())[:2])
    with pytest.raises(UsageError, match="cannot start"):
        tournament(ttt, two | {"typo": agent("gtp:no-such-engine")}, 100, out=tmp_path)
    first = (tmp_path / "matches" / "01-02" / "match.json").read_bytes()
    assert len(tournament(ttt, PLAYERS, 100, out=tmp_path).matches) == 3
    assert (tmp_path / "matches" / "01-02" / "match.json").read_bytes() == first


def test_bad_terms_are_refused():
    with pytest.raises(UsageError, match="two or more"):
        tournament(ttt, {"alone": agent("random")})
    with pytest.raises(UsageError, match="did you mean 'random'"):
        tournament(ttt, PLAYERS, anchor="randm")
