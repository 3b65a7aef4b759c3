"""A repeated game is no new evidence, and default openings seldom give one."""

import jax
import numpy as np
import pytest

from jaxgames import agent, make, match, random_openings, tournament
from jaxgames.arena.saving import load_match
from jaxgames.evaluators import Hashed
from tests.support import KEY

ttt = make("tictactoe")
PLAYERS = {str(seed): agent("policy", model=Hashed(seed=seed)) for seed in (1, 4)}


def play(games, **terms):
    return match(ttt, *PLAYERS.values(), games, opening_plies=1, progress=False, **terms)


@pytest.mark.slow
def test_repeats_narrow_no_interval(tmp_path):
    once, often = play(18), play(360, out=tmp_path)
    assert often.counted_games == once.counted_games <= 18
    assert (often.score_low, often.score_high) == pytest.approx((once.score_low, once.score_high))
    assert load_match(tmp_path).summary() == often.summary() and "count" in str(often)
    few, many = (tournament(ttt, PLAYERS, games, opening_plies=1).standings for games in (18, 360))
    assert [row.elo_high for row in many] == pytest.approx([row.elo_high for row in few], abs=0.1)


@pytest.mark.slow
def test_repeats_decide_no_sequential_test():
    result = play(1152, sprt=(0, 20))
    assert abs(result.elo) > 30  # which so many different games would prove
    assert result.sprt.accepted is None and abs(result.sprt.llr) < 1


def test_a_mirror_image_is_a_repeat():
    result = match(ttt, agent("random"), agent("random"), 400, opening_plies=0, progress=False)
    board = np.arange(9).reshape(3, 3)
    images = [np.rot90(each, n).ravel() for each in (board, board.T) for n in range(4)]
    sides = result.played[:200], result.played[200:]
    unlike = [{min(tuple(x[list(game.moves)]) for x in images) for game in side} for side in sides]
    assert result.counted_games == sum(map(len, unlike)) < result.distinct_games


@pytest.mark.slow
def test_an_interval_allows_for_the_looks_of_a_sequential_test():
    stopped = match(ttt, agent("random"), agent("random"), 256, sprt=(0, 1), progress=False)
    fixed = match(ttt, agent("random"), agent("random"), 256, progress=False)
    assert stopped.sprt.looks == 4
    assert stopped.score_high - stopped.score_low > 1.3 * (fixed.score_high - fixed.score_low)


def test_default_openings_differ_by_more_than_a_symmetry():
    states = random_openings(make("othello"), KEY, 50)
    boards = jax.vmap(lambda state: state.mover.to_grid() + 2 * state.opponent.to_grid())(states)
    unlike = {
        min(np.rot90(each, n).tobytes() for each in (board, board.T) for n in range(4))
        for board in np.asarray(boards)
    }
    assert len(unlike) >= 47 and 6 <= states.ply[0] <= 8
