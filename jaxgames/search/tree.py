"""A batch of search trees, as arrays that are changed in place.

A node has S slots, one for each branch that may leave it. Where a game has few actions, slot n is
action n. Where it has thousands, of which few are legal, a node lists its legal ones.

Node 0 is the root, and a node comes after its parent. The tree never looks into an embedding.
"""

from typing import Any, NamedTuple, Self

import chex
import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from jaxgames.base.frozen import Frozen, repeat, select, take
from jaxgames.core.sampling import MASKED, true_indices
from jaxgames.search.packing import Packed

ROOT, NONE = 0, -1


class Leaf(NamedTuple):
    """What a move leads to in each of B games, as in mctx's `RecurrentFnOutput`.

    The move is worth `reward + discount * value`. With a discount of 0, no search goes on from it.
    """

    reward: Array
    discount: Array
    value: Array
    logits: Array  # [B, S], masked; at a chance node, the logarithms of the probabilities
    embedding: Any
    is_chance: Array | None = None
    actions: Array | None = None  # int16[B, S], if the slots are not the actions
    is_cut: Array | None = None  # whether it has more branches than slots

    def in_slots(self, slots: int) -> Self:
        """Returns leaves that have a logit for each action with their legal ones in `slots`."""
        width, is_legal = self.logits.shape[1], self.logits > MASKED
        if slots >= width:
            return self
        ranks = jnp.arange(slots + 1, dtype=jnp.int32)
        actions = jax.vmap(true_indices, (0, None))(is_legal, ranks)
        logits = jnp.take_along_axis(self.logits, actions[:, :-1], 1, "fill", float(MASKED))
        listed = jnp.where(actions < width, actions, NONE).astype(jnp.int16)
        return self._replace(logits=logits, actions=listed[:, :-1], is_cut=listed[:, -1] != NONE)


class NodeData(NamedTuple):
    """What a node is made with, and keeps."""

    parent: Array
    slot: Array  # of its parent's
    reward: Array
    discount: Array
    raw_value: Array
    embedding: Any
    is_chance: Array | None


class Statistics(NamedTuple):
    """What the simulations have found at a node, or through an edge, whose value is its Q."""

    visits: Array
    value: Array

    def with_one_more(self, value: Array) -> "Statistics":
        """Returns these after another visit, whose `value` goes into the mean."""
        return Statistics(self.visits + 1, (self.value * self.visits + value) / (self.visits + 1))


