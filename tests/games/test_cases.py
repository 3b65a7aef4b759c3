"""Rules that other programs got wrong."""

import jax
import numpy as np
import pytest

from jaxgames import make
from jaxgames.base.memory import bytes_of
from tests.reference import rules_of
from tests.support import KEY, grids, random_games

both_kos = pytest.mark.parametrize("ko", ["simple", "positional"])
WALLS = [4, 5, 13, 14, 22, 23, 31, 32, 40, 41, 49, 50, 58, 59, 67, 68, 76, 77, 81, 81]


@both_kos
@pytest.mark.slow
def test_a_ko_cannot_be_retaken_at_once(ko):
    game = make("go", ko=ko)
    state = game.replay([1, 2, 9, 12, 19, 20, 11, 10])
    assert not game.legal(state)[11]
    assert game.legal(game.replay([70, 60], state))[11]


@both_kos
@pytest.mark.slow
@pytest.mark.both_widths
def test_taking_back_after_a_capture_of_two_is_no_ko(ko):
    game = make("go", ko=ko)
    state = game.replay([0, 9, 1, 10, 3, 80, 11, 2, 1])
    assert state.empty.to_grid().ravel()[2]


@both_kos
def test_only_superko_forbids_a_longer_cycle(ko):
    game = make("go", ko=ko)
    assert game.legal(game.replay([1, 9, 3, 10, 11, 80, 0, 2]))[1] == (ko == "simple")


def test_superko_remembers_a_position_that_was_set_up():
    for ko in "simple", "positional":
        game = make("go", ko=ko)
        stones = [
            side.to_grid() for side in game.replay([0, 9, 1, 10, 3, 80, 11, 2, 1]).by_colour()
        ]
        state = game.replay([81, 0, 2], game.setup(*stones, 1))
        assert game.legal(state)[1] == (ko == "simple")


@pytest.mark.parametrize(
    ("moves", "komi", "outcome"),
    [
        (WALLS, 7.5, 1),
        (WALLS, 9, 0),
        (WALLS, 9.5, -1),
        ([40, 81, 81], 7.5, 1),
        ([40, 0, 81, 81], 7.5, -1),
    ],
)
def test_area_scoring(moves, komi, outcome):
    game = make("go", komi=komi)
    final = game.replay(moves)
    assert game.done(final) and game.outcome(final) == outcome


def test_the_move_limit_scores_the_board():
    game = make("go", size=3, komi=0.5, max_moves=3)
    assert game.outcome(game.replay([4, 0, 8])) == 1
    assert make("go").max_plies == 243


def test_host_code_can_set_the_turn_and_reopen_a_game():
    game = make("go", size=3)
    twice = game.replay([0], game.give_turn(game.replay([4]), 0))
    assert [side.count() for side in twice.by_colour()] == [2, 0]
    reopened = game.give_turn(game.replay([4, 9, 9]), 1)
    assert not game.done(reopened) and not game.done(game.step(reopened, 9))


def test_giving_the_turn_to_the_mover_keeps_the_ko():
    game = make("go", ko="simple")
    assert not game.legal(game.give_turn(game.replay([1, 2, 9, 12, 19, 20, 11, 10]), 0))[11]


def test_playouts_may_try_every_move_but_an_own_eye():
    game = make("go", size=5, ko="simple")
    references, eyes = [rules_of(game) for _ in range(20)], 0
    for states, actions, legal, _ in random_games(game, 20, pass_logit=-5):
        sensible = np.asarray(jax.vmap(game.candidates)(states))
        for place in np.flatnonzero(~states.over):
            reference = references[place]
            is_eye = np.array([reference.is_own_eye(point) for point in reference.points])
            np.testing.assert_array_equal(sensible[place, :25], legal[place, :25] & ~is_eye)
            eyes += (is_eye & legal[place, :25]).sum()
            reference.play(actions[place])
    assert eyes > 100


def test_a_playout_leaves_a_living_group_alone():
    game = make("go", size=3)
    final = game.playout(KEY, game.setup(*grids(".XX XXX XX.")))
    assert (final.ply, final.empty.count(), game.outcome(final)) == (2, 2, 1)


def test_a_go_state_with_simple_ko_is_small():
    assert bytes_of(make("go", ko="simple").init()) <= 128


def test_an_othello_wipeout_ends_without_passes():
    game = make("othello")
    final = game.replay("e6 f4 e3 f6 g5 d6 e7 f5 c5")
    assert game.done(final) and game.outcome(final) == 1
    assert [side.count() for side in final.by_colour()] == [13, 0]
    assert len(final.mover.words) == 1


@pytest.mark.parametrize(("moves", "forbidden"), [([1, 40, 9], 0), ([1, 0], 9)])
def test_nogo_forbids_suicide_and_capture(moves, forbidden):
    game = make("nogo")
    assert set(np.flatnonzero(~game.legal(game.replay(moves)))) == {*moves, forbidden}


def test_random_tictactoe_playouts_end_as_theory_says():
    game = make("tictactoe")
    finals = jax.vmap(game.playout, (0, None))(jax.random.split(KEY, 100_000), game.init())
    shares = [np.mean(jax.vmap(game.outcome)(finals) == outcome) for outcome in (1, 0, -1)]
    np.testing.assert_allclose(shares, np.array([737, 160, 363]) / 1260, atol=0.005)
