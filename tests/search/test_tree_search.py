import functools
import math

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

from benchmarks.mctx_search import Mctx
from jaxgames import Evaluator, UsageError, agent, make, search
from jaxgames.base.frozen import repeat, stack, take
from jaxgames.evaluators import Hashed
from jaxgames.evaluators.base import Uniform
from tests.support import KEY, Fixed, as_on_an_accelerator, mixed_positions

ttt, nogo = make("tictactoe"), make("nogo", size=4)


def root_visits(player, game, states):
    return np.asarray(player.search(game, KEY, states).children_visits[:, 0])


@pytest.mark.parametrize(
    ("spec", "game"),
    [
        ("gumbel:simulations=50", "nogo:size=4"),
        ("gumbel:simulations=50,q_transform=raw,candidates=4", "othello:size=4"),
        ("puct:simulations=50", "nogo:size=4"),
        ("puct:simulations=50,q_transform=rescaled", "tictactoe"),
        ("puct:simulations=200", "go:size=2,komi=0.5"),  # superko inside the tree
    ],
)
@pytest.mark.slow
def test_visits_equal_those_of_mctx(spec, game):
    game = make(game)
    states = mixed_positions(game, 24)
    playing = ~states.over
    player = agent(spec, model=Hashed(), safe_pass=False)
    ours = [root_visits(player, game, states)[playing]]
    with as_on_an_accelerator():
        ours.append(root_visits(player, game, states)[playing])
    peer = Mctx(
        evaluator=Hashed(),
        kind=spec.partition(":")[0],
        simulations=player.simulations,
        candidates=getattr(player, "candidates", 1),
        is_rescaled=player.q_transform == "rescaled",
    )
    theirs = np.asarray(peer.output(game, KEY, states).search_tree.children_visits[:, 0])[playing]
    assert playing.sum() > 10
    np.testing.assert_array_equal(ours, [theirs, theirs])


@pytest.mark.slow
def test_gumbel_decides_as_mctx_does():
    states, player = mixed_positions(nogo, 24), agent("gumbel:simulations=50", model=Hashed())
    playing = ~states.over
    theirs = mctx.gumbel_muzero_policy(
        None,
        KEY,
        search.root(nogo, Hashed(), KEY, states),
        search.recurrent_fn(nogo, Hashed()),
        50,
        ~jax.vmap(nogo.legal)(states),
        gumbel_scale=0,
    )
    ours, _ = player.act(nogo, KEY, states)
    np.testing.assert_array_equal(ours.action[playing], theirs.action[playing])
    np.testing.assert_allclose(ours.policy[playing], theirs.action_weights[playing], atol=1e-4)


class ThreeMoves(Evaluator):
    """Priors of .5, .3 and .2 on the top row. For X, those moves are worth -.6, .1 and .5."""

    def __call__(self, game, key, state):
        black = state.by_colour()[0].to_grid().ravel()
        at_root = jnp.log(jnp.array([0.5, 0.3, 0.2] + [1e-9] * 6))
        below = jnp.array([-30.0] * 3 + [0.0] * 6)
        value = black[:3] @ jnp.array([-0.6, 0.1, 0.5])
        return jnp.where(state.ply == 0, at_root, below), jnp.where(state.turn, -value, value)


def test_puct_follows_the_formula_on_a_tree_worked_out_on_paper():
    # Q + 5 P sqrt(N) / (1 + n), with Q = 0 before the first visit:
    #   N=1  2.50*  1.50   1.00        N=4  1.90*  1.60   1.50
    #   N=2  1.17   2.12*  1.41        N=5  1.26   1.78*  1.62
    #   N=3  1.57   1.40   1.73*       N=6  1.44   1.32   1.72*
    player = agent("puct:simulations=6,c_puct=5", model=ThreeMoves())
    tree = take(player.search(ttt, KEY, repeat(ttt.init(), 1)), 0)

    def first_move(node):
        parent = tree.parents[node]
        return tree.action_from_parent[node] if parent == 0 else first_move(parent)

    assert [first_move(node) for node in range(1, 7)] == [0, 1, 2, 0, 1, 2]
    np.testing.assert_allclose(tree.qvalues(0)[:3], [-0.6, 0.1, 0.5], rtol=1e-6)


