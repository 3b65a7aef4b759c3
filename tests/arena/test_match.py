import json

import jax
import numpy as np
import pytest
from scipy import stats

from jaxgames import UsageError, agent, make, match
from jaxgames.arena.openings import draw_openings
from jaxgames.arena.ratings import elo, score_interval
from jaxgames.arena.referee import Played
from jaxgames.arena.result import MatchResult
from jaxgames.arena.saving import load_match
from jaxgames.arena.seats import seated
from jaxgames.evaluators import Hashed
from tests.reference import rules_of
from tests.support import KEY

nogo, ttt = make("nogo", size=4), make("tictactoe")


def test_a_deterministic_agent_scores_a_half_against_itself_in_varied_games():
    player = agent("policy", model=Hashed())
    result = match(nogo, player, player, 100)
    assert (result.score, result.elo, result.distinct_games) == (0.5, 0, 50)
    assert result.as_first.wins == result.as_second.losses
    assert match(nogo, player, player, 100, opening_plies=0).distinct_games == 1


def test_every_game_replays_to_its_score_under_the_plain_rules():
    game = make("othello", size=4)
    result = match(game, agent("mc:playouts=8"), agent("random"), 40, opening_plies=2)
    outcomes = []
    for number, (moves, outcome, *_) in enumerate(result.played):
        reference = rules_of(game)
        for move in moves:
            assert move in reference.legal()
            reference.play(move)
        assert not reference.legal()
        assert outcome == reference.outcome()
        assert moves[:2] == result.played[number % 20].moves[:2]
        outcomes.append(outcome if number < 20 else -outcome)
    assert [result.wins, result.draws, result.losses] == [outcomes.count(o) for o in (1, 0, -1)]
    assert result.score > 0.7


def test_the_seed_decides_the_games():
    games = [match(ttt, agent("random"), agent("random"), 100, seed=s).played for s in (1, 1, 2)]
    assert games[0] == games[1] != games[2]


@pytest.mark.parametrize(("count", "plies"), [(1, 2), (50, 2), (80, 3)])
def test_a_small_games_openings_differ_and_leave_most_of_the_board(count, plies):
    moves = np.asarray(draw_openings(ttt, KEY, count).moves)
    assert moves.shape == (count, plies) and len({tuple(row) for row in moves}) == count


def test_a_tiny_game_reuses_its_openings():
    openings = draw_openings(make("nogo", size="1x3"), KEY, 20)
    assert openings.moves.shape[0] == 20 and not jax.device_get(openings.states.over).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"games": 7}, "should be even"),
        ({"games": 0}, "games should be greater"),
        ({"games": 2 * 10**9}, "lower games"),
        ({"seed": -1}, "seed should be greater"),
        ({"opening_plies": 9}, "still going after 9 plies"),
    ],
)
def test_bad_terms_are_refused(settings, message):
    with pytest.raises(UsageError, match=message):
        match(ttt, agent("random"), agent("random"), **settings)


def test_a_match_is_saved_but_never_over_another(tmp_path):
    result = match(ttt, agent("random"), agent("random"), 100, out=tmp_path)
    record = json.loads((tmp_path / "match.json").read_text())
    assert (record["version"], record["result"]) == (2, result.summary())
    assert load_match(tmp_path) == result
    with pytest.raises(UsageError, match="not empty"):
        match(ttt, agent("random"), agent("random"), 100, out=tmp_path)


def test_elo_is_logistic():
    assert elo(10 / 11) == pytest.approx(400) and elo(0.25) == pytest.approx(-190.85, abs=0.01)


@pytest.mark.parametrize("score", [0.0, 1.0])
def test_a_clean_sweep_gives_a_bound(score):
    played = [Played((n,), 1 if (n < 100) == score else -1, "") for n in range(200)]
    result = MatchResult.from_games(played, (0, 0), (0, 0))
    near, far = (result.elo_low, result.elo_high)[:: 1 if score else -1]
    assert result.elo is far is None and abs(near) == pytest.approx(566.2, abs=0.1)
    assert json.dumps(result.summary(), allow_nan=False) and "566" in str(result)


def test_pairs_that_are_all_won_or_lost_give_wilsons_interval():
    expected = stats.binomtest(30, 40).proportion_ci(method="wilson")
    assert score_interval(np.arange(40) < 30) == pytest.approx(tuple(expected))


@pytest.mark.parametrize(
    "chances",
    [(0.1, 0.1, 0.4, 0.2, 0.2), (0.02, 0, 0.9, 0, 0.08), (0.4, 0, 0, 0, 0.6), (0, 0, 0.1, 0, 0.9)],
)
def test_intervals_cover_the_truth(chances):
    values = np.linspace(0, 1, 5)
    samples = np.random.default_rng(0).choice(values, (2000, 50), p=chances)
    covered = [low <= values @ chances <= high for low, high in map(score_interval, samples)]
    assert np.mean(covered) > 0.935


@pytest.mark.slow
def test_a_search_that_leaves_finished_games_behind_plays_the_same_games(monkeypatch):
    players = agent("puct:simulations=6,reuse=true", model=Hashed()), agent("random")
    whole = match(nogo, *players, 48)
    widths, act = set(), type(players[0]).act

    def watched(self, game, key, states, memory):
        widths.add(len(states.turn))
        return act(self, game, key, states, memory)

    monkeypatch.setattr(type(players[0]), "act", watched)
    monkeypatch.setattr("jaxgames.arena.seats._WORTH_COMPILING", 0)
    assert match(nogo, *players, 48).played == whole.played
    assert {24} < widths <= {24, 6, 2, 1}


@pytest.mark.parametrize(
    ("backend", "going", "width"),
    [
        ("cpu", 64, 64),
        ("cpu", 60, 64),
        ("cpu", 30, 16),
        ("cpu", 3, 4),
        ("gpu", 30, 64),
        ("gpu", 9, 16),
    ],
)
def test_a_costly_search_takes_the_batch_that_wastes_least(backend, going, width, monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    with seated(agent("uct:simulations=800"), make("tictactoe")) as costly:
        assert costly._width(going, 64) == width
    with seated(agent("uct:simulations=8"), make("tictactoe")) as cheap:
        assert cheap._width(going, 64) == 64
