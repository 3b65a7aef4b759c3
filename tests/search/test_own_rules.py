"""The four steps that a user may override."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxgames import Decision, UsageError, make, search
from jaxgames.base.frozen import repeat, take
from jaxgames.evaluators import Hashed
from tests.own_parts import Sided
from tests.support import KEY

ttt = make("tictactoe")


def tree_of(agent, moves=()):
    return take(jax.device_get(agent.search(ttt, KEY, repeat(ttt.replay(moves), 1))), 0)


class Highest(search.Gumbel):
    def select(self, node):
        return node.best(jnp.arange(9))


def test_a_rule_is_followed_at_every_depth():
    assert tree_of(Sided(simulations=4), [1]).action_from_parent[1:].tolist() == [0, 2, 3, 4]
    tree = tree_of(Highest(evaluator=Hashed(), simulations=12, candidates=2), [8, 7, 5])
    below = np.flatnonzero(tree.parents > 0)
    legal = jax.vmap(ttt.legal)(take(tree.embeddings, tree.parents[below]))
    assert (
        len(below) == 10 and (tree.action_from_parent[below] == 8 - legal[:, ::-1].argmax(1)).all()
    )


class Minimax(search.TreeSearch):
    """Tries the least visited move, and values a node by its best."""

    def select(self, node):
        return node.best(-node.visits)

    def backup(self, node, value):
        return jnp.max(node.q, where=node.visits > 0, initial=-1)

    def decide(self, key, root):
        action = root.best(root.q)
        return Decision(action, jax.nn.one_hot(action, 9), root.value)


@pytest.mark.parametrize("leaves", [1, 4])
@pytest.mark.slow
def test_a_backup_and_a_decision_of_ones_own_can_make_minimax(leaves):
    # X wins the first by a fork, and O draws the second by a block. A mean would blur both.
    for moves, value, best in ([0, 1, 4, 8], 1, [3, 6]), ([0, 4, 8, 1, 7], 0, [6]):
        state = ttt.replay(moves)
        decision, _ = Minimax(simulations=600, leaves=leaves).act(ttt, KEY, repeat(state, 1))
        assert decision.value[0] == value and decision.action[0] in best


@pytest.mark.parametrize("base", [search.Puct, search.Gumbel])
@pytest.mark.slow
def test_root_noise_steers_the_search_and_cannot_reach_an_illegal_move(base):
    class Pushed(base):
        def root_noise(self, key, logits):
            return jnp.where(jnp.arange(9) >= 7, jnp.arange(9) * 100.0, logits)

    decision, _ = Pushed(simulations=4).act(ttt, KEY, repeat(ttt.replay([8]), 8))
    assert decision.action.tolist() == [7] * 8


@pytest.mark.slow
def test_a_nodes_key_is_new_at_each_visit():
    class Sampling(search.TreeSearch):
        def select(self, node):
            return jax.random.categorical(node.key, node.logits)

    visits = tree_of(Sampling(simulations=400), [4]).children_visits[0]
    assert visits[4] == 0 and np.abs(np.delete(visits, 4) - 50).max() < 25


def test_a_rule_that_gives_no_action_is_refused():
    class Scores(search.Puct):
        def select(self, node):
            return node.q

    with pytest.raises(UsageError, match=r"should return one action, not float32\[9\]"):
        tree_of(Scores(simulations=1))
