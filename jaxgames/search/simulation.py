"""The simulations of a tree search: descend, expand, back up, and choose again.

mctx walks each tree in a `while_loop` under `vmap`, which copies the whole tree at every step. The
loops here are written for the batch, and touch only the nodes on the paths. A node's choice changes
only when a path has passed through it, so it is made then, and a descent just follows pointers.

The loops take a path in blocks of L levels. A CPU is fastest with one. On an accelerator the host
waits on every pass of a loop, while a block of several costs no more kernels than one level does.

In a round, several simulations share one call of the evaluator. Until then their visits are
pending, which sends the next elsewhere (Chaslot, Winands and van den Herik, 2008).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base.frozen import select, take
from jaxgames.base.fusion import once
from jaxgames.search.node import Node, view
from jaxgames.search.tree import NONE, ROOT, Leaf, NodeData, Statistics, Tree, node_data

Select = Callable[[Node], Array]


class Dynamics(NamedTuple):
    """All that the search knows of the game. `past` is what it keeps once for each tree."""

    # From [K] numbers of simulations, and [K, B] embeddings, pasts and actions, to [K, B] leaves.
    expand: Callable[[Array, Any, Any, Array], Leaf]
    # From [B] pasts and the [B, L] embeddings on their paths to the pasts after those.
    record: Callable[[Any, Any], Any]
    depth: int  # the most nodes on a path


class Strategy(NamedTuple):
    """How the search picks slots and values nodes. Each function is for one node."""

    select: Select
    select_root: Select
    select_first: Callable[[Array], Array] | None  # a short cut at a new node, from its logits
    backup: Callable[[Node, Array], Array]
    levels: int  # L. Above 1, `backup` must not read the node's edges.
    leaves: int  # K, the simulations in a round
    virtual_loss: ArrayLike
    is_one_leaf_a_move: bool  # whether a round skips a second simulation through a root's move

    @property
    def stores_root_choice(self) -> bool:
        """Whether a backup makes the root's choice along with the others, and not a descent."""
        return self.levels > 1 and self.leaves == 1


class _Path(NamedTuple):
    nodes: Array  # int32[D, B] from the root down, and then negative numbers
    parent: Array  # the last node
    slot: Array  # by which the path leaves the tree
    depth: Array  # a multiple of L, which no path is longer than


def with_choices(tree: Tree, strategy: Strategy, kept: int) -> Tree:
    """Makes the choices at those of the first `kept` nodes that are in use."""
    if kept > 1:
        nodes = jnp.where(
            tree.nodes.read().visits[:, :kept] > 0, jnp.arange(kept, dtype=jnp.int32), NONE
        )
        tree = _choose_below_root(tree, strategy, nodes.T)
    if strategy.stores_root_choice:
        return _choose(tree, strategy, tree.games, 0 * tree.games, strategy.select_root)
    return tree


def simulate(
    tree: Tree,
    past: Any,
    dynamics: Dynamics,
    strategy: Strategy,
    kept: int,
    rounds: tuple[Any, Any],
) -> Tree:
    """Runs a range of `rounds`, or fewer if they fill the trees. New nodes follow the `kept`."""
    start, stop = map(jnp.int32, rounds)
    numbers = jnp.arange(strategy.leaves, dtype=jnp.int32)

    def expand(number: Array, tree: Tree, paths: _Path, pasts: Any) -> Leaf:
        parents: NodeData = tree.data.read(tree.games, paths.parent)
        actions = tree.action(tree.games, paths.parent, paths.slot)
        return dynamics.expand(number * len(numbers) + numbers, parents.embedding, pasts, actions)

    def one_leaf(number: Array, carry: tuple[Tree, Any]) -> tuple[Tree, Any]:
        path, past = _descend(*carry, dynamics, strategy)
        leaf = take(expand(number, carry[0], *take((path, past), None)), 0)
        return _add_leaf(carry[0], strategy, path, leaf, (slice(None), kept + number)), past

    if strategy.leaves == 1:
        return lax.fori_loop(start, stop, one_leaf, (tree, past))[0]

    def send(carry: tuple[Tree, Array], _: None) -> tuple[tuple[Tree, Array], Any]:
        tree, used = carry
        path, own_past = _descend(tree, past, dynamics, strategy)
        tree, path, edges, is_made = _reserve(tree, strategy, path, used < tree.beyond)
        return (tree, used + is_made), (
            path,
            own_past,
            edges,
            jnp.where(is_made, used, tree.beyond),
        )

    def receive(tree: Tree, sent: tuple[_Path, Any, Leaf, Array]) -> tuple[Tree, None]:
        path, edges, leaf, place = sent
        tree = tree.replace(pending=tree.pending.at[edges].add(-1, mode="drop"))
        return _add_leaf(tree, strategy, path, leaf, (tree.games, place)), None

    def one_round(carry: tuple[Array, Tree, Array]) -> tuple[Array, Tree, Array]:
        number, tree, used = carry
        (tree, used), (paths, pasts, edges, places) = lax.scan(
            send, (tree, used), None, len(numbers)
        )
        leaves = expand(number, tree, paths, pasts)
        return number + 1, lax.scan(receive, tree, (paths, edges, leaves, places))[0], used

    used = kept + (tree.nodes.read().visits[:, kept:] > 0).sum(axis=1, dtype=jnp.int32)
    return lax.while_loop(
        lambda carry: (carry[0] < stop) & jnp.any(carry[2] < tree.beyond),
        one_round,
        (start, tree, used),
    )[1]


