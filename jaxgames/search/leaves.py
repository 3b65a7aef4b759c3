"""Several simulations for each call of the evaluator, which suits a search in few games at once.

A round sends simulations down one after another, evaluates all their leaves in one batch, and backs
them up together. Until then their visits are pending. A rule sees those as made, so the next
simulation goes elsewhere: to the next candidate of Gumbel's halving, or away from a virtual loss
(Chaslot, Winands and van den Herik, "Parallel Monte-Carlo tree search", 2008).

K is the number of leaves in a round, and D the longest path.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike
from mctx import RecurrentFnOutput, Tree

from jaxgames.base.frozen import take
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.search import tree as trees
from jaxgames.search.parallel import Expand, Rules, path_length
from jaxgames.search.tree import ROOT, Edge


class Rounds(NamedTuple):
    """How a search's simulations are grouped."""

    leaves: int
    virtual_loss: ArrayLike
    is_one_a_move: bool  # whether a round ends before a second simulation through a root's move
    start: ArrayLike  # the first round to run
    stop: ArrayLike


class _Path(NamedTuple):
    nodes: Array  # int32[D], from the root down, and then beyond the tree
    actions: Array  # int32[D]
    end: Edge
    is_made: Array  # bool: False if it is given up, or the round or the tree has no room for it


def simulate(
    game: Game, tree: Tree, past: Any, kept: int, expand: Expand, rules: Rules, rounds: Rounds
) -> Tree:
    """Grows the trees, whose first `kept` places may be in use. `expand` takes [K, B] leaves."""
    count, nodes = tree.parents.shape
    games, places = jnp.arange(count, dtype=jnp.int32), jnp.arange(rounds.leaves, dtype=jnp.int32)

    def one_round(carry: tuple[Array, Array, Tree, Array]) -> tuple[Array, Array, Tree, Array]:
        number, used, tree, pending = carry

        def descend(carry: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Any]:
            pending, used = carry
            pending, path = _descend(game, tree, pending, past, used < nodes, rules, rounds)
            return (pending, used + path.is_made), (path, jnp.where(path.is_made, used, nodes))

        (pending, used), (paths, new) = lax.scan(descend, (pending, used), length=rounds.leaves)
        parents = take(tree.embeddings, (games, paths.end.parent)).replace(past=paths.end.past)
        step, children = expand(number * rounds.leaves + places, paths.end.action, parents)
        pending = pending.at[games[:, None], paths.nodes, paths.actions].set(0, mode="drop")
        return number + 1, used, _attach(tree, new, paths, step, children), pending

    used = kept + (tree.node_visits[:, kept:] > 0).sum(axis=1, dtype=jnp.int32)
    return lax.while_loop(
        lambda carry: (carry[0] < rounds.stop) & jnp.any(carry[1] < nodes),
        one_round,
        (jnp.int32(rounds.start), used, tree, jnp.zeros_like(tree.children_visits)),
    )[2]


def _descend(
    game: Game, tree: Tree, pending: Array, past: Any, has_room: Array, rules: Rules, rounds: Rounds
) -> tuple[Array, _Path]:
    """One simulation in each game, down to an edge with no node to go on to."""
    count, beyond = tree.parents.shape
    games = jnp.arange(count, dtype=jnp.int32)

    def choose(rule: Callable[[Tree], Array], node: Array, pending: Array) -> Array:
        seen = _with_pending(
            trees.alone(tree, games, node), pending[games, node], rounds.virtual_loss
        )
        return jax.vmap(rule)(seen.replace(root_invalid_actions=tree.root_invalid_actions))

    def follow(
        level: Array, edge: Edge, is_going: Array, pending: Array, path: _Path
    ) -> tuple[Array, Array, Array, _Path]:
        at = games, edge.parent, edge.action
        path = path._replace(
            nodes=path.nodes.at[:, level].set(jnp.where(is_going, edge.parent, beyond)),
            actions=path.actions.at[:, level].set(edge.action),
            end=edge,
        )
        child = jnp.where(is_going, trees.following(tree, at), Tree.UNVISITED)
        return level + 1, child, pending.at[at].add(is_going), path

    def go_down(carry: tuple[Array, Array, Array, _Path]) -> tuple[Array, Array, Array, _Path]:
        level, child, pending, path = carry
        is_going = child != Tree.UNVISITED
        node = jnp.where(is_going, child, path.end.parent)
        action = jnp.where(is_going, choose(rules.below, node, pending), path.end.action)
        state = take(tree.embeddings, (games, node)).replace(past=path.end.past)
        edge = Edge(node, action, jax.vmap(game.record)(state))
        return follow(level, edge, is_going, pending, path)

    root = jnp.full_like(games, ROOT)
    first = Edge(root, choose(rules.at_root, root, pending), past)
    is_made = has_room & ~(rounds.is_one_a_move & (pending[games, ROOT, first.action] > 0))
    nowhere = jnp.full((count, path_length(game, beyond)), beyond, jnp.int32)
    path = _Path(nowhere, jnp.zeros_like(nowhere), first, is_made)
    _, _, pending, path = lax.while_loop(
        lambda carry: jnp.any(carry[1] != Tree.UNVISITED),
        go_down,
        follow(jnp.int32(0), first, is_made, pending, path),
    )
    # A leaf that another is waiting for is given up. Its pending visits still turn the next away.
    end = games, path.end.parent, path.end.action
    is_taken = (pending[end] > 1) & (tree.children_index[end] == Tree.UNVISITED)
    return pending, path._replace(is_made=is_made & ~is_taken)


