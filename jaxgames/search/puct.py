"""PUCT, as in AlphaGo (Silver et al., Nature 529, 2016), and what it shares with UCT."""

from typing import Literal

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from jaxgames.base.frozen import Count, Fraction, Natural, NonNegative, Positive, Real
from jaxgames.core.decision import Decision
from jaxgames.core.sampling import MASKED, mask_logits
from jaxgames.search.mcts import TreeSearch, decide_by_visits
from jaxgames.search.node import Node


class VisitSearch(TreeSearch):
    """A search that decides by visits, and so may keep its subtree."""

    simulations: Count = 400
    temperature: NonNegative = 0.0
    temperature_plies: Natural = 0
    final_temperature: NonNegative = 0.0
    reuse: bool = False
    virtual_loss: Fraction = 0.1

    def decide(self, key: Array, root: Node) -> Decision:
        is_late = (self.temperature_plies > 0) & (root.state.ply >= self.temperature_plies)
        return decide_by_visits(
            key, root, jnp.where(is_late, self.final_temperature, self.temperature)
        )

    def _ignored(self) -> list[str]:
        ignored = ["final_temperature"] * (self.temperature_plies == 0)
        return ignored + ["virtual_loss"] * (self.leaves == 1)

    @property
    def _virtual_loss(self) -> float:
        return self.virtual_loss

    @property
    def _kept(self) -> int:
        return 1 + self.simulations * self.reuse


class Puct(VisitSearch):
    """AlphaZero's search, which selects by `Q + c_puct * P * sqrt(node's N) / (1 + move's N)`.

    Attributes:
        c_puct: How much the prior P counts against Q.
        q_transform: `raw` has Q in [-1, 1]; `rescaled` has it in [0, 1] among siblings.
        unvisited_value: The raw Q of a move that has no visit.
        unvisited_from_parent: Whether to add the node's own value to that. Without it, the side
            that is behind prefers every unvisited move, and spreads its search over all of them.
        dirichlet_fraction: The share of Dirichlet noise in the root's prior. Self-play needs some.
        dirichlet_alpha: That noise's concentration.
        simulations: New nodes for each move.
        temperature: Samples the move by `visits ** (1 / temperature)`; 0 takes the most visited.
        temperature_plies: If above 0, the ply from which `final_temperature` takes over.
        final_temperature: As above.
        reuse: Whether to keep the subtree from one move to the next, in `act`'s memory.
        virtual_loss: With `leaves` above 1, how a simulation counts until its leaf is evaluated:
            from 0, as a visit that changes no value, to 1, as a lost game.
    """

    c_puct: NonNegative = 1.5
    q_transform: Literal["raw", "rescaled"] = "raw"
    unvisited_value: Real = 0.0
    unvisited_from_parent: bool = True
    dirichlet_fraction: Fraction = 0.0
    dirichlet_alpha: Positive = 0.3

    _OFF_AT_ZERO = ("dirichlet_fraction",)

    def root_noise(self, key: Array, logits: Array) -> Array:
        if self._is_off("dirichlet_fraction"):
            return logits
        # In logarithms, since a gamma variate with a small alpha underflows.
        noise = jax.random.loggamma(key, self.dirichlet_alpha, logits.shape, jnp.float32)
        return jnp.logaddexp(
            jnp.log1p(-self.dirichlet_fraction) + jax.nn.log_softmax(logits),
            jnp.log(self.dirichlet_fraction)
            + jax.nn.log_softmax(mask_logits(noise, logits > MASKED)),
        )

    def select(self, node: Node) -> Array:
        weights = jnp.exp(node.logits)  # the largest is 1
        urge = self.c_puct * jnp.sqrt(node.total_visits.astype(jnp.float32)) / weights.sum()
        return node._highest(self._q(node.tree, node.index) + urge * weights / (1 + node.visits))

    def _ignored(self) -> list[str]:
        ignored = super()._ignored() + ["dirichlet_alpha"] * (self.dirichlet_fraction == 0)
        is_rescaled = self.q_transform == "rescaled"
        return ignored + ["unvisited_value", "unvisited_from_parent"] * is_rescaled

    def _q(self, tree: mctx.Tree, node: Array | int) -> Array:
        if self.q_transform == "rescaled":
            q = mctx.qtransform_by_parent_and_siblings(tree, node)
        else:
            unvisited = self.unvisited_value + self.unvisited_from_parent * tree.node_values[node]
            q = jnp.where(tree.children_visits[node] > 0, tree.qvalues(node), unvisited)
        return jnp.where(tree.children_prior_logits[node] > MASKED, q, -jnp.inf)
