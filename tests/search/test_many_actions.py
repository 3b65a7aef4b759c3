"""Trees whose nodes list their legal moves, and the tree's loops on dynamics that are no game."""

import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pytest

import jaxgames
from benchmarks.mctx_search import Mctx
from jaxgames import Position, Rules, UsageError, agent, make, search
from jaxgames.analysis.views import view_position
from jaxgames.base.frozen import repeat
from jaxgames.base.memory import bytes_of
from jaxgames.core.sampling import true_indices
from jaxgames.evaluators import Hashed
from jaxgames.search import simulation
from jaxgames.search.tree import Leaf, Tree
from tests.support import KEY, TINY, as_on_an_accelerator, mixed_positions, slow


class Total(Position):
    total: jax.Array


class Wide(Rules):
    """One action in every `stride` is legal, and the sum of three decides."""

    stride: int = 150

    num_actions = 4672
    max_plies = 3

    def init(self, key=None):
        return Total(total=7)

    def legal(self, state):
        return (jnp.arange(4672) + state.total) % self.stride == 0

    def apply(self, state, action):
        return state.replace(total=3 * state.total + action // 7, turn=1 - state.turn)

    def outcome(self, state):
        return state.total % 11 / 5 - 1

    def observe(self, state):
        return jnp.stack([state.total % 11, state.ply])


@pytest.mark.slow
def test_the_indices_of_a_masks_true_places():
    for length in 1, 32, 33, 200:
        mask = np.random.default_rng(length).random(length) < 0.4
        expected = np.pad(
            np.flatnonzero(mask), (0, length + 1 - mask.sum()), constant_values=length
        )
        np.testing.assert_array_equal(
            true_indices(mask, np.arange(length + 1, dtype=np.int32)), expected
        )


def test_a_node_takes_under_8_kb():
    player, states = (
        agent("puct:simulations=500,reuse=true", model=Hashed()),
        repeat(Wide().init(), 1),
    )
    assert bytes_of(player.blank_memory(Wide(), states)) / 1001 < 8000


@pytest.mark.parametrize(
    ("kind", "game"), [("gumbel", Wide()), *slow(("puct", make("breakthrough:size=5")))]
)
def test_listed_moves_get_mctxs_visits(kind, game):
    states = mixed_positions(game, 6)
    player, peer = (
        agent(kind, model=Hashed(), simulations=40),
        Mctx(evaluator=Hashed(), kind=kind, simulations=40, is_rescaled=kind == "gumbel"),
    )
    ours, theirs, going = (
        player.search(game, KEY, states),
        peer.output(game, KEY, states),
        ~states.over,
    )
    np.testing.assert_array_equal(
        ours.children_visits[going, 0], theirs.search_tree.children_visits[going, 0]
    )
    decision, _ = player.act(game, KEY, states)
    np.testing.assert_allclose(decision.policy[going], theirs.action_weights[going], atol=1e-4)
    assert (decision.policy[np.arange(6), decision.action] > 0)[going].all()


@pytest.mark.slow
def test_no_legal_move_is_dropped_in_silence(tmp_path):
    crowded, player = Wide(stride=10), agent("uct:simulations=4")
    decision, _ = player.act(crowded, KEY, repeat(crowded.init(), 2))
    assert np.isnan(decision.value).all() and (decision.action < 0).all()
    assert np.isnan(player.search(crowded, KEY, repeat(crowded.init(), 2)).node_values).all()
    with pytest.raises(UsageError, match="more legal moves than the game's max_legal"):
        jaxgames.match(crowded, player, player, 2, opening_plies=0)
    with pytest.raises(UsageError, match="more legal moves than the game's max_legal"):
        jaxgames.train(TINY, {"game": crowded}, out=tmp_path, progress=False)
    with pytest.raises(UsageError, match="more legal moves than the game's max_legal"):
        view_position(crowded, player, KEY, crowded.init())
    settings = {"game": crowded, "play.opponent": "uct:simulations=4", "play.games": 2}
    with pytest.raises(UsageError, match="than the game's max_legal"):
        jaxgames.train(
            "td-tictactoe", settings | {"table.kind": "hash"}, out=tmp_path / "td", progress=False
        )


@pytest.mark.slow
def test_the_depth_first_searches_try_every_legal_move():
    def value(total, plies):
        if not plies:
            return total % 11 / 5 - 1
        values = (value(3 * total + a // 7, plies - 1) for a in range(-total % 900, 4672, 900))
        return (min if plies == 2 else max)(values)

    game = Wide(stride=900)
    assert jaxgames.solve(game, progress=False).value == pytest.approx(value(7, 3))
    for spec in "alphabeta:depth=3", "alphabeta:depth=3,deepening=true":
        assert agent(spec).act(game, KEY, repeat(game.init(), 1))[0].value == pytest.approx(
            value(7, 3)
        )


@pytest.mark.parametrize("place", ["cpu", *slow("accelerator")])
def test_rewards_discounts_and_any_embedding_are_backed_up_as_by_mctx(place):
    def step(params, key, actions, embedding):
        vector = jnp.sin(
            3 * embedding["vector"] + (1 + actions[:, None]) * jnp.arange(1.0, 7, dtype="float32")
        )
        output = mctx.RecurrentFnOutput(
            reward=0.3 * vector[:, 0],
            discount=0.9 * jnp.sign(vector[:, 1]),
            value=vector[:, 2],
            prior_logits=8 * (vector[:, 3:] - vector[:, 3:].max(axis=1, keepdims=True)),
        )
        return output, {"vector": vector}

    def leaf(output, embedding):
        return Leaf(output.reward, output.discount, output.value, output.prior_logits, embedding)

    def expand(numbers, embeddings, pasts, actions):
        return jax.vmap(lambda a, e: leaf(*step(None, None, a, e)))(actions, embeddings)

    def ours(root):
        strategy = search.Gumbel(simulations=60, candidates=3)._strategy(make("tictactoe"))
        _, noise = jax.vmap(search.Gumbel()._prepare_root)(jax.random.split(KEY, 8), root.logits)
        tree = Tree.empty(root, 61, False).with_root(root).replace(noise=noise)
        tree, dynamics = (
            simulation.with_choices(tree, strategy, 1),
            simulation.Dynamics(expand, None, 61),
        )
        return simulation.simulate(tree, None, dynamics, strategy, 1, (0, 60)).to_mctx(3)

    first = step(
        None, None, jnp.zeros(8, "int32"), {"vector": jax.random.normal(KEY, (8, 6), "float32")}
    )
    root = mctx.RootFnOutput(
        prior_logits=first[0].prior_logits, value=first[0].value, embedding=first[1]
    )
    with jax.enable_x64(False):
        theirs = mctx.gumbel_muzero_policy(
            None, KEY, root, step, 60, max_num_considered_actions=3, gumbel_scale=0
        ).search_tree
    with as_on_an_accelerator(place == "accelerator"):
        found = jax.jit(ours)(leaf(*first))
    depths = np.zeros((8, 61), int)
    for node in range(1, 61):
        depths[:, node] = 1 + depths[np.arange(8), found.parents[:, node]]
    assert depths.max() > 8  # so several blocks of levels
    for name in "parents", "children_visits", "children_index", "children_rewards", "node_values":
        np.testing.assert_allclose(found[name], theirs[name], atol=1e-4)


@pytest.mark.parametrize(
    "spec", ["gumbel:gumbel_scale=1", "puct:reuse=true,dirichlet_fraction=0.5"]
)
@pytest.mark.slow
def test_one_game_alone_gets_the_search_that_it_gets_in_a_batch(spec):
    game, player = Wide(), agent(spec, model=Hashed(), simulations=12)
    found = []
    for count in 1, 2:
        states, keys = repeat(game.init(), count), repeat(KEY, count)
        memory = player.blank_memory(game, states)
        for _ in range(2):
            decision, memory = player.act(game, keys, states, memory)
            states = jax.vmap(game.step)(states, decision.action)
        found.append([column[0] for column in decision])
    for alone, together in zip(*found, strict=True):
        np.testing.assert_allclose(alone, together, atol=1e-6)
