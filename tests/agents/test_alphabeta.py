import copy

import jax
import numpy as np
import pytest

from jaxgames import agent, make, match
from jaxgames.base.frozen import repeat, stack, take
from jaxgames.evaluators import Hashed
from tests.reference import rules_of
from tests.support import KEY, mixed_positions

ttt, othello = make("tictactoe"), make("othello")


@pytest.mark.parametrize(
    ("spec", "count", "evaluator"),
    [("othello:size=6", 600, Hashed()), ("nogo:size=4", 60, None), ("go:size=3", 60, None)],
)
@pytest.mark.slow
def test_alphabeta_finds_minimaxs_value_and_best_moves_from_fewer_nodes(spec, count, evaluator):
    game = make(spec)
    states = mixed_positions(game, count)
    (exact, all_nodes), (pruned, nodes) = (
        jax.device_get(agent(kind, depth=4, model=evaluator).search(game, KEY, states))
        for kind in ("minimax", "alphabeta")
    )
    best = exact.max(axis=1, keepdims=True)
    np.testing.assert_array_equal(pruned.max(axis=1, keepdims=True), best)
    np.testing.assert_array_equal(pruned == best, exact == best)
    assert (nodes <= all_nodes).all() and nodes.sum() < 0.7 * all_nodes.sum()


def test_minimax_visits_the_published_perft_counts():
    _, nodes = agent("minimax:depth=6").search(othello, KEY, repeat(othello.init(), 1))
    assert nodes[0] == 4 + 12 + 56 + 244 + 1396 + 8200


@pytest.mark.slow
def test_superko_holds_inside_the_search():
    def count(reference, depth):
        total = 0
        for action in reference.legal() if depth else []:
            child = copy.deepcopy(reference)
            child.play(action)
            total += 1 + count(child, depth - 1)
        return total

    game = make("go", size="1x3", max_moves=20)
    _, nodes = agent("minimax:depth=10").search(game, KEY, repeat(game.init(), 1))
    assert nodes[0] == count(rules_of(game), 10)


@pytest.mark.slow
def test_ties_are_broken_at_random():
    decision, _ = agent("alphabeta:depth=9").act(ttt, KEY, repeat(ttt.replay([4]), 200))
    assert (decision.value == 0).all()
    assert (np.bincount(decision.action, minlength=9)[[0, 2, 6, 8]] > 30).all()
    np.testing.assert_array_equal(decision.policy[0], np.array([1, 0, 1, 0, 0, 0, 1, 0, 1]) / 4)


def test_a_network_can_value_the_leaves(tiny_run):
    states = stack([ttt.replay([4, 0])])
    values, _ = agent("alphabeta:depth=1", model=tiny_run).search(ttt, KEY, states)
    _, value = tiny_run.model(ttt, KEY, ttt.step(take(states, 0), 8))
    assert values[0, 8] == pytest.approx(-float(value), abs=1e-6)


@pytest.mark.parametrize(
    "spec", ["gomoku:size=7", "othello:size=6", "nogo:size=5", "go:size=5,ko=simple"]
)
@pytest.mark.slow
def test_one_ply_over_each_heuristic_beats_random_play(spec):
    assert match(make(spec), agent("alphabeta:depth=1"), agent("random"), 100).score_low > 0.6
