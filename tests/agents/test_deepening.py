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


@pytest.mark.slow
def test_futility_saves_most_nodes_and_seldom_loses_much():
    game = make("othello")
    states = take(mixed_positions(game, 48), slice(8, 36))
    player = agent("alphabeta:model=othello8-patterns,depth=6,futility=1000")
    (values, nodes), (rough, fewer) = (
        jax.device_get(player.replace(futility=margin).search(game, KEY, states))
        for margin in (1000.0, 0.16)
    )
    plain, _ = agent("alphabeta:model=othello8-patterns,depth=6,deepening=true").search(
        game, KEY, states
    )
    np.testing.assert_allclose(values.max(axis=1), plain.max(axis=1), atol=1e-5)
    assert fewer.sum() < 0.6 * nodes.sum()
    assert (rough.argmax(axis=1) == values.argmax(axis=1)).mean() > 0.8
    assert np.abs(rough.max(axis=1) - values.max(axis=1)).mean() < 0.5 / 16  # half a disc


@pytest.mark.slow
def test_max_nodes_keeps_the_last_round_that_it_finished():
    game = make("othello:size=6")
    state = repeat(game.replay("b3 b2 c2"), 1)
    shallow, needed = agent("alphabeta:depth=4,deepening=true", model=Hashed()).search(
        game, KEY, state
    )
    most = int(needed[0]) + 3
    values, nodes = agent("alphabeta", depth=20, max_nodes=most, model=Hashed()).search(
        game, KEY, state
    )
    assert most <= nodes[0] <= most + game.legal(take(state, 0)).sum()
    np.testing.assert_array_equal(values, shallow)


@pytest.mark.slow
def test_a_solver_that_gives_up_claims_only_what_it_has_proven():
    game = make("othello", size=4)
    states = mixed_positions(game, 60)
    states = take(states, np.flatnonzero(~states.over))
    player = agent("alphabeta", depth=2, solve_empties=12, max_nodes=12, model=Hashed())
    decision, _ = jax.device_get(player.act(game, KEY, states))
    after = jax.vmap(game.step)(states, decision.action)
    results = -np.array([each.value for each in solve(game, after, progress=False)])
    is_claimed = np.isin(decision.value, (-1, 0, 1))
    assert 5 < is_claimed.sum() < len(results) - 5 and not after.forfeited.any()
    np.testing.assert_array_equal(decision.value[is_claimed], results[is_claimed])
    best = np.array([each.value for each in solve(game, states, progress=False)])
    assert (best[decision.value == -1] == -1).all()


@pytest.mark.parametrize("setting", ["deepening=true", "futility=0.1", "max_nodes=100"])
def test_minimax_refuses_what_would_prune(setting):
    with pytest.raises(UsageError, match="minimax prunes nothing"):
        agent(f"minimax:{setting}")
