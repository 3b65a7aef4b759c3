import jax
import numpy as np
import pytest

import jaxgames
from jaxgames import UsageError, make, solve, testing, training
from jaxgames.agents import Random
from jaxgames.base.frozen import take
from jaxgames.evaluators import Patterns
from jaxgames.learners import FittedPatterns
from jaxgames.runs.config import read_config
from tests.support import KEY, LOADER, mixed_positions

game = make("othello", size=4)
SMALL = {"stages": 3, "games": 32, "moves": 16, "depth": 2, "solve_empties": 4}
SMALL |= {"replay": 8192, "batch_size": 512, "learning_rate": 0.03, "ridge": 1.0}
SMALL |= {"opening_plies": 4, "exploration": 0.3, "horizon": 30}


def exact_scores(states):
    return np.array([each.score for each in solve(game, states, best_moves=False, progress=False)])


@pytest.mark.slow
def test_a_target_is_the_exact_score_near_the_end_and_a_return_before():
    _, moves = training.self_play(game, Random(), KEY, training.start(game, 4), 12)
    values = np.random.default_rng(0).uniform(-2, 2, (12, 4)).astype(np.float32)
    is_random = np.arange(48).reshape(12, 4) % 7 == 0
    moves = moves.replace(value=np.tanh(values), policy=moves.policy * ~is_random[..., None])
    learner = FittedPatterns(solve_empties=5, trace=0.6)
    targets, _ = learner._targets(game, Patterns.empty(game), moves)

    is_solved = np.asarray(moves.states.empty.count() <= 5)
    values[is_solved] = exact_scores(take(moves.states, np.nonzero(is_solved))) / 4
    assert is_solved.sum() > 10 and not (moves.done & ~is_solved).any()
    expected = values.copy()
    for ply in reversed(range(11)):
        later = -(0.4 * values[ply + 1] + 0.6 * expected[ply + 1])
        expected[ply] = np.where(is_solved[ply] | is_random[ply], values[ply], later)
    np.testing.assert_allclose(targets, expected, atol=1e-4)


@pytest.mark.slow
def test_the_tables_come_near_the_exact_scores_and_a_run_goes_on_from_them(tmp_path):
    config = SMALL | {"learner": "fitted-patterns", "game": "othello:size=4", "iterations": 30}
    config |= {"evaluation": {"every": 0, "final_games": 0}}
    testing.check_learner(read_config(config).learner, game)
    model = jaxgames.train(config, out=tmp_path, progress=False).model
    states = mixed_positions(game, 100)
    states = take(states, np.flatnonzero(~states.over))
    totals, truth = jax.vmap(lambda state: model.total(game, state)), exact_scores(states)
    assert np.mean((4 * totals(states) - truth) ** 2) < 0.3 * np.mean(truth**2)

    black, white = (np.asarray(stones.to_grid()) for stones in states.by_colour())
    turned = jax.vmap(game.setup)(black.swapaxes(1, 2), white.swapaxes(1, 2), states.turn)
    np.testing.assert_allclose(totals(turned), totals(states), atol=0.01)

    learner = read_config(config, {"initial_model": tmp_path}).learner.prepare(game, KEY, LOADER)
    np.testing.assert_array_equal(learner.model(learner.init(game, KEY)).weights, model.weights)


def test_a_limit_that_it_cannot_count_is_refused(tmp_path):
    with pytest.raises(UsageError, match="max_evaluations"):
        jaxgames.train("othello8-fitted", {"max_evaluations": 10}, out=tmp_path)


def test_a_replay_with_no_room_for_a_move_of_each_game_is_refused():
    with pytest.raises(UsageError, match="replay should be at least games"):
        read_config("othello8-fitted", {"replay": 100})
