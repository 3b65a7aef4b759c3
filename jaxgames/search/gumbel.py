"""Gumbel search: Danihelka et al., "Policy improvement by planning with Gumbel", ICLR 2022."""

import functools
import math
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import mctx
import numpy as np
from jax import Array

from jaxgames.base.devices import is_cpu
from jaxgames.base.frozen import Count, NonNegative
from jaxgames.core.decision import Decision
from jaxgames.core.sampling import MASKED, first_maximum, mask_logits
from jaxgames.search.mcts import TreeSearch
from jaxgames.search.node import Node

# mctx's rules divide integers, which with 64-bit types on would make them compute in float64.
_in_32_bits = functools.partial(jax.enable_x64, False)


class _Noise(NamedTuple):
    tie_breaks: Array
    root_gumbel: Array  # under the name that mctx reads


class Gumbel(TreeSearch):
    """Gumbel AlphaZero's search, which improves on its policy even with very few simulations.

    `select_root` is sequential halving, and `select` serves the nodes below. The root's noise picks
    the candidates and the move, and stays out of the policy.

    Attributes:
        simulations: New nodes for each move.
        candidates: The root's moves that enter the halving.
        gumbel_scale: The noise. 1 samples the candidates from the policy, as self-play should.
        q_transform: `rescaled` has Q in [0, 1] among siblings; `raw` has it in [-1, 1]. In a game
            with chance, where a narrow range is mostly the dice, one below 1 is not stretched.
        value_scale: How much Q counts against the logits.
    """

    candidates: Count = 16
    gumbel_scale: NonNegative = 0.0
    q_transform: Literal["raw", "rescaled"] = "rescaled"
    value_scale: NonNegative = 0.1

    # Below the root its rule keeps to one line, so several simulations would find the same leaf.
    _IS_ONE_LEAF_A_MOVE = True
    _OFF_AT_ZERO = ("gumbel_scale",)

    def root_noise(self, key: Array, logits: Array) -> Array:
        if self._is_off("gumbel_scale"):
            return logits
        return logits + self.gumbel_scale * jax.random.gumbel(key, logits.shape, jnp.float32)

    def select_root(self, root: Node) -> Array:
        most = min(self.candidates, len(root.logits))
        if not is_cpu():  # where mctx's form takes fewer kernels
            with _in_32_bits():
                return mctx.gumbel_muzero_root_action_selection(
                    None,
                    root.tree,
                    root.index,
                    num_simulations=self.simulations,
                    max_num_considered_actions=most,
                    qtransform=lambda tree, index: self._q(root),
                )
        # On a CPU, that spends half of its time in `argmax`.
        schedules = np.stack([_halving(count, self.simulations) for count in range(most + 1)])
        count = jnp.minimum(root.legal.sum(dtype=jnp.int32), most)
        is_due = root.legal & (root.visits == jnp.asarray(schedules)[count, root.total_visits - 1])
        with _in_32_bits():
            scores = root.tree.extra_data.root_gumbel + root.logits + self._q(root)
        return first_maximum(jnp.where(is_due, jnp.maximum(scores, -1e9), -jnp.inf))

    def select(self, node: Node) -> Array:
        # mctx's interior rule, which spends a third of its time in `argmax`.
        with _in_32_bits():
            improved = jax.nn.softmax(node.logits + self._q(node))
            return first_maximum(improved - node.visits / (1 + node.visits.sum()))

    def decide(self, key: Array, root: Node) -> Decision:
        with _in_32_bits():
            improved = root.logits + self._q(root)
        noisy = improved + root.tree.extra_data.root_gumbel
        action = first_maximum(jnp.where(root.visits == root.visits.max(), noisy, -jnp.inf))
        return Decision(action, jax.nn.softmax(mask_logits(improved, root.legal)), root.q[action])

    def _prepare_root(self, key: Array, logits: Array) -> tuple[Array, Any]:
        noise = jnp.where(logits > MASKED, self.root_noise(key, logits) - logits, 0)
        tie_breaks = jax.random.bits(jax.random.fold_in(key, 1), logits.shape, jnp.uint32)
        return logits, _Noise(tie_breaks, noise.astype(jnp.float32))

    @property
    def _select_first(self) -> Callable[[Array], Array] | None:
        return first_maximum if type(self).select is Gumbel.select else None

    def _q(self, node: Node) -> Array:
        return mctx.qtransform_completed_by_mix_value(
            node.tree,
            node.index,
            value_scale=self.value_scale,
            rescale_values=self.q_transform == "rescaled",
            epsilon=1e-8 if node.is_chance is None else 1.0,
        )


def _halving(candidates: int, simulations: int) -> np.ndarray:
    """Returns, for each simulation, how many visits the move that it takes has had before.

    Each phase of sequential halving has an equal share of them, for half as many moves as the last.
    """
    phases, left = max(1, math.ceil(math.log2(max(candidates, 1)))), max(candidates, 1)
    widths: list[int] = []  # of the rounds, in each of which every move that is left has one visit
    while sum(widths) < simulations:
        widths += [left] * max(1, simulations // (phases * left))
        left = max(2, left // 2)
    return np.repeat(np.arange(len(widths), dtype=np.int32), widths)[:simulations]
