import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, make, testing
from jaxgames.base.frozen import repeat
from jaxgames.evaluators import Patterns
from jaxgames.learners import PatternTD
from jaxgames.runs.config import read_config
from jaxgames.solver.every_line import worst_outcome
from tests.support import KEY, LOADER, assert_same, grids, mixed_positions

ttt, othello = make("tictactoe"), make("othello", size=6)


def totals(patterns, game, states):
    return jax.jit(jax.vmap(lambda state: patterns.total(game, state)))(states)


def test_the_value_is_the_sum_of_the_entries_that_the_stones_name():
    # The centre's one image has 3 entries, and the four corners share the next 3.
    patterns = Patterns.empty(ttt, "b2, a1", stages=2)
    assert patterns.weights.shape == (2, 3 + 3 + 10 + 10)
    weights = np.arange(52, dtype=np.float32).reshape(2, 26) ** 2 / 1e5
    patterns = patterns.replace(weights=weights)
    early, late = ttt.setup(*grids("X.. .O. ..."), 0), ttt.setup(*grids("XOX .O. ..X"), 1)
    expected = (
        weights[0, [2, 4, 3, 3, 3, 6 + 7, 16 + 7]],
        weights[1, [1, 5, 5, 5, 3, 6 + 4, 16 + 4]],
    )
    for state, entries in zip((early, late), expected, strict=True):
        assert patterns(ttt, KEY, state)[1] == pytest.approx(np.tanh(entries.sum()), rel=2e-4)


@pytest.mark.parametrize("spec", ["othello", "gomoku:size=4x11,connect=4", "nogo:size=1x5"])
def test_the_usual_tuples_notice_a_stone_on_any_point(spec):
    game = make(spec)
    patterns, points = Patterns.empty(game), np.eye(game.num_points, dtype=bool)
    boards = points.reshape(-1, *game.shape)
    read = jax.jit(jax.vmap(lambda board: patterns.entries(game, game.setup(board, board & False))))
    places = np.asarray(read(boards)[1])[:, :-2]
    assert len(np.unique(places, axis=0)) == game.num_points
    assert places.min() >= 0 and places.max() < patterns.weights.shape[1]


@pytest.mark.slow
def test_a_cpu_searches_them_in_one_kernel():
    player = jaxgames.agent("alphabeta:depth=4,futility=0.1", model=Patterns.empty(othello))
    program = type(player).search.lower(player, othello, KEY, repeat(othello.init(), 1))
    assert "xla_cpu_small_call" in program.as_text()


@pytest.mark.parametrize(
    ("tuples", "cause"),
    [("a1 a1", "different points"), ("a1 pass", "different"), ("a1 z9", "z9"), (" , ", "usual")],
)
def test_bad_tuples_are_refused_by_name(tuples, cause):
    with pytest.raises(UsageError, match=f"tuples.*{cause}"):
        PatternTD(tuples=tuples).adapt(othello)


@pytest.mark.slow
def test_learnt_tables_are_symmetric_and_a_run_goes_on_from_them(tmp_path):
    config = {"learner": "td-patterns", "game": "othello:size=6", "games": 32, "stages": 2}
    config |= {"iterations": 4, "evaluation": {"every": 0, "final_games": 0}}
    run = jaxgames.train(config, out=tmp_path, progress=False)
    model, states = jaxgames.load(run), mixed_positions(othello, 16)
    assert_same(model, run.model)
    testing.check_evaluator(model, othello)
    black, white = (np.asarray(stones.to_grid()) for stones in states.by_colour())
    found = totals(model, othello, states)
    assert np.std(found) > 0.01
    for turn in (lambda x: x[:, ::-1]), (lambda x: x.swapaxes(1, 2)):
        turned = jax.vmap(othello.setup)(turn(black), turn(white), states.turn)
        np.testing.assert_allclose(totals(model, othello, turned), found, atol=1e-3)

    learner = read_config(config, {"initial_model": run}).learner.prepare(othello, KEY, LOADER)
    assert_same(learner.model(learner.init(othello, KEY)).weights, model.weights)
    with pytest.raises(UsageError, match="set stages=2"):
        learner.replace(stages=3).prepare(othello, KEY, LOADER)
    with pytest.raises(UsageError, match="cannot play"):
        model.adapt(ttt)


@pytest.mark.optimised
@pytest.mark.slow
def test_at_one_ply_they_learn_to_lose_to_no_line_of_tictactoe():
    learner = PatternTD(stages=1, moves=16, exploration=0.3, horizon=150)
    testing.check_learner(learner, ttt)
    state = first = learner.init(ttt, KEY)
    for key in jax.random.split(KEY, 150):
        state, _ = learner.step(ttt, key, state)
    for each, expected in (first, -1), (state, 0):
        player = jaxgames.agent("greedy", model=learner.model(each))
        assert [worst_outcome(ttt, player, seat, ties=True) for seat in (0, 1)] == [expected] * 2
