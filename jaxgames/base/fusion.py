"""Keeps XLA's CPU compiler from doing the same bit arithmetic many times over."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import Array, lax

Tree = TypeVar("Tree")


def once(tree: Tree) -> Tree:
    """Returns the same integers or bools, stored for their readers and not recomputed by each.

    On the CPU, XLA makes one kernel for each output array and copies all cheap arithmetic into
    every kernel that needs it: a dozen times, for a state of a dozen words. JAX 0.10 drops an
    `optimization_barrier` before that happens. But XLA never copies a division, and a divisor that
    only LLVM can see to be 1 makes the division free.
    """
    return lax.platform_dependent(tree, cpu=_divide_by_one, default=lambda tree: tree)


def _divide_by_one(tree: Tree) -> Tree:
    def divide(leaf: Array) -> Array:
        number = (
            leaf.astype(jax.dtypes.canonicalize_dtype(jnp.uint64)) if leaf.dtype == bool else leaf
        )
        return lax.div(number, (number | 1) & 1).astype(leaf.dtype)

    return jax.tree.map(divide, tree)