def _with_pending(alone: Tree, pending: Array, virtual_loss: ArrayLike) -> Tree:
    """Trees of one node, as if the `pending` [B, A] visits had found what was expected, or lost."""
    pending, made = pending[:, None], alone.children_visits
    q = alone.children_rewards + alone.children_discounts * alone.children_values
    expected = jnp.where(made > 0, q, alone.node_values[..., None])
    share_lost = virtual_loss * pending / jnp.maximum(made + pending, 1)
    return alone.replace(
        node_visits=alone.node_visits + pending.sum(axis=-1, dtype=jnp.int32),
        children_visits=made + pending,
        children_rewards=jnp.where(pending > 0, expected - share_lost * (1 + expected), q),
        children_discounts=jnp.zeros_like(q),
    )


def _attach(tree: Tree, new: Array, paths: _Path, step: RecurrentFnOutput, states: State) -> Tree:
    """Puts the [K, B] leaves that were made at their places, `new`, and backs them up."""
    count, beyond = tree.parents.shape
    games = jnp.arange(count, dtype=jnp.int32)
    nodes = games[:, None], jnp.where(paths.is_made[..., None], paths.nodes, beyond)
    below = jnp.cumsum((paths.nodes < beyond)[..., ::-1], axis=-1, dtype=jnp.int32)[..., ::-1]
    for_parent = (step.reward + step.discount * step.value)[..., None]
    turns = tree.embeddings.turn
    is_mover = turns[games[:, None], paths.nodes] == turns[games, paths.end.parent][..., None]
    found = jnp.where(is_mover, for_parent, -for_parent)
    node_visits, node_values = _with_visits(tree.node_visits, tree.node_values, nodes, found)
    edge_visits, edge_values = _with_visits(
        tree.children_visits,
        tree.children_values,
        (*nodes, paths.actions),
        jnp.where(below == 1, step.value[..., None], jnp.roll(found, -1, axis=-1)),
    )
    edge = games, jnp.where(paths.is_made, paths.end.parent, beyond), paths.end.action

    def write(column: Array, values: Array) -> Array:
        return column.at[games, new].set(values, mode="drop")

    return tree.replace(
        node_visits=write(node_visits, edge_visits[edge]),
        node_values=write(node_values, edge_values[edge]),
        raw_values=write(tree.raw_values, step.value),
        parents=write(tree.parents, paths.end.parent),
        action_from_parent=write(tree.action_from_parent, paths.end.action),
        children_prior_logits=write(tree.children_prior_logits, step.prior_logits),
        embeddings=jax.tree.map(write, tree.embeddings, states.replace(past=None)),
        children_visits=edge_visits,
        children_values=edge_values,
        # Several simulations may end the game by one move, and the last one's node is kept.
        children_index=tree.children_index.at[edge].max(new, mode="drop"),
        children_rewards=tree.children_rewards.at[edge].set(step.reward, mode="drop"),
        children_discounts=tree.children_discounts.at[edge].set(step.discount, mode="drop"),
    )


def _with_visits(
    visits: Array, means: Array, at: tuple[Array, ...], values: Array
) -> tuple[Array, Array]:
    """Counts and means with more values, of which several may fall on one place."""
    visits = visits.at[at].add(1, mode="drop")
    return visits, means.at[at].add((values - means[at]) / visits[at], mode="drop")
