"""The transposition table. A hash only chooses the slot: each entry holds its whole position."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array, lax

from jaxgames.core.bitboard import digest
from jaxgames.core.game import Game
from jaxgames.core.state import State

_LARGEST = 2**22  # entries
# Positions with different numbers of stones use different parts of the table, so that the few
# costly entries near the root are not overwritten by the many near the leaves.
_PARTS = 16


class Entry(NamedTuple):
    """What is known of a position."""

    lower: Array  # float32 bounds on the mover's score
    upper: Array
    action: Array  # int32: the best move so far, or -1


def blank(game: Game, state: State) -> Array:
    """uint64[entries, words]: the entry's three fields in two words, and then the position."""
    entries = min(_LARGEST, _PARTS * 3**game.num_points)
    return jnp.zeros((entries, 2 + len(_words(game, state))), jnp.uint64)


def look_up(table: Array, game: Game, state: State) -> Entry:
    """The position's entry, or one that says nothing."""
    slot, identity = _locate(table, game, state)
    row = table[slot]
    is_found = (row[1] != 0) & jnp.all(row[2:] == identity)
    lower, upper = lax.bitcast_convert_type(row[0], jnp.float32)
    return Entry(
        lower=jnp.where(is_found, lower, -jnp.inf),
        upper=jnp.where(is_found, upper, jnp.inf),
        action=jnp.where(is_found, row[1].astype(jnp.int32) - 2, -1),
    )


def store(table: Array, game: Game, state: State, entry: Entry) -> Array:
    """Writes over whatever the slot held."""
    slot, identity = _locate(table, game, state)
    bounds = lax.bitcast_convert_type(jnp.stack([entry.lower, entry.upper]), jnp.uint64)
    row = jnp.concatenate([jnp.stack([bounds, (entry.action + 2).astype(jnp.uint64)]), identity])
    return lax.dynamic_update_index_in_dim(table, row, slot, axis=0)


def _locate(table: Array, game: Game, state: State) -> tuple[Array, Array]:
    words = _words(game, state)
    per_part = len(table) // _PARTS
    slot = state.empty.count() % _PARTS * per_part + (digest(words) % per_part).astype(jnp.int32)
    return slot, jnp.stack(words)


def _words(game: Game, state: State) -> list[Array]:
    def as_integers(leaf: Array) -> Array:
        is_real = jnp.issubdtype(leaf.dtype, jnp.floating)
        return lax.bitcast_convert_type(leaf, f"uint{8 * leaf.itemsize}") if is_real else leaf

    leaves = (as_integers(jnp.ravel(leaf)).astype(jnp.uint64) for leaf in game.identity(state))
    return [word for leaf in leaves for word in leaf]
