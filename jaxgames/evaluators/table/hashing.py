"""Open addressing for a batch. A hash only proposes slots: each holds its whole key.

Saved tables depend on the order in which slots are tried, so it must never change.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.core.hashing import digest, random_bits
from jaxgames.core.words import Word, unsigned

_Carry = tuple[Any, ...]  # the attempt, which keys are pending, their rows, and any table

_MOST_TRIES = 64  # in a table four fifths full, fewer than one key in a million needs more


def find(stored: Word, keys: Word, wanted: Array) -> Array:
    """Returns int32[B]: the row of `stored` [N, words] that holds each key, or N if none does."""
    hashes, nowhere = _hashes(keys), len(stored)

    def try_next(carry: _Carry) -> _Carry:
        attempt, pending, found = carry
        slots = _slots(hashes, attempt, len(stored))
        is_match = pending & (stored[slots] == keys).all(axis=1)
        is_taken = _top(stored)[slots, -1] != 0
        return attempt + 1, pending & is_taken & ~is_match, jnp.where(is_match, slots, found)

    start: _Carry = jnp.int32(0), wanted, jnp.full(len(keys), nowhere, jnp.int32)
    return lax.while_loop(_is_pending, try_next, start)[2]


def insert(stored: Word, keys: Word, wanted: Array) -> tuple[Word, Array]:
    """Finds each key's row, and gives a new key a free one. N means that there was no room."""
    hashes, nowhere = _hashes(keys), len(stored)
    # These lack the top bit that every key has. Keys that meet on one row write their claims
    # there first, since two rows that are written at once could end up interleaved.
    claims = unsigned(jnp.arange(1, len(keys) + 1))

    def try_next(carry: _Carry) -> _Carry:
        attempt, pending, found, stored = carry
        slots = _slots(hashes, attempt, len(stored))
        (*rest, top), structure = jax.tree.flatten(stored)
        top = top.at[jnp.where(pending, slots, nowhere), -1].max(claims, mode="drop")
        rows = jnp.where(top[slots, -1] == claims, slots, nowhere)
        stored = jax.tree.unflatten(structure, [*rest, top])
        stored = jax.tree.map(lambda old, new: old.at[rows].set(new, mode="drop"), stored, keys)
        is_match = pending & (stored[slots] == keys).all(axis=1)
        return attempt + 1, pending & ~is_match, jnp.where(is_match, slots, found), stored

    start: _Carry = jnp.int32(0), wanted, jnp.full(len(keys), nowhere, jnp.int32), stored
    *_, found, stored = lax.while_loop(_is_pending, try_next, start)
    return stored, found


def _hashes(keys: Word) -> Word:
    return digest([keys[:, number] for number in range(keys.shape[1])])


def _top(stored: Word) -> Array:
    """Returns the array that holds the words' top bits."""
    return jax.tree.leaves(stored)[-1]


def _slots(hashes: Word, attempt: Array, rows: int) -> Array:
    return unsigned((random_bits(hashes, attempt) >> 32) * rows >> 32).astype(jnp.int32)


def _is_pending(carry: _Carry) -> Array:
    attempt, pending, *_ = carry
    return (attempt < _MOST_TRIES) & pending.any()
