"""Open addressing for a batch. A hash only proposes slots: each holds its whole key.

Saved tables depend on the order in which slots are tried, so it must never change.
"""

import jax.numpy as jnp
from jax import Array, lax

from jaxgames.core.bitboard import digest, random_bits

_Carry = tuple[Array, ...]  # the attempt, which keys are pending, their rows, and any table

_MOST_TRIES = 64  # in a table four fifths full, fewer than one key in a million needs more


def find(stored: Array, keys: Array, wanted: Array) -> Array:
    """int32[B]: the row of `stored` [N, words] that holds each key, or N if none does."""
    hashes, nowhere = digest(list(keys.T)), len(stored)

    def try_next(carry: _Carry) -> _Carry:
        attempt, pending, found = carry
        slots = _slots(hashes, attempt, len(stored))
        is_match = pending & (stored[slots] == keys).all(axis=1)
        is_taken = stored[slots, -1] != 0
        return attempt + 1, pending & is_taken & ~is_match, jnp.where(is_match, slots, found)

    start: _Carry = jnp.int32(0), wanted, jnp.full(len(keys), nowhere, jnp.int32)
    return lax.while_loop(_is_pending, try_next, start)[2]


def insert(stored: Array, keys: Array, wanted: Array) -> tuple[Array, Array]:
    """The same, but gives each new key a free row. N means that there was no room."""
    hashes, nowhere = digest(list(keys.T)), len(stored)
    # These lack the top bit that every key has. Keys that meet on one row write their tickets
    # there first, since two rows that are written at once could end up interleaved.
    tickets = jnp.arange(1, len(keys) + 1, dtype=jnp.uint64)

    def try_next(carry: _Carry) -> _Carry:
        attempt, pending, found, stored = carry
        slots = _slots(hashes, attempt, len(stored))
        stored = stored.at[jnp.where(pending, slots, nowhere), -1].max(tickets, mode="drop")
        is_winner = stored[slots, -1] == tickets
        stored = stored.at[jnp.where(is_winner, slots, nowhere)].set(keys, mode="drop")
        is_match = pending & (stored[slots] == keys).all(axis=1)
        return attempt + 1, pending & ~is_match, jnp.where(is_match, slots, found), stored

    start: _Carry = jnp.int32(0), wanted, jnp.full(len(keys), nowhere, jnp.int32), stored
    *_, found, stored = lax.while_loop(_is_pending, try_next, start)
    return stored, found


def _slots(hashes: Array, attempt: Array, rows: int) -> Array:
    return ((random_bits(hashes, attempt) >> 32) * rows >> 32).astype(jnp.int32)


def _is_pending(carry: _Carry) -> Array:
    attempt, pending, *_ = carry
    return (attempt < _MOST_TRIES) & pending.any()
