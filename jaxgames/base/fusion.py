"""Tells XLA's CPU compiler where one kernel should end and the next begin."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend import core
from jax.interpreters.partial_eval import dce_jaxpr

from jaxgames.base.devices import is_cpu

Tree = TypeVar("Tree")

# What XLA can compile inside one kernel. Scatters, sorts, and calls of its libraries are not.
_PLAIN = """
    abs add and argmax argmin bitcast_convert_type broadcast_in_dim clamp clz concatenate cond
    convert_element_type copy cumsum custom_jvp_call div dynamic_slice dynamic_update_slice eq exp
    gather ge gt integer_pow iota jit le log logistic lt lt_to max min mul ne neg not or pad
    platform_index population_count reduce_and reduce_max reduce_min reduce_or reduce_sum rem
    reshape rev scan select_n shift_left shift_right_arithmetic shift_right_logical sign slice
    split sqrt squeeze stack sub tanh tile transpose unstack while xla_metadata_value xor
"""
_LIBRARY_SUM = 4096  # from this many numbers on, XLA hands a reduction to a library


def once(tree: Tree) -> Tree:
    """Returns the same integers or bools, stored for their readers and not recomputed by each.

    On the CPU, XLA makes one kernel for each output array and copies all cheap arithmetic into
    every kernel that needs it: a dozen times, for a state of a dozen words. JAX 0.10 drops an
    `optimization_barrier` before that happens. But XLA never copies a division, and a divisor that
    only LLVM can see to be 1 makes the division free.
    """
    return lax.platform_dependent(tree, cpu=_divide_by_one, default=lambda tree: tree)


def apart(function: Callable[..., Array], *arguments: Any) -> Array:
    """Returns `function(*arguments)`, which a CPU fuses with nothing before it or after it.

    A kernel that ends by reshaping its array is not vectorised, and `once` does not prevent that.
    """
    array = jax.jit(functools.partial(function))(*arguments)
    return set_xla_metadata(array, inlineable="false") if is_cpu() else array


def in_one_kernel(function: Callable[..., Tree], *arguments: Any) -> Tree:
    """Returns `function(*arguments)`, which a CPU runs as one kernel if its operations allow that.

    XLA runs a loop by calling a kernel for each of its operations, and where the arrays are tiny
    the calls take most of the time. It compiles a loop whole only if that touches very few bytes.
    The mark that it then sets works on any call. But XLA aborts if such a call has an argument
    that it does not use. So call this in a `while_loop`, and not in a `scan`, which drops unused
    results and so leaves their arguments unused.
    """
    jitted = jax.jit(functools.partial(function))
    leaves, structure = jax.tree.flatten(jitted(*arguments))
    used, _ = dce_jaxpr(jitted.trace(*arguments).jaxpr.jaxpr, [True] * len(leaves))
    if is_cpu() and _is_plain(used):
        leaves[0] = set_xla_metadata(leaves[0], xla_cpu_small_call="true", inlineable="false")
    return jax.tree.unflatten(structure, leaves)


def _is_plain(program: core.Jaxpr) -> bool:
    for step in program.eqns:
        name = step.primitive.name
        is_long = name.startswith(("reduce", "cum")) and _size(step.invars[0].aval) >= _LIBRARY_SUM
        if is_long or name not in _PLAIN.split():
            return False
    return all(map(_is_plain, core.subjaxprs(program)))


def _size(array: Any) -> int:
    return int(np.prod(array.shape))


def _divide_by_one(tree: Tree) -> Tree:
    def divide(leaf: Array) -> Array:
        number = (
            leaf.astype(jax.dtypes.canonicalize_dtype(jnp.uint64)) if leaf.dtype == bool else leaf
        )
        return lax.div(number, (number | 1) & 1).astype(leaf.dtype)

    return jax.tree.map(divide, tree)