class Tree(Frozen):
    """B trees with room for N nodes.

    Attributes:
        data: `NodeData` [B, N].
        nodes: `Statistics` [B, N].
        edges: `Statistics` [B, N, S].
        choices: int32[B, N], where a descent goes on: to that node, or if it is negative out of
            the tree by the slot `~choice`.
        logits: float32[B, N, S].
        children: int32[B, N, S], the node to go on to, or NONE.
        pending: int32[B, N, S], the visits whose leaves are yet to be evaluated, if any can be.
        actions: int16[B, N, S], each slot's action or NONE, if the slots are not the actions.
        is_cut: bool[B], in that case, whether some node had too few slots.
        noise: The search's random numbers, [B, ...], as mctx's `extra_data`.
    """

    data: Packed
    nodes: Packed
    edges: Packed
    choices: Array
    logits: Array
    children: Array
    pending: Any
    actions: Any
    is_cut: Any
    noise: Any = None

    @classmethod
    def empty(cls, like: Leaf, nodes: int, has_pending: bool) -> Self:
        """Makes trees with no root yet, for leaves of the same shapes as `like`."""
        count, slots = like.logits.shape
        nowhere = jnp.full(count, NONE, jnp.int32)
        blank = jax.tree.map(jnp.zeros_like, like)
        data = Packed.of(node_data(blank, nowhere, nowhere), 1)
        unvisited = Statistics(jnp.int32(0), jnp.float32(0))
        per_node, per_edge = (count, nodes), (count, nodes, slots)
        return cls(
            data=jax.tree.map(lambda row: jnp.repeat(row[:, None], nodes, axis=1), data),
            nodes=Packed.of(repeat(unvisited, *per_node), 2),
            edges=Packed.of(repeat(unvisited, *per_edge), 3),
            choices=jnp.full(per_node, ~0, jnp.int32),
            logits=jnp.zeros(per_edge, jnp.float32),
            children=jnp.full(per_edge, NONE, jnp.int32),
            pending=jnp.zeros(per_edge, jnp.int32) if has_pending else None,
            actions=None if like.actions is None else jnp.full(per_edge, NONE, jnp.int16),
            is_cut=blank.is_cut,
        )

    @property
    def games(self) -> Array:
        """The numbers from 0 to B - 1."""
        return jnp.asarray(
            np.arange(len(self.choices), dtype=np.int32)
        )  # an iota would be a kernel

    @property
    def beyond(self) -> int:
        """N, which as the place of a node is out of range, so that a write there is dropped."""
        return self.choices.shape[1]

    def with_node(self, at: tuple[Any, Any], leaf: Leaf, data: NodeData, found: Statistics) -> Self:
        """Writes one node in each tree."""
        chex.assert_shape([leaf.reward, leaf.discount, leaf.value], self.games.shape)
        chex.assert_shape(leaf.logits, self.logits.shape[::2])
        tree = self.replace(
            data=self.data.write(at, data),
            nodes=self.nodes.write(at, found),
            logits=self.logits.at[at].set(leaf.logits, mode="drop"),
        )
        if self.actions is None:
            return tree
        actions = self.actions.at[at].set(leaf.actions, mode="drop")
        return tree.replace(actions=actions, is_cut=self.is_cut | leaf.is_cut)

    def with_root(self, root: Leaf) -> Self:
        """Writes the root. One that was kept from the last search keeps its visits and value."""
        at, nowhere = (slice(None), ROOT), jnp.full_like(self.games, NONE)
        visits, value = self.nodes.read(*at)
        found = Statistics(jnp.maximum(visits, 1), jnp.where(visits > 0, value, root.value))
        return self.with_node(at, root, node_data(root, nowhere, nowhere), found)

    def leaf(self, node: int) -> Leaf:
        """Returns what one node of each tree was made from, as a root: with no move before it."""
        data: NodeData = self.data.read(slice(None), node)
        zeros, (logits, actions) = (
            jnp.zeros_like(data.raw_value),
            take((self.logits, self.actions), (slice(None), node)),
        )
        return Leaf(
            zeros,
            zeros,
            data.raw_value,
            logits,
            data.embedding,
            data.is_chance,
            actions,
            self.is_cut,
        )

    def action(self, games: Array, nodes: Array | int, slots: Array) -> Array:
        """Returns the action in each of some slots."""
        return slots if self.actions is None else self.actions[games, nodes, slots].astype("int32")

    def below(self, is_match: Array, limit: int) -> Self:
        """Returns the subtree of the most visited node that `is_match` [B, N] marks, if any.

        It is cut to its `limit` oldest nodes, whose edges keep all their visits.
        """
        nodes, games = jnp.arange(self.beyond, dtype=jnp.int32), self.games[:, None]
        visits = self.nodes.read().visits
        best = jnp.argmax(jnp.where(is_match & (nodes != ROOT), visits, 0), axis=1)
        is_below = (nodes == best[:, None]) & (nodes != ROOT)
        ancestors = jnp.maximum(self.data.read().parent, ROOT)
        for _ in range(self.beyond.bit_length()):
            is_below |= is_below[games, ancestors]
            ancestors = ancestors[games, ancestors]
        # A node comes after its parent, so keeping the oldest keeps a connected tree.
        places = jnp.cumsum(is_below, axis=1, dtype=jnp.int32) - 1
        is_kept = is_below & (places < limit)
        new = jnp.pad(jnp.where(is_kept, places, NONE), [(0, 0), (0, 1)], constant_values=NONE)
        old = jax.vmap(lambda kept: jnp.nonzero(kept, size=self.beyond)[0])(is_kept)
        kept = take(self.replace(is_cut=None, noise=None), (games, old))
        data: NodeData = kept.data.read()
        kept = kept.replace(
            data=Packed.of(data._replace(parent=new[games, data.parent]), 2),
            children=new[games[..., None], kept.children],
        )
        like = take(Leaf(*data[2:5], kept.logits, *data[5:], kept.actions), (slice(None), ROOT))
        nothing = self.empty(like, self.beyond, self.pending is not None)
        is_used = nodes < is_kept.sum(axis=1, keepdims=True)
        return select(is_used, kept, nothing).replace(is_cut=self.is_cut)

    def to_mctx(self, num_actions: int) -> mctx.Tree:
        """Returns the same trees as mctx has them, with a column for each of `num_actions`."""
        games, data = self.games[:, None], self.data.read()
        (visits, values), (edge_visits, q) = self.nodes.read(), self.edges.read()
        nodes = repeat(jnp.arange(self.beyond, dtype=jnp.int32), len(games))
        # An edge that ends the game has a node for each of its visits, and gets the last.
        edges = games, jnp.where(data.parent == NONE, self.beyond, data.parent), data.slot
        children = self.children.at[edges].max(nodes, mode="drop")

        linked = games[..., None], jnp.where(children == NONE, self.beyond, children)
        visits = visits.at[linked].max(edge_visits, mode="drop")  # reuse may have cut the last

        def of_child(column: Array, otherwise: Array | float) -> Array:
            return jnp.where(children == NONE, otherwise, column[games[..., None], children])

        def by_action(by_slot: Array, rest: Any) -> Array:
            if self.actions is None:
                return by_slot
            spread = jnp.full((*nodes.shape, num_actions), rest, by_slot.dtype)
            at = games[..., None], nodes[..., None], self.actions
            return spread.at[at].set(by_slot, mode="drop", wrap_negative_indices=False)

        logits = by_action(self.logits, MASKED)
        actions = self.action(games, data.parent, data.slot)
        is_whole = True if self.is_cut is None else ~self.is_cut[:, None]
        return mctx.Tree(
            node_visits=visits,
            raw_values=data.raw_value,
            node_values=jnp.where(is_whole, values, jnp.nan),
            parents=data.parent,
            action_from_parent=jnp.where(data.parent == NONE, NONE, actions),
            children_index=by_action(children, NONE),
            children_prior_logits=logits,
            children_visits=by_action(edge_visits, 0),
            children_rewards=by_action(of_child(data.reward, q), 0),
            children_discounts=by_action(of_child(data.discount, 0), 0),
            children_values=by_action(of_child(values, 0), 0),
            embeddings=data.embedding,
            root_invalid_actions=logits[:, ROOT] == MASKED,
            extra_data=self.noise,
        )


def node_data(leaf: Leaf, parent: Array, slot: Array) -> NodeData:
    """Returns what a node keeps of a leaf that hangs from this `slot` of a `parent`."""
    return NodeData(
        parent, slot, leaf.reward, leaf.discount, leaf.value, leaf.embedding, leaf.is_chance
    )