class Sharper(Hashed):
    def __call__(self, game, key, state):
        logits, value = super().__call__(game, key, state)
        return 4 * logits, value


@pytest.mark.parametrize("kind", ["gumbel", "puct"])
@pytest.mark.slow
def test_the_priors_temperature_divides_the_logits_at_every_node(kind):
    states = mixed_positions(nogo, 8)
    plain, softened, sharp = (
        agent(kind, model=model, simulations=20, prior_temperature=heat).search(nogo, KEY, states)
        for model, heat in [(Hashed(), 1.0), (Sharper(), 4.0), (Sharper(), 1.0)]
    )
    np.testing.assert_array_equal(softened.children_visits, plain.children_visits)
    assert (sharp.children_visits != plain.children_visits).any()


def test_uct_follows_ucb1():
    state = ttt.replay([0, 1, 2, 4, 3, 5, 7])  # O draws with 6 and, in the evaluator's eyes too,
    player = agent("uct:simulations=40,c_uct=2", model=Uniform())  # loses with 8 from its 2nd visit
    visits, totals = {6: 1, 8: 1}, {6: 0, 8: 0}
    for node_visits in range(3, 41):
        move = max(
            visits,
            key=lambda m: totals[m] / visits[m] + 2 * math.sqrt(math.log(node_visits) / visits[m]),
        )
        visits[move] += 1
        totals[move] -= move == 8
    assert root_visits(player, ttt, repeat(state, 1))[0, [6, 8]].tolist() == [visits[6], visits[8]]


@pytest.mark.slow
def test_the_value_of_unvisited_moves_sets_the_breadth():
    def breadth(value):
        player = agent("puct:simulations=9,c_puct=0.1", model=Uniform(), unvisited_value=value)
        return np.count_nonzero(root_visits(player, ttt, repeat(ttt.init(), 1)))

    assert (breadth(-1), breadth(1)) == (1, 9)


@pytest.mark.parametrize("spec", ["gumbel:simulations=50", "puct:simulations=50"])
@pytest.mark.slow
def test_no_illegal_move_is_visited_at_any_depth(spec):
    states = mixed_positions(nogo, 24)
    tree = agent(spec, model=Fixed(occupied=50, value=0.5)).search(nogo, KEY, states)
    legal = jax.vmap(jax.vmap(nogo.legal))(tree.embeddings)
    assert not ((tree.children_visits > 0) & ~legal)[~states.over].any()
    assert not tree.embeddings.forfeited.any()


@pytest.mark.parametrize("spec", ["gumbel:simulations=50", "puct:simulations=50"])
@pytest.mark.slow
def test_a_position_gets_the_same_visits_alone_as_in_a_batch(spec):
    states, player = mixed_positions(nogo, 24), agent(spec, model=Hashed())
    together = root_visits(player, nogo, states)
    for place in 0, 7, 13:
        np.testing.assert_array_equal(
            root_visits(player, nogo, take(states, [place]))[0], together[place]
        )


@pytest.mark.slow
def test_root_noise_falls_on_legal_moves_only():
    states = repeat(ttt.replay([0, 4, 8]), 500)
    player = agent(
        "puct:simulations=8,dirichlet_fraction=0.25,dirichlet_alpha=0.03", model=Uniform()
    )
    priors = np.asarray(jax.nn.softmax(player.search(ttt, KEY, states).children_prior_logits[:, 0]))
    assert not priors[:, [0, 4, 8]].any()
    assert np.delete(priors, [0, 4, 8], 1).min() == pytest.approx(0.75 / 6, rel=1e-4)
    assert priors.max() == pytest.approx(0.75 / 6 + 0.25, rel=1e-3)


@pytest.mark.slow
def test_the_temperature_falls_on_schedule():
    player = agent("puct:simulations=50,temperature=1,temperature_plies=1", model=Hashed())
    for moves, is_varied in ([], True), ([4], False):
        decision, _ = player.act(ttt, KEY, repeat(ttt.replay(moves), 100))
        assert (len(set(decision.action.tolist())) > 1) == is_varied


