"""The simulations of a search with no inner loop, for an accelerator.

There a loop of unknown length makes the host wait on every pass, and each array that is written
costs a kernel. So each node keeps its path to the root, and the leaf that its choices lead to. A
simulation goes straight to the root's leaf, and then updates all the nodes of the path at once.

Paths are padded to D nodes, the most that a game or the tree allows. The new node comes first.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from mctx import RecurrentFnOutput, Tree

from jaxgames.base.frozen import repeat, select, take
from jaxgames.base.packing import Packed
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.search.tree import ROOT, updated_mean

Expand = Callable[[Array, Array, State], tuple[RecurrentFnOutput, State]]


class Rules(NamedTuple):
    """Each gives the action at the only node of a tree."""

    at_root: Callable[[Tree], Array]
    below: Callable[[Tree], Array]


class _Birth(NamedTuple):
    """What a node is made with, and keeps."""

    logits: Array
    raw_value: Array
    state: State
    action: Array  # from its parent
    path: Array  # int32[D]: itself, its parent and so on to the root, and after that -1


class _Statistics(NamedTuple):
    visits: Array
    value: Array
    choice: Array  # the action that a descent would take here
    leaf: Array  # the last node that it would reach


class _Edges(NamedTuple):
    child: Array
    visits: Array
    value: Array
    reward: Array
    discount: Array


class _Trees(NamedTuple):
    births: Packed  # [B, N]
    statistics: Packed  # [B, N]
    edges: Packed  # [B, N, A]


def path_length(game: Game, nodes: int) -> int:
    """D, for trees of so many nodes."""
    return min(nodes, game.max_plies + 1)


def simulate(game: Game, tree: Tree, past: Any, kept: int, expand: Expand, rules: Rules) -> Tree:
    """Fills the trees, whose first `kept` places may be in use. `expand` is told the simulation."""
    count, nodes = tree.parents.shape
    games = jnp.arange(count, dtype=jnp.int32)

    def one(number: Array, carry: tuple[_Trees, Any]) -> tuple[_Trees, Any]:
        trees, past = carry
        parent = trees.statistics.read(slice(None), ROOT).leaf
        above: _Birth = trees.births.read(games, parent)
        path = _before(jnp.full_like(parent, kept + number), above.path)
        at = games[:, None], jnp.maximum(path, ROOT)
        old: _Statistics = trees.statistics.read(*at)
        if past is not None:
            line = trees.births.read(games[:, None], jnp.maximum(above.path, ROOT)).state
            past = jax.vmap(game._record_all)(past, line)
        action = old.choice[:, 1]
        step, state = expand(number, action, above.state.replace(past=past))
        birth = _Birth(step.prior_logits, step.value, state.replace(past=None), action, path)
        # Written before the path's are read, or XLA would copy them all.
        trees = trees._replace(births=trees.births.write_column(kept + number, birth))
        births: _Birth = trees.births.read(*at)
        is_mover = births.state.turn == births.state.turn[:, 1:2]
        new, edges = _backed_up(path, is_mover, old, trees.edges.read(*at, old.choice), step)
        places = jnp.where(path < 0, nodes, path)  # beyond the tree, where a write is dropped
        trees = trees._replace(
            edges=trees.edges.write((at[0], places[:, 1:], old.choice[:, 1:]), edges)
        )
        rows = _as_tree(tree, births, new, trees.edges.read(*at))
        choice = _choose(rows, path == ROOT, rules)
        child = _following(trees.edges.read(*at, choice))
        leaf = _leaves(path, child, trees.statistics.read(at[0], child).leaf)
        statistics = trees.statistics.write((at[0], places), new._replace(choice=choice, leaf=leaf))
        return trees._replace(statistics=statistics), past

    start = _packed(game, tree, kept, rules), past
    trees, _ = lax.fori_loop(jnp.int32(0), jnp.int32(nodes - kept), one, start)
    return _as_tree(tree, *(part.read() for part in trees))


def _backed_up(
    path: Array, is_mover: Array, old: _Statistics, edges: _Edges, step: RecurrentFnOutput
) -> tuple[_Statistics, _Edges]:
    """The path's nodes [B, D] and the edges between them [B, D - 1], with one more visit.

    `is_mover` marks the nodes that have the same side to move as the new node's parent.
    """
    level = jnp.arange(path.shape[1], dtype=jnp.int32)
    for_parent = (step.reward + step.discount * step.value)[:, None]
    found = jnp.where(is_mover, for_parent, -for_parent)
    # The new node's edge has visits already if it ends the game, or if `subtree` cut its node off.
    visits, mean, found = (
        jnp.where(level == 0, new, earlier)
        for new, earlier in [
            (edges.visits[:, 1:2], old.visits),
            (edges.value[:, 1:2], old.value),
            (step.value[:, None], found),
        ]
    )
    mean, edges = updated_mean(mean, visits, found), take(edges, (slice(None), slice(1, None)))
    return old._replace(visits=visits + 1, value=mean), _Edges(
        child=path[:, :-1],
        visits=edges.visits + 1,
        value=mean[:, :-1],
        reward=jnp.where(level[1:] == 1, step.reward[:, None], edges.reward),
        discount=jnp.where(level[1:] == 1, step.discount[:, None], edges.discount),
    )


def _leaves(path: Array, child: Array, childs_leaf: Array) -> Array:
    """A node whose choice stays on the path has the leaf of the first below it that leaves."""
    own = jnp.where(child == Tree.UNVISITED, jnp.maximum(path, ROOT), childs_leaf)
    level = jnp.arange(path.shape[1], dtype=jnp.int32)
    stays = (child == _before(path[:, 0], path)) & (level > 0)
    last_to_leave = lax.cummax(jnp.where(stays, 0, level), axis=1)
    return jnp.take_along_axis(own, last_to_leave, axis=1, mode="promise_in_bounds")


def _choose(rows: Tree, is_root: Array, rules: Rules) -> Array:
    """Both rules are asked at every node, so that what they have in common is computed once."""

    def for_game(rows: Tree, is_root: Array) -> Array:
        def for_node(row: Tree, is_root: Array) -> Array:
            alone = take(row, None).replace(**common)
            return jnp.where(is_root, rules.at_root(alone), rules.below(alone))

        common = {name: rows[name] for name in ("root_invalid_actions", "extra_data")}
        return jax.vmap(for_node)(rows.replace(**dict.fromkeys(common)), is_root)

    return jax.vmap(for_game)(rows, is_root)


def _packed(game: Game, tree: Tree, kept: int, rules: Rules) -> _Trees:
    """With the paths, choices and leaves of the nodes that the trees start with."""
    count, nodes = tree.parents.shape
    games = jnp.arange(count, dtype=jnp.int32)[:, None]
    own = repeat(jnp.arange(kept, dtype=jnp.int32), count)

    def go_up(level: Array, _: None) -> tuple[Array, Array]:
        return jnp.where(level < 0, level, tree.parents[games, level]), level

    def padded(rows: Array) -> Array:
        return jnp.pad(rows, [(0, 0), (0, nodes - kept), (0, 0)][: rows.ndim], constant_values=-1)

    length = path_length(game, nodes)
    paths = jnp.moveaxis(lax.scan(go_up, own, length=min(kept, length))[1], 0, -1)
    paths = jnp.pad(paths, [(0, 0), (0, 0), (0, length - paths.shape[2])], constant_values=-1)
    births = _Birth(
        tree.children_prior_logits,
        tree.raw_values,
        tree.embeddings,
        tree.action_from_parent,
        padded(paths),
    )
    statistics = _Statistics(tree.node_visits, tree.node_values, None, None)  # type: ignore[arg-type]
    edges = _Edges(*(tree[f"children_{name}"] for name in _EDGE_FIELDS))
    first = take((births, statistics, edges), (slice(None), slice(kept)))
    first = lax.optimization_barrier(first)  # or XLA spends seconds on folding a new tree's zeros
    choice = _choose(_as_tree(tree, *first), own == ROOT, rules)
    child = _following(take(edges, (games, own, choice)))
    leaf = select(child == Tree.UNVISITED, own, child)
    for _ in range((kept - 1).bit_length()):
        leaf = leaf[games, leaf]
    statistics = statistics._replace(choice=padded(choice), leaf=padded(leaf))
    return _Trees(Packed.of(births, 2), Packed.of(statistics, 2), Packed.of(edges, 3))


_EDGE_FIELDS = "index", "visits", "values", "rewards", "discounts"


def _as_tree(like: Tree, births: _Birth, statistics: _Statistics, edges: _Edges) -> Tree:
    return like.replace(
        node_visits=statistics.visits,
        node_values=statistics.value,
        raw_values=births.raw_value,
        parents=births.path[..., 1],
        action_from_parent=births.action,
        children_prior_logits=births.logits,
        embeddings=births.state,
        **{f"children_{name}": each for name, each in zip(_EDGE_FIELDS, edges, strict=True)},
    )


def _following(edges: _Edges) -> Array:
    """The nodes that a descent goes on to. It stops before the end of a game."""
    return jnp.where(edges.discount == 0, Tree.UNVISITED, edges.child)


def _before(first: Array, paths: Array) -> Array:
    return jnp.concatenate([first[:, None], paths[:, :-1]], axis=1)
