import jax
import numpy as np
import pytest

from jaxgames import agent, make
from jaxgames.base.frozen import repeat, take
from jaxgames.evaluators import Hashed
from jaxgames.search.live import growing
from tests.support import KEY

nogo = make("nogo", size=4)


def test_each_mean_is_that_of_the_leaves_below_it():
    player = agent("puct:simulations=30,leaves=8", model=Hashed())
    tree = jax.device_get(take(player.search(nogo, KEY, repeat(nogo.init(), 1)), 0))
    counts, totals = np.zeros((2, *tree.children_visits.shape))
    for leaf in range(1, 31):
        node, value = leaf, tree.raw_values[leaf]
        while node:
            edge = tree.parents[node], tree.action_from_parent[node]
            counts[edge], totals[edge] = counts[edge] + 1, totals[edge] + value
            node, value = edge[0], -value
    assert (tree.children_index >= 0).sum() == 30  # so no leaf was judged twice
    assert counts[0].sum() == 30 == tree.node_visits[0] - 1
    np.testing.assert_array_equal(tree.children_visits, counts)
    np.testing.assert_allclose(tree.children_values * counts, totals, atol=1e-5)


@pytest.mark.slow
def test_a_round_of_halving_takes_one_call():
    calls = []

    class Counted(Hashed):
        def batch(self, game, keys, states):
            jax.debug.callback(lambda last: calls.append(last.tolist()), states.last, ordered=True)
            return super().batch(game, keys, states)

    player = agent("gumbel:simulations=24,candidates=8,leaves=8", model=Counted())
    tree = player.search(nogo, KEY, repeat(nogo.init(), 1))
    visits = sorted(tree.children_visits[0, 0].tolist())
    jax.effects_barrier()
    assert [len(call) for call in calls] == [1] + 7 * [8] and len(set(calls[1])) == 8
    assert visits[-8:] == [1, 1, 1, 1, 3, 3, 7, 7]  # so 7 rounds
    plain = agent("gumbel:simulations=24,candidates=8", model=Hashed())
    expected = plain.search(nogo, KEY, repeat(nogo.init(), 1))
    np.testing.assert_array_equal(tree.children_visits[0, 0], expected.children_visits[0, 0])
    np.testing.assert_allclose(
        tree.children_values[0, 0], expected.children_values[0, 0], atol=1e-6
    )


@pytest.mark.slow
def test_a_virtual_loss_spreads_a_round():
    def breadth(loss):
        player = agent("puct:simulations=8,leaves=8,c_puct=0.01", model=Hashed(), virtual_loss=loss)
        tree = player.search(nogo, KEY, repeat(nogo.init(), 1))
        return np.count_nonzero(tree.children_visits[0, 0])

    assert breadth(0) < breadth(1) == 8


@pytest.mark.slow
def test_a_watched_search_grows_one_tree():
    game, allowed = make("tictactoe"), np.arange(9) != 4
    steps = growing(agent("puct", model=Hashed()), game, KEY, game.init(), allowed)
    visits = np.array([step.tree().children_visits[0] for step in steps])
    assert len(visits) > 5 and (np.diff(visits, axis=0) >= 0).all()
    assert visits[-1].sum() == 10_000 and not visits[-1, 4]
