"""Gumbel search: Danihelka et al., "Policy improvement by planning with Gumbel", ICLR 2022."""

import functools
from typing import Any, Literal

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from jaxgames.base.frozen import Count, NonNegative
from jaxgames.core.decision import Decision
from jaxgames.core.sampling import first_maximum, mask_logits
from jaxgames.core.state import State
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.tree import ROOT

# mctx's rules divide integers, which with 64-bit types on would make them compute in float64.
_in_32_bits = functools.partial(jax.enable_x64, False)


class Gumbel(TreeSearch):
    """Sequential halving at the root, by mctx's selection rules."""

    candidates: Count = 16  # root moves that enter the halving
    gumbel_scale: NonNegative = 0.0  # 1 samples the candidates, as self-play should
    q_transform: Literal["raw", "rescaled"] = "rescaled"
    value_scale: NonNegative = 0.1  # how much Q counts against the logits

    def _add_noise(self, key: Array, logits: Array) -> tuple[Array, Any]:
        noise = self.gumbel_scale * jax.random.gumbel(key, logits.shape, jnp.float32)
        return logits, mctx.GumbelMuZeroExtraData(root_gumbel=noise)

    def _select_root(self, tree: mctx.Tree) -> Array:
        with _in_32_bits():
            return mctx.gumbel_muzero_root_action_selection(
                None,
                tree,
                jnp.int32(ROOT),
                num_simulations=self.simulations,
                max_num_considered_actions=min(self.candidates, tree.num_actions),
                qtransform=self._q,
            )

    def _select(self, tree: mctx.Tree, node: Array) -> Array:
        # mctx's interior rule, which spends a third of its time in `argmax`.
        with _in_32_bits():
            visits = tree.children_visits[node]
            improved = jax.nn.softmax(tree.children_prior_logits[node] + self._q(tree, node))
            return first_maximum(improved - visits / (1 + visits.sum()))

    def _first_choices(self, tree: mctx.Tree, nodes: Array, logits: Array) -> Array:
        return first_maximum(logits)

    def _decide(self, key: Array, tree: mctx.Tree, state: State) -> Decision:
        visits = tree.children_visits[ROOT]
        with _in_32_bits():
            improved = tree.children_prior_logits[ROOT] + self._q(tree, ROOT)
        finalists = jnp.where(
            visits == visits.max(), improved + tree.extra_data.root_gumbel, -jnp.inf
        )
        action = jnp.argmax(finalists).astype(jnp.int32)
        policy = jax.nn.softmax(mask_logits(improved, ~tree.root_invalid_actions))
        return Decision(action, policy, tree.qvalues(ROOT)[action])

    def _mctx(
        self,
        key: Array,
        root: mctx.RootFnOutput,
        expand: mctx.RecurrentFn,
        invalid: Array,
        extra: Any,
    ) -> mctx.Tree:
        return mctx.gumbel_muzero_policy(
            None,
            key,
            root,
            expand,
            self.simulations,
            invalid,
            qtransform=self._q,
            max_num_considered_actions=min(self.candidates, invalid.shape[1]),
            gumbel_scale=self.gumbel_scale,
        ).search_tree

    def _q(self, tree: mctx.Tree, node: Array | int) -> Array:
        return mctx.qtransform_completed_by_mix_value(
            tree, node, value_scale=self.value_scale, rescale_values=self.q_transform == "rescaled"
        )
