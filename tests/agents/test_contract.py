"""What every agent does, whatever its evaluator says."""

import jax
import numpy as np
import pytest

from jaxgames import UsageError, agent, make
from jaxgames.base.frozen import repeat, stack
from jaxgames.evaluators import Hashed
from tests.support import KEY, Fixed, slow

game = make("tictactoe")
SEARCHES = [
    "gumbel:simulations=64",
    "puct:simulations=64",
    "mc:playouts=4",
    "greedy",
    "shortlist:length=9,playouts=4",
    "alphabeta:depth=2",
    "alphabeta:depth=2,deepening=true",
    "minimax:depth=3",
    "uct:simulations=64",
    "alphago:simulations=64",
]
WIN_AT_2, FORCED, FINISHED = [0, 3, 1, 4], [0, 1, 2, 4, 3, 5, 7, 6], [0, 3, 1, 4, 2]


@pytest.fixture(scope="module")
def states():
    return stack([game.replay(moves) for moves in (WIN_AT_2, FORCED, FINISHED, [4])])


@pytest.mark.parametrize("spec", SEARCHES)
@pytest.mark.slow
def test_a_win_beats_a_hopeful_evaluator(spec, states):
    decision, _ = agent(spec, model=Fixed(value=-0.9)).act(game, KEY, states)
    assert (decision.action[0], decision.value[0]) == (2, 1)


@pytest.mark.parametrize("evaluator", [Fixed(occupied=50), Fixed(empty=-10_000), Fixed(value=1)])
@pytest.mark.parametrize(
    "spec", [*SEARCHES[:-3], *slow(*SEARCHES[-3:]), "policy", "policy:temperature=1"]
)
def test_decisions_are_legal_and_finite(spec, evaluator, states):
    decision, _ = agent(spec, model=evaluator).act(game, KEY, states)
    legal = np.asarray(jax.vmap(game.legal)(states))
    assert legal[np.arange(4), decision.action].tolist() == [True, True, False, True]
    assert not np.asarray(decision.policy)[~legal].any()
    np.testing.assert_allclose(decision.policy.sum(axis=1), [1, 1, 0, 1], rtol=1e-5)
    assert decision.value[2] == -1 and (np.abs(decision.value) <= 1).all()
    assert [leaf.dtype for leaf in decision] == [np.int32, np.float32, np.float32]


def test_random_is_uniform_over_legal_moves():
    decision, _ = agent("random").act(game, KEY, repeat(game.replay([4]), 8000))
    counts = np.bincount(decision.action)
    assert counts[4] == 0 and np.abs(np.delete(counts, 4) - 1000).max() < 120


def test_temperature_sets_how_sharply_a_policy_samples():
    class Ramp(Fixed):
        def __call__(self, game, key, state):
            return np.log(np.arange(1, 10, dtype=np.float32)), self.value

    for temperature, expected in (0, 1), (0.5, 81 / 285), (1, 9 / 45):
        player = agent("policy", model=Ramp(), temperature=temperature)
        decision, _ = player.act(game, jax.random.PRNGKey(0), repeat(game.init(), 8000))
        assert np.mean(decision.action == 8) == pytest.approx(expected, abs=0.02)


def test_monte_carlo_estimates_the_mean_of_random_play():
    # After the centre, X wins 97/140 of random games and O wins 27/140.
    decision, _ = agent("mc:playouts=5000").act(game, KEY, repeat(game.init(), 2))
    assert decision.action.tolist() == [4, 4]
    np.testing.assert_allclose(decision.value, 0.5, atol=0.04)


@pytest.mark.parametrize("budget", [3, 7, 100])
def test_a_budget_is_spent_exactly_and_evenly(budget):
    legal = game.legal(game.replay([0, 1]))
    shares = np.asarray(agent("mc", budget=budget).shares(KEY, legal))
    assert shares.sum() == shares[legal].sum() == budget and np.ptp(shares[legal]) <= 1


@pytest.mark.parametrize("epsilon", [0, 0.5])
def test_a_shortlist_holds_the_best_successors_unless_it_explores(epsilon):
    keys, starts = jax.random.split(KEY, 2000), repeat(game.init(), 2000)
    player = agent("shortlist", model=Hashed(), length=2, playouts=1, epsilon=epsilon)
    is_listed = np.isfinite(jax.jit(type(player).results)(player, game, keys, starts))
    ranking = np.argsort([Hashed()(game, KEY, game.replay([move]))[1] for move in range(9)])
    misses_best = (epsilon * 8 / 9) * (epsilon * 7 / 8)
    assert (is_listed.sum(axis=1) == 2).all()
    assert is_listed[:, ranking[0]].mean() == pytest.approx(1 - misses_best, abs=0.03)
    assert is_listed[:, ranking[2:]].any() == (epsilon > 0)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("gumble", "did you mean 'gumbel'"),
        ("gumbel", "needs a model"),
        ("mc:playout=3", "did you mean 'playouts'"),
        ("mc:playouts=0", "playouts should be greater than or equal to 1"),
        ("mc:playouts=2.5", "playouts should be a valid integer"),
        ("mc:playouts=2,budget=9", "cannot both"),
        ("mc:playouts=2,playouts=3", "given twice"),
        ("random:depth=2", "none to set"),
        ("puct:model=nogo9,q_transform=mctx", "q_transform should be 'raw'"),
        ("policy:model=no/such/run", "no such run folder"),
    ],
)
def test_a_bad_agent_is_refused(spec, message):
    with pytest.raises(UsageError, match=message):
        agent(spec)