def test_a_search_too_large_for_memory_is_refused():
    with pytest.raises(UsageError, match=r"needs about [\d,.]+ GB.*lower simulations"):
        agent("uct:simulations=1000000000").act(nogo, KEY, repeat(nogo.init(), 1000))


@pytest.mark.slow
def test_real_valued_settings_compile_nothing():
    traces = []

    class Counted(Uniform):
        def __call__(self, game, key, state):
            traces.append(1)
            return super().__call__(game, key, state)

    searcher = functools.partial(agent, "puct:simulations=2", model=Counted())
    searcher(dirichlet_fraction=0.5).act(ttt, KEY, repeat(ttt.init(), 1))  # 0 leaves the noise out
    before = len(traces)
    searcher(c_puct=3, temperature=0.5, dirichlet_fraction=0.1).act(ttt, KEY, repeat(ttt.init(), 1))
    assert len(traces) == before > 0


class TestReuse:
    player = agent("puct:simulations=40,reuse=true", model=Hashed())

    @pytest.mark.slow
    def test_a_search_inherits_the_visits_below_the_moves_played(self):
        states = stack([nogo.init(), nogo.replay([5, 6])])
        _, memory = self.player.act(nogo, KEY, states)
        tree, places, node = memory.to_mctx(16), np.arange(2), np.zeros(2, int)
        for _ in range(2):
            actions = tree.children_visits[places, node].argmax(axis=1)
            states, node = (
                jax.vmap(nogo.step)(states, actions),
                tree.children_index[places, node, actions],
            )
        inherited = tree.children_visits[places, node]
        after = self.player.search(nogo, KEY, states, memory)
        assert inherited.sum() > 0 and (after.children_visits[:, 0] >= inherited).all()
        np.testing.assert_array_equal(after.children_visits[:, 0].sum(1), inherited.sum(1) + 40)

    @pytest.mark.slow
    def test_the_tree_stays_consistent_through_a_game(self):
        player, states, memory = self.player.replace(c_puct=0.05), stack([nogo.init()] * 2), None
        most = 0
        while not states.over[0]:
            decision, memory = player.act(nogo, KEY, states, memory)
            tree = jax.device_get(take(memory.to_mctx(16), 0))
            parents, actions = np.nonzero(tree.children_index >= 0)
            children = tree.children_index[parents, actions]
            np.testing.assert_array_equal(tree.parents[children], parents)
            np.testing.assert_array_equal(tree.embeddings.last[children], actions)
            np.testing.assert_array_equal(
                tree.node_visits[children], tree.children_visits[parents, actions]
            )
            states, most = (
                jax.vmap(nogo.step)(states, decision.action),
                max(most, tree.node_visits[0]),
            )
        assert most > 100  # more than the tree has room for

    @pytest.mark.slow
    def test_an_accelerator_grows_the_same_trees_through_a_game(self):
        player, states = self.player.replace(c_puct=0.3), stack([nogo.init(), nogo.replay([5, 6])])
        memories = [None, None]
        while not states.over.any():
            for place in 0, 1:
                with as_on_an_accelerator(place):
                    decision, memories[place] = player.act(nogo, KEY, states, memories[place])
            trees = (memory.to_mctx(16) for memory in memories)
            jax.tree.map(functools.partial(np.testing.assert_allclose, atol=1e-6), *trees)
            states = jax.vmap(nogo.step)(states, decision.action)
        assert states.ply.max() > 8

    def test_nothing_leaks_into_the_next_game(self):
        start = stack([nogo.init()] * 2)
        fresh, _ = self.player.act(nogo, KEY, start)
        for last_seen in start, stack([nogo.replay([5, 6])] * 2):
            _, memory = self.player.act(nogo, KEY, last_seen)
            np.testing.assert_array_equal(
                self.player.act(nogo, KEY, start, memory)[0].policy, fresh.policy
            )
