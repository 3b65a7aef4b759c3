"""A batch of mctx trees, changed in place.

mctx walks each tree in a `while_loop` under `vmap`, which copies the whole tree at every step. The
loops here are written for the batch, and touch only the nodes on the paths. A node's choice of move
changes only when a path has passed through it, so it is made then and stored, and a descent just
follows pointers. A finished game is a leaf: the edge into it has its result as the reward, and a
discount of 0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from mctx import RecurrentFnOutput, RootFnOutput, Tree

from jaxgames.base.frozen import select, take
from jaxgames.base.fusion import once
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.search.node import Node

ROOT = Tree.ROOT_INDEX
BYTES_PER_EDGE = 24

Backup = Callable[[Node, Array], Array]


class Edge(NamedTuple):
    """Where a descent stands in each tree."""

    parent: Array  # int32[B]
    action: Array  # int32[B]
    past: Any  # the game's past, with the path down to the parent recorded in it


class Choices(NamedTuple):
    """What each node would do if a descent reached it now, as int32[B, N]."""

    action: Array
    child: Array  # or UNVISITED, where the descent would end


def empty(states: State, nodes: int, num_actions: int) -> Tree:
    """Trees with room for `nodes` nodes, and not even a root yet."""
    per_node = (len(states.turn), nodes)
    per_edge = (*per_node, num_actions)
    return Tree(
        node_visits=jnp.zeros(per_node, jnp.int32),
        raw_values=jnp.zeros(per_node, jnp.float32),
        node_values=jnp.zeros(per_node, jnp.float32),
        parents=jnp.full(per_node, Tree.NO_PARENT, jnp.int32),
        action_from_parent=jnp.full(per_node, Tree.NO_PARENT, jnp.int32),
        children_index=jnp.full(per_edge, Tree.UNVISITED, jnp.int32),
        children_prior_logits=jnp.zeros(per_edge, jnp.float32),
        children_visits=jnp.zeros(per_edge, jnp.int32),
        children_rewards=jnp.zeros(per_edge, jnp.float32),
        children_discounts=jnp.zeros(per_edge, jnp.float32),
        children_values=jnp.zeros(per_edge, jnp.float32),
        embeddings=jax.tree.map(
            lambda leaf: jnp.zeros(per_node + leaf.shape[1:], leaf.dtype), states.replace(past=None)
        ),
        root_invalid_actions=jnp.zeros((per_node[0], num_actions), bool),
        extra_data=None,
    )


def with_root(tree: Tree, root: RootFnOutput) -> Tree:
    """Writes the root. One that was kept from the last search keeps its visits and mean value."""
    visits = tree.node_visits[:, ROOT]
    mean = jnp.where(visits > 0, tree.node_values[:, ROOT], root.value)
    return _write_node(tree, ROOT, root, jnp.maximum(visits, 1), mean)


def descend(
    game: Game, tree: Tree, choices: Choices, root_action: Array, past: Any
) -> tuple[Edge, Array]:
    """Follows the choices to an edge with no node to go on to.

    Also returns the paths [B, levels]: the nodes below the root on the way, and after them -1.
    """
    games = jnp.arange(len(root_action), dtype=jnp.int32)

    def go_down(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        node, child, past, paths, level = carry
        node = jnp.where(child == Tree.UNVISITED, node, child)
        past = jax.vmap(game.record)(take(tree.embeddings, (games, node)).replace(past=past))
        next_child = jnp.where(child == Tree.UNVISITED, child, choices.child[games, node])
        return node, next_child, past, paths.at[:, level].set(child), level + 1

    paths = jnp.full((len(games), min(tree.parents.shape[1], game.max_plies)), -1, jnp.int32)
    start = (
        jnp.zeros_like(games),
        following(tree, (games, ROOT, root_action)),
        past,
        paths,
        jnp.int32(0),
    )
    node, _, past, paths, _ = lax.while_loop(
        lambda carry: jnp.any(carry[1] != Tree.UNVISITED), go_down, start
    )
    action = jnp.where(node == ROOT, root_action, choices.action[games, node])
    return Edge(node, action, past), paths


def reconsider(
    tree: Tree, choices: Choices, paths: Array, rule: Callable[[Tree, Array], Array]
) -> Choices:
    """The choices, with those of the nodes on `paths` made anew by `rule(tree, node)`.

    The paths are laid end to end, so the work follows their mean length and not the longest.
    """
    count = len(paths)
    lengths = (paths >= 0).sum(axis=1, dtype=jnp.int32)
    ends = jnp.cumsum(lengths)

    def choose_chunk(chunk: Array, choices: Choices) -> Choices:
        places = jnp.minimum(chunk * count + jnp.arange(count, dtype=jnp.int32), ends[-1] - 1)
        games = once(jnp.searchsorted(ends, places, side="right", method="scan_unrolled"))
        nodes = once(paths[games, places - (ends - lengths)[games]])
        actions = jax.vmap(rule, (0, None))(alone(tree, games, nodes), jnp.int32(0))
        new = Choices(actions, following(tree, (games, nodes, actions)))
        return jax.tree.map(lambda old, new: old.at[games, nodes].set(new), choices, new)

    return lax.fori_loop(jnp.int32(0), (ends[-1] + count - 1) // count, choose_chunk, choices)


def attach(
    tree: Tree, node: Array, edge: Edge, step: RecurrentFnOutput, states: State, backup: Backup
) -> Tree:
    """Puts a new node, at the same index in every tree, under each edge, and backs its value up."""
    games = jnp.arange(len(edge.parent), dtype=jnp.int32)
    at = games, edge.parent, edge.action
    # The edge has visits already if it ends the game, or if `subtree` had no room for its node.
    visits = tree.children_visits[at]
    mean = updated_mean(tree.children_values[at], visits, step.value)
    leaf = RootFnOutput(prior_logits=step.prior_logits, value=step.value, embedding=states)
    tree = _write_node(tree, node, leaf, visits + 1, mean).replace(
        parents=tree.parents.at[:, node].set(edge.parent),
        action_from_parent=tree.action_from_parent.at[:, node].set(edge.action),
        children_index=tree.children_index.at[at].set(node),
        children_rewards=tree.children_rewards.at[at].set(step.reward),
        children_discounts=tree.children_discounts.at[at].set(step.discount),
    )
    return _back_up(tree, edge, mean, step.reward + step.discount * step.value, backup)


def subtree(tree: Tree, state: State, limit: int) -> Tree:
    """What one tree knows below `state`, cut to its `limit` oldest nodes; maybe nothing.

    The node is found by its position, so nothing carries over to another game by mistake.
    """
    nodes = jnp.arange(len(tree.parents), dtype=jnp.int32)
    seen = tree.embeddings
    differs = ((seen.mover ^ state.mover) | (seen.opponent ^ state.opponent)).any()
    matches = (
        ~differs & (seen.turn == state.turn) & (seen.ply == state.ply) & (seen.last == state.last)
    )
    is_below = nodes == jnp.argmax(jnp.where(matches & (nodes != ROOT), tree.node_visits, 0))
    is_below &= nodes != ROOT
    ancestors = jnp.maximum(tree.parents, ROOT)
    for _ in range(len(nodes).bit_length()):
        is_below, ancestors = is_below | is_below[ancestors], ancestors[ancestors]

    # A node is younger than its parent, so keeping the oldest keeps a connected tree.
    new_index = jnp.cumsum(is_below, dtype=jnp.int32) - 1
    is_kept = is_below & (new_index < limit)
    renumbered = jnp.append(jnp.where(is_kept, new_index, -1), jnp.int32(-1))
    old_index = jnp.nonzero(is_kept, size=len(nodes))[0]
    kept = take(tree.replace(root_invalid_actions=None, extra_data=None), old_index)
    kept = kept.replace(
        parents=renumbered[kept.parents], children_index=renumbered[kept.children_index]
    )
    nothing = take(empty(take(state, None), len(nodes), tree.num_actions), 0)
    return select(nodes < is_kept.sum(), kept, nothing.replace(root_invalid_actions=None))


def alone(tree: Tree, games: Array, nodes: Array) -> Tree:
    """A tree of one node for each of these, which is all that a rule reads."""
    rows = take(tree.replace(root_invalid_actions=None, extra_data=None), (games, nodes))
    return take(rows, (slice(None), None)).replace(extra_data=take(tree.extra_data, games))


def following(tree: Tree, edge: tuple[Any, ...]) -> Array:
    """The nodes that a descent goes on to. It stops before the end of a game."""
    return jnp.where(tree.children_discounts[edge] == 0, Tree.UNVISITED, tree.children_index[edge])


def _write_node(
    tree: Tree, node: Array | int, new: RootFnOutput, visits: Array, mean: Array
) -> Tree:
    def write(column: Array, values: Array) -> Array:
        return lax.dynamic_update_index_in_dim(column, values, node, axis=1)

    return tree.replace(
        node_visits=write(tree.node_visits, visits),
        node_values=write(tree.node_values, mean),
        raw_values=write(tree.raw_values, new.value),
        children_prior_logits=write(tree.children_prior_logits, new.prior_logits),
        embeddings=jax.tree.map(write, tree.embeddings, new.embedding.replace(past=None)),
    )


def _back_up(tree: Tree, edge: Edge, child_mean: Array, value: Array, backup: Backup) -> Tree:
    """Adds `value`, which is for the mover at `edge.parent`, to each node up to the root."""
    games = jnp.arange(len(value), dtype=jnp.int32)
    beyond = tree.parents.shape[1]  # where a path that has reached its root writes, to no effect
    names = "node_visits", "node_values", "children_visits", "children_values"

    def go_up(carry: tuple[Any, ...]) -> tuple[Any, ...]:
        (node_visits, node_values, edge_visits, edge_values), node, action, child_mean, value = (
            carry
        )
        at = games, jnp.where(node == Tree.NO_PARENT, beyond, node)
        edges = (
            edge_visits.at[*at, action].add(1, mode="drop"),
            edge_values.at[*at, action].set(child_mean, mode="drop"),
        )
        now = tree.replace(**dict(zip(names, (node_visits, node_values, *edges), strict=True)))
        rows = alone(now, *at)
        mean = jax.vmap(lambda one, value: backup(Node(tree=one, index=0), value))(rows, value)
        mean = mean.astype(jnp.float32)
        statistics = (
            # XLA copies an array unless each write to it depends on all the reads before.
            node_visits.at[at].set(rows.node_visits[:, 0] + 1, mode="drop"),
            node_values.at[at].set(mean, mode="drop"),
            *edges,
        )
        parent = tree.parents.at[at].get(mode="fill", fill_value=Tree.NO_PARENT)
        action = tree.action_from_parent[at]
        value *= tree.children_discounts[games, parent, action]
        return statistics, parent, action, mean, value

    start = tuple(tree[name] for name in names), edge.parent, edge.action, child_mean, value
    end = lax.while_loop(lambda carry: jnp.any(carry[1] != Tree.NO_PARENT), go_up, start)
    return tree.replace(**dict(zip(names, end[0], strict=True)))


def updated_mean(mean: Array, count: Array, value: Array) -> Array:
    """The mean of `count` numbers, and of one more."""
    return (mean * count + value) / (count + 1)
