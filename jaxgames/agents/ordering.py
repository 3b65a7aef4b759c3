"""Move ordering for depth-first searches, with no sort.

Each move gets an int32 sort key: its priority in the high bits and its action in the low ones. The
next move is then the highest key below the last one used, which is a plain vector maximum.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

FIRST, NONE = np.int32(2**31 - 1), np.int32(-(2**31))


def sort_keys(priorities: Array, actions: Array, num_actions: int) -> Array:
    """Makes int32 keys for `actions`, or NONE for any out of range. Of equals, the lower leads."""
    bits = lax.bitcast_convert_type(priorities, jnp.int32)
    in_order = bits ^ (bits >> 31 & FIRST)  # negative floats count downwards
    mask = _action_mask(num_actions)
    return jnp.where(actions < num_actions, in_order & ~mask | mask - 1 - actions, NONE)


def following(sort_keys: Array, last: Array) -> Array:
    """Returns the key after `last`, which starts as FIRST, or NONE when all are used."""
    return jnp.where(sort_keys < last[..., None], sort_keys, NONE).max(axis=-1)


def action_of(sort_key: Array, num_actions: int) -> Array:
    """Returns the action that a sort key stands for."""
    mask = _action_mask(num_actions)
    return mask - 1 - (sort_key & mask)


def _action_mask(num_actions: int) -> int:
    """Returns low bits with room for each action, so that no key is FIRST or NONE."""
    return 2 ** max(9, (num_actions + 1).bit_length()) - 1
