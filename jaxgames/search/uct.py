"""UCT: Kocsis and Szepesvári, "Bandit based Monte-Carlo planning", ECML 2006."""

from typing import Any

import jax.numpy as jnp
import mctx
from jax import Array

from jaxgames.base.frozen import Count, NonNegative
from jaxgames.core.sampling import MASKED
from jaxgames.evaluators.base import Evaluator
from jaxgames.evaluators.rollout import Rollout
from jaxgames.search.puct import VisitSearch


class Uct(VisitSearch):
    """Tries each move once, then scores it `Q + c_uct * sqrt(ln(node's N) / move's N)`."""

    evaluator: Evaluator = Rollout()
    simulations: Count = 1000
    sensible: bool = True
    c_uct: NonNegative = 1.0

    def _scores(self, tree: mctx.Tree, node: Array) -> Array:
        visits = tree.children_visits[node]
        bonus = jnp.sqrt(jnp.log(tree.node_visits[node].astype(jnp.float32)) / visits)
        scores = jnp.where(visits > 0, tree.qvalues(node) + self.c_uct * bonus, jnp.inf)
        return jnp.where(tree.children_prior_logits[node] > MASKED, scores, -jnp.inf)

    def _mctx(
        self,
        key: Array,
        root: mctx.RootFnOutput,
        expand: mctx.RecurrentFn,
        invalid: Array,
        extra: Any,
    ) -> mctx.Tree:
        return mctx.search(
            None,
            key,
            root=root,
            recurrent_fn=expand,
            root_action_selection_fn=lambda key, tree, node: self._select(tree, node),
            interior_action_selection_fn=lambda key, tree, node, depth: self._select(tree, node),
            num_simulations=self.simulations,
            invalid_actions=invalid,
            extra_data=extra,
        )
