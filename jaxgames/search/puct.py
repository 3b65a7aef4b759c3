"""Searches that play their most visited move: PUCT, as in AlphaGo, and UCT.

PUCT follows Silver et al., Nature 529, 2016; UCT follows Kocsis and Szepesvári, ECML 2006.
"""

from typing import Any, Literal

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from jaxgames.base.frozen import Count, Fraction, Natural, NonNegative, Positive, Real, SettingError
from jaxgames.core.decision import Decision
from jaxgames.core.sampling import MASKED, choose, first_maximum, mask_logits
from jaxgames.core.state import State
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.tree import ROOT


class VisitSearch(TreeSearch):
    """Selects the move with the highest score, and in the end decides by visits."""

    simulations: Count = 400
    temperature: NonNegative = 0.0  # samples in proportion to visits ** (1 / temperature)
    temperature_plies: Natural = 0  # if above 0, `final_temperature` takes over at this ply
    final_temperature: NonNegative = 0.0
    reuse: bool = False  # keep the subtree from one move to the next

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.reuse and self.engine == "mctx":
            raise SettingError("reuse needs engine=jaxgames: mctx starts every search afresh")

    def _scores(self, tree: mctx.Tree, node: Array) -> Array:
        """float32[A], minus infinity on masked moves."""
        raise NotImplementedError

    def _add_noise(self, key: Array, logits: Array) -> tuple[Array, Any]:
        # One draw a search breaks every tie in it, where mctx draws at each node that it passes.
        return logits, jax.random.bits(key, logits.shape, jnp.uint32)

    def _select(self, tree: mctx.Tree, node: Array) -> Array:
        scores = self._scores(tree, node)
        place = (tree.parents[node] * tree.num_actions + tree.action_from_parent[node]).astype(
            jnp.uint32
        )
        lots = tree.extra_data * (place * jnp.uint32(0x9E3779B2) + 1) | 1
        return first_maximum(jnp.where(scores == scores.max(), lots, 0))

    def _decide(self, key: Array, tree: mctx.Tree, state: State) -> Decision:
        # A kept subtree may have been reached without the ko that now forbids one of its moves.
        visits = jnp.where(tree.root_invalid_actions, 0, tree.children_visits[ROOT]).astype(
            jnp.float32
        )
        q = tree.qvalues(ROOT)
        is_late = (self.temperature_plies > 0) & (state.ply >= self.temperature_plies)
        temperature = jnp.where(is_late, self.final_temperature, self.temperature)
        best = choose(key, mask_logits(q, visits == visits.max()))
        sampled = choose(key, mask_logits(jnp.log(visits), visits > 0), temperature)
        return Decision(
            jnp.where(temperature > 0, sampled, best),
            visits / jnp.maximum(visits.sum(), 1),
            q[best],
        )

    @property
    def _kept(self) -> int:
        return 1 + self.simulations * self.reuse


class Puct(VisitSearch):
    """Scores a move `Q + c_puct * P * sqrt(N of the node) / (1 + N of the move)`."""

    c_puct: NonNegative = 1.5
    q_transform: Literal["raw", "rescaled"] = "raw"  # in [-1, 1], or mctx's [0, 1] among siblings
    unvisited_value: Real = 0.0  # the raw Q of a move that has no visit
    unvisited_from_parent: bool = False  # add the node's own value to that
    dirichlet_fraction: Fraction = 0.0
    dirichlet_alpha: Positive = 0.3

    def _add_noise(self, key: Array, logits: Array) -> tuple[Array, Any]:
        noise_key, tie_key = jax.random.split(key)
        allowed = logits > MASKED
        # In logarithms, since a gamma variate with a small alpha underflows.
        noise = jax.random.loggamma(noise_key, self.dirichlet_alpha, logits.shape, jnp.float32)
        mixed = jnp.logaddexp(
            jnp.log1p(-self.dirichlet_fraction) + jax.nn.log_softmax(logits),
            jnp.log(self.dirichlet_fraction) + jax.nn.log_softmax(mask_logits(noise, allowed)),
        )
        return super()._add_noise(tie_key, mask_logits(mixed, allowed))

    def _scores(self, tree: mctx.Tree, node: Array) -> Array:
        weights = jnp.exp(tree.children_prior_logits[node])  # `mask_logits` made the largest 0
        urge = self.c_puct * jnp.sqrt(tree.node_visits[node].astype(jnp.float32)) / weights.sum()
        return self._q(tree, node) + urge * weights / (1 + tree.children_visits[node])

    def _mctx(
        self,
        key: Array,
        root: mctx.RootFnOutput,
        expand: mctx.RecurrentFn,
        invalid: Array,
        extra: Any,
    ) -> mctx.Tree:
        return mctx.muzero_policy(
            None,
            key,
            root,
            expand,
            self.simulations,
            invalid,
            qtransform=self._q,
            dirichlet_fraction=0.0,  # ours is in the root already, on legal moves only
            pb_c_init=self.c_puct,
            pb_c_base=1e30,  # removes MuZero's logarithmic term
        ).search_tree

    def _q(self, tree: mctx.Tree, node: Array) -> Array:
        if self.q_transform == "rescaled":
            q = mctx.qtransform_by_parent_and_siblings(tree, node)
        else:
            unvisited = self.unvisited_value + self.unvisited_from_parent * tree.node_values[node]
            q = jnp.where(tree.children_visits[node] > 0, tree.qvalues(node), unvisited)
        return jnp.where(tree.children_prior_logits[node] > MASKED, q, -jnp.inf)
