"""One node of a search tree, as the rules that a user may override see it."""

import jax
import jax.numpy as jnp
import mctx
from jax import Array, lax

from jaxgames.base.frozen import Frozen
from jaxgames.core.sampling import MASKED, first_maximum
from jaxgames.core.state import State


class Node(Frozen):
    """A position in one game's tree, with the statistics of its A moves.

    Values are for the side to move there. What a rule does not read costs nothing.

    Attributes:
        tree: For mctx's `qtransform` functions. It may hold no node but this one.
        index: This node's place in `tree`.
    """

    tree: mctx.Tree
    index: Array | int

    @property
    def state(self) -> State:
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
        """The same, of scores that are already -inf at illegal moves alone."""
        return first_maximum(jnp.where(scores == scores.max(), self._tie_breaks(), 0))

    def _tie_breaks(self) -> Array:
        # One draw a search breaks every tie in it, where mctx draws at each node that it passes.
        tree, drawn = self.tree, jax.tree.leaves(self.tree.extra_data)[0]
        place = tree.parents[self.index] * tree.num_actions + tree.action_from_parent[self.index]
        odd = place.astype(jnp.uint32) * jnp.uint32(0x9E3779B2) + 1
        return lax.bitcast_convert_type(drawn, jnp.uint32) * odd | 1
