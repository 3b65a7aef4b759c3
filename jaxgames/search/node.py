"""One node of a search tree, as the rules that a user may override see it."""

from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base.frozen import Frozen, take
from jaxgames.core.position import Position
from jaxgames.core.sampling import MASKED, first_maximum
from jaxgames.search.tree import NodeData, Tree


class Node(Frozen):
    """A position in one game's tree, with the statistics of its A moves.

    Values are for the side to move there. What a rule does not read costs nothing. In a game whose
    `max_legal` is below A, the arrays have only that many places, and `actions` names them.

    Attributes:
        tree: For mctx's `qtransform` functions. It holds no node but this one.
        actions: int32[A], the action at each place of the arrays, or -1.
        is_chance: bool, whether rolls leave it and no moves, or None in a game without chance.
    """

    tree: mctx.Tree
    actions: Array
    is_chance: Any

    @property
    def index(self) -> int:
        """This node's place in `tree`."""
        return 0

    @property
    def state(self) -> Position:
        """The position, without the history that superko needs."""
        return jax.tree.map(lambda column: column[self.index], self.tree.embeddings)

    @property
    def logits(self) -> Array:
        """float32[A]: the evaluator's, with the largest at 0 and illegal moves far below."""
        return self.tree.children_prior_logits[self.index]

    @property
    def prior(self) -> Array:
        """float32[A]: the softmax of the logits."""
        return jax.nn.softmax(self.logits)

    @property
    def legal(self) -> Array:
        """bool[A]: the moves that the search may try."""
        return self.logits > MASKED

    @property
    def visits(self) -> Array:
        """int32[A]: the simulations that have gone through each move."""
        return self.tree.children_visits[self.index]

    @property
    def q(self) -> Array:
        """float32[A]: each move's value so far, and 0 before its first visit."""
        return self.tree.qvalues(self.index)

    @property
    def total_visits(self) -> Array:
        """int32: the node's own visits, which are its moves' and the one that made it."""
        return self.tree.node_visits[self.index]

    @property
    def value(self) -> Array:
        """float32: the node's value so far, which is by default the mean of its simulations."""
        return self.tree.node_values[self.index]

    @property
    def raw_value(self) -> Array:
        """float32: what the evaluator said of the position."""
        return self.tree.raw_values[self.index]

    @property
    def key(self) -> Array:
        """A random key that changes with each visit, for a rule that samples."""
        return jax.random.fold_in(jax.random.key(self._tie_breaks()[0]), self.total_visits)

    def best(self, scores: Array) -> Array:
        """Returns the legal move with the highest of `scores` [A], breaking ties at random."""
        lowest = jnp.finfo(jnp.float32).min  # so that -inf and NaN still beat an illegal move
        return self._highest(jnp.where(self.legal, jnp.fmax(scores, lowest), -jnp.inf))

    def _highest(self, scores: Array) -> Array:
        """Picks as `best` does, from scores that are already -inf at illegal moves alone."""
        return first_maximum(jnp.where(scores == scores.max(), self._tie_breaks(), 0))

    def _tie_breaks(self) -> Array:
        # One draw a search breaks every tie in it, where mctx draws at each node that it passes.
        tree, drawn = self.tree, jax.tree.leaves(self.tree.extra_data)[0]
        place = tree.parents[self.index] * tree.num_actions + tree.action_from_parent[self.index]
        odd = place.astype(jnp.uint32) * jnp.uint32(0x9E3779B2) + 1
        return lax.bitcast_convert_type(drawn, jnp.uint32) * odd | 1


def view(tree: Tree, games: Any, nodes: Any, virtual_loss: ArrayLike) -> Node:
    """Returns a batch of nodes, in which pending visits have found what was expected, or lost."""
    at = (games, nodes) if isinstance(nodes, int) else jnp.broadcast_arrays(games, nodes)
    data: NodeData = tree.data.read(*at)
    (total, value), (visits, q), logits = (
        tree.nodes.read(*at),
        tree.edges.read(*at),
        tree.logits[*at],
    )
    if tree.pending is not None:
        pending = tree.pending[*at]
        expected = jnp.where(visits > 0, q, value[..., None])
        share_lost = virtual_loss * pending / jnp.maximum(visits + pending, 1)
        q = jnp.where(pending > 0, expected - share_lost * (1 + expected), q)
        total, visits = total + pending.sum(axis=-1, dtype=jnp.int32), visits + pending
    rows = mctx.Tree(
        node_visits=total,
        raw_values=data.raw_value,
        node_values=value,
        parents=data.parent,
        action_from_parent=data.slot,
        children_index=tree.children[*at],
        children_prior_logits=logits,
        children_visits=visits,
        children_rewards=q,
        children_discounts=jnp.zeros_like(q),
        children_values=jnp.zeros_like(q),
        embeddings=data.embedding,
        root_invalid_actions=None,
        extra_data=None,
    )
    alone = jax.tree.map(lambda column: jnp.expand_dims(column, total.ndim), rows)
    slots = jnp.broadcast_to(jnp.arange(logits.shape[-1], dtype=jnp.int32), logits.shape)
    return Node(
        tree=alone.replace(
            root_invalid_actions=logits == MASKED, extra_data=take(tree.noise, at[0])
        ),
        actions=slots if tree.actions is None else tree.actions[*at].astype(jnp.int32),
        is_chance=data.is_chance,
    )