def _descend(tree: Tree, past: Any, dynamics: Dynamics, strategy: Strategy) -> tuple[_Path, Any]:
    """Follows the choices until they leave each tree, and records the nodes in its `past`."""

    levels, games = strategy.levels, tree.games

    def go_down(carry: tuple[Array, Array, Any]) -> tuple[Array, Array, Any]:
        depth, nodes, past = carry
        block = [nodes[depth]]
        for _ in range(levels):
            following = tree.choices.at[games, block[-1]].get(wrap_negative_indices=False)
            block.append(jnp.where(block[-1] < 0, block[-1], following))
        nodes = lax.dynamic_update_slice_in_dim(nodes, jnp.stack(block[1:]), depth + 1, 0)
        if past is not None:
            line = lax.dynamic_slice_in_dim(nodes, depth, levels)  # or XLA would copy `nodes`
            line = jnp.where(line < 0, nodes.max(axis=0), line).T
            past = dynamics.record(past, tree.data.read(games[:, None], line).embedding)
        return depth + levels, nodes, past

    depths = jnp.arange(min(dynamics.depth, tree.beyond) + 2 * levels)[:, None]
    nodes = jnp.where(depths == 0, 0 * games, NONE)
    if not strategy.stores_root_choice:
        first = _choices(tree, strategy, slice(None), ROOT, strategy.select_root)
        if levels == 1:
            nodes = jnp.where(depths == 1, first, nodes)
        else:
            tree = tree.replace(choices=tree.choices.at[:, ROOT].set(first))
    start = jnp.int32(levels == 1), nodes, past
    depth, nodes, past = lax.while_loop(lambda c: jnp.any(c[1][c[0]] >= 0), go_down, start)
    return _Path(nodes, nodes.max(axis=0), ~nodes[depth], depth), past


def _reserve(
    tree: Tree, strategy: Strategy, path: _Path, has_room: Array
) -> tuple[Tree, _Path, tuple[Array, ...], Array]:
    """Marks a path's edges as pending, and tells whether its leaf is to be made."""
    games, following = tree.games, jnp.roll(path.nodes, -1, axis=0)
    slots = jnp.where(following < 0, path.slot, tree.data.read(games, following).slot)
    is_sent = has_room & ~(strategy.is_one_leaf_a_move & (tree.pending[games, ROOT, slots[0]] > 0))
    path = path._replace(nodes=jnp.where(is_sent, path.nodes, NONE))
    edges = games, jnp.where(path.nodes < 0, tree.beyond, path.nodes), slots
    tree = tree.replace(pending=tree.pending.at[edges].add(1, mode="drop"))
    # A leaf that another is waiting for is given up. Its pending visits still turn the next away.
    end = games, path.parent, path.slot
    is_taken = (tree.pending[end] > 1) & (tree.edges.read(*end).visits == 0)
    return (
        _choose_below_root(tree, strategy, path.nodes),
        path,
        edges,
        is_sent & ~is_taken,
    )


def _add_leaf(tree: Tree, strategy: Strategy, path: _Path, leaf: Leaf, at: tuple[Any, Any]) -> Tree:
    """Hangs a leaf from each path and backs it up, unless its place `at` is beyond the tree."""
    games, new = tree.games, jnp.broadcast_to(at[1], path.slot.shape)
    edge, is_made = (games, path.parent, path.slot), new < tree.beyond
    # The edge has visits already if it ends the game, or if its node was cut from a kept subtree.
    (visits, q), ends = tree.edges.read(*edge), leaf.discount == 0
    earlier = Statistics(visits, jnp.where(ends, leaf.value, (q - leaf.reward) / leaf.discount))
    data = node_data(leaf, path.parent, path.slot)
    tree = tree.with_node(at, leaf, data, earlier.with_one_more(leaf.value))
    if is_quick := strategy.select_first is not None and not strategy.stores_root_choice:
        first = ~jax.vmap(strategy.select_first)(leaf.logits)
        tree = tree.replace(choices=tree.choices.at[at].set(first, mode="drop"))
    linked = games, jnp.where(ends | ~is_made, tree.beyond, path.parent), path.slot
    tree = tree.replace(children=tree.children.at[linked].set(new, mode="drop"))
    made = (
        path._replace(nodes=jnp.where(is_made, path.nodes, NONE)) if strategy.leaves > 1 else path
    )
    tree = _back_up(tree, strategy, made, new, leaf.value)
    if strategy.stores_root_choice:
        return tree
    is_leaf = (path.nodes < 0) & (jnp.roll(path.nodes, 1, axis=0) >= 0) & is_made & ~ends
    return _choose_below_root(
        tree, strategy, path.nodes if is_quick else jnp.where(is_leaf, new, path.nodes)
    )


