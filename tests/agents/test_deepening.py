import jax
import numpy as np
import pytest

from jaxgames import UsageError, agent, make, solve
from jaxgames.base.frozen import repeat, take
from jaxgames.evaluators import Hashed
from tests.support import KEY, mixed_positions


@pytest.mark.parametrize(
    ("spec", "depth", "evaluator"),
    [
        ("othello:size=6", 5, Hashed()),
        ("nogo:size=5", 4, None),  # more moves than are judged at once, and many ties
        ("go:size=2,max_moves=14", 7, Hashed()),  # superko
        ("tictactoe", 1, Hashed()),
    ],
)
@pytest.mark.slow
def test_deepening_finds_the_value_and_the_best_moves_of_plain_alphabeta(spec, depth, evaluator):
    game = make(spec)
    states = mixed_positions(game, 24)
    plain, deep = (
        np.asarray(
            agent("alphabeta", depth=depth, model=evaluator, deepening=on).search(
                game, KEY, states
            )[0]
        )
        for on in (False, True)
    )
    best = plain.max(axis=1, keepdims=True)
    np.testing.assert_allclose(deep.max(axis=1, keepdims=True), best, atol=1e-6)
    np.testing.assert_array_equal(deep == deep.max(axis=1, keepdims=True), plain == best)


@pytest.mark.slow
def test_the_table_visits_no_position_of_tictactoe_twice_in_a_round():
    game = make("tictactoe")
    values, nodes = agent("alphabeta:depth=9,deepening=true").search(
        game, KEY, repeat(game.init(), 1)
    )
    assert (values == 0).all() and nodes[
        0
    ] < 5478  # all its positions; plain search visits 4 times that


@pytest.mark.slow
def test_near_the_end_the_move_keeps_the_exact_result_whatever_the_evaluator_says():
    game = make("othello", size=4)
    states = mixed_positions(game, 60)
    player = agent("alphabeta", depth=2, solve_empties=9, model=Hashed())
    decision, _ = jax.device_get(player.act(game, KEY, states))
    empties, values = np.asarray(states.empty.count()), []
    for place in np.flatnonzero((empties <= 9) & ~states.over):
        state = take(states, place)
        values.append(solve(game, state, progress=False).value)
        after = solve(game, game.step(state, decision.action[place]), progress=False)
        assert decision.value[place] == values[-1] == -after.value
    assert set(values) == {-1, 0, 1}
    assert not np.isin(decision.value[empties > 9], (-1, 0, 1)).any()


def test_minimax_refuses_what_would_prune():
    with pytest.raises(UsageError, match="minimax prunes nothing"):
        agent("minimax:deepening=true")