def _back_up(tree: Tree, strategy: Strategy, path: _Path, leaf: Array, found: Array) -> Tree:
    """Adds the value that was `found` at each new `leaf` to the nodes above it.

    On an accelerator their choices are made here too, which saves a loop.
    """
    games, levels = tree.games, strategy.levels
    changed = "nodes", "edges", *["choices"] * strategy.stores_root_choice

    def either(node: Node) -> Array:
        is_root = node.tree.parents[0] == NONE
        return jnp.where(is_root, strategy.select_root(node), strategy.select(node))

    def go_up(carry: tuple[Array, dict[str, Any], Array]) -> Any:
        depth, columns, found = carry
        now = tree.replace(**columns)
        line = lax.dynamic_slice_in_dim(
            path.nodes, depth - levels, levels + 1, allow_negative_indices=False
        )
        has_edge = line[:-1] >= 0
        nodes = jnp.where(has_edge, line[:-1], now.beyond)
        children = jnp.where(has_edge, jnp.where(line[1:] < 0, leaf, line[1:]), now.beyond)
        below: NodeData = now.data.read(games, children)
        returns = []
        for level in reversed(range(levels)):
            worth = below.reward[level] + below.discount[level] * found
            returns.append(found := jnp.where(has_edge[level], worth, found))
        founds = jnp.stack(returns[::-1])
        # An edge's visits are those of its node, which inside the block has yet to get this one.
        # XLA copies an array unless a write to it depends on all the reads before, so there is one.
        line = jnp.concatenate([nodes[:1], children])
        before: Statistics = now.nodes.read(games, line)
        reached = take(before, slice(1, None))
        if levels > 1:
            is_due = jnp.roll(has_edge, -1, axis=0).at[-1].set(False)
            reached = select(is_due, reached.with_one_more(jnp.roll(founds, -1, axis=0)), reached)
        edges = Statistics(reached.visits, below.reward + below.discount * reached.value)
        now = now.replace(edges=now.edges.write((games, nodes, below.slot), edges))
        seen = view(now.replace(pending=None), games, nodes, 0)
        visits, values = take(before, (slice(-1), ..., None))
        seen = seen.replace(tree=seen.tree.replace(node_visits=visits, node_values=values))
        values = jax.vmap(jax.vmap(strategy.backup))(seen, founds).astype(jnp.float32)
        visited = Statistics(visits[..., 0] + 1, values)
        now = now.replace(nodes=now.nodes.write((games, nodes), visited))
        if strategy.stores_root_choice:
            now = _choose(now, strategy, games, line, either)
        columns = {name: getattr(now, name) for name in changed}
        return depth - levels, columns, found

    start = path.depth, {name: getattr(tree, name) for name in changed}, found
    return tree.replace(**lax.while_loop(lambda carry: carry[0] > 0, go_up, start)[1])


def _choose_below_root(tree: Tree, strategy: Strategy, nodes: Array) -> Tree:
    """Makes the choices at the `nodes` [D, B] of paths, apart from the root.

    The paths are laid end to end, so the work follows their mean length and not the longest.
    """
    lengths = (nodes > ROOT).sum(axis=0, dtype=jnp.int32)
    count, ends = len(lengths), jnp.cumsum(lengths)

    def choose_chunk(chunk: Array, choices: Array) -> Array:
        places = jnp.minimum(chunk * count + tree.games, ends[-1] - 1)
        games = once(jnp.searchsorted(ends, places, side="right", method="scan_unrolled"))
        chosen = once(nodes[1 + places - (ends - lengths)[games], games])
        return _choose(
            tree.replace(choices=choices), strategy, games, chosen, strategy.select
        ).choices

    chunks = (ends[-1] + count - 1) // count
    return tree.replace(choices=lax.fori_loop(jnp.int32(0), chunks, choose_chunk, tree.choices))


def _choose(tree: Tree, strategy: Strategy, games: Array, nodes: Array, rule: Select) -> Tree:
    choices = _choices(tree, strategy, games, nodes, rule)
    return tree.replace(choices=tree.choices.at[games, nodes].set(choices, mode="drop"))


def _choices(tree: Tree, strategy: Strategy, games: Any, nodes: Any, rule: Select) -> Array:
    seen = view(tree, games, nodes, strategy.virtual_loss)
    for _ in seen.actions.shape[:-1]:
        rule = jax.vmap(rule)
    slots = rule(seen)
    children = tree.children[tree.games[games], nodes, slots]
    return jnp.where(children == NONE, ~slots, children)
