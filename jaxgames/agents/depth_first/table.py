"""The transposition table. A hash only chooses the slot: each entry holds its whole position."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.memory import bytes_of
from jaxgames.core.hashing import identity_words, row_hash
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.games.placement.state import State

# Positions with different numbers of stones use different parts of the table, so that the few
# costly entries near the root are not overwritten by the many near the leaves.
_PARTS = 16
_MOST_BYTES = 2**30


class Entry(NamedTuple):
    """What is known of a position."""

    lower: Array  # float32 bounds on the mover's score
    upper: Array
    action: Array  # int32: the best move so far, or -1
    depth: Array  # int32: that of the search which found the bounds; never 0


def empty(game: Rules, state: Position, most: int) -> Array:
    """Makes unsigned [entries, words]: an entry's fields in 16 bytes, and then the position."""
    entries = min(most, _PARTS * 3**game.num_points) if game.places_stones else most
    row = jax.eval_shape(
        _row, Entry(jnp.float32(0), jnp.float32(0), jnp.int32(0), jnp.int32(0)), _words(game, state)
    )
    entries = min(entries, _MOST_BYTES // bytes_of(row))
    return jnp.zeros((entries, len(row)), row.dtype)


def look_up(table: Array, game: Rules, state: Position, depth: Array) -> Entry:
    """Returns the position's entry, or a blank one. One of another depth gives only its move."""
    words = _words(game, state)
    fields, identity = jnp.split(table[_slot(table, state, words)], [-len(words) % table.shape[1]])
    lower, upper, action, stored_depth = lax.bitcast_convert_type(fields, jnp.int32).ravel()
    is_found = (stored_depth != 0) & jnp.all(identity == words)
    has_bounds = is_found & (stored_depth == depth)
    return Entry(
        lower=jnp.where(has_bounds, lax.bitcast_convert_type(lower, jnp.float32), -jnp.inf),
        upper=jnp.where(has_bounds, lax.bitcast_convert_type(upper, jnp.float32), jnp.inf),
        action=jnp.where(is_found, action, -1),
        depth=depth,
    )


def store(table: Array, game: Rules, state: Position, entry: Entry) -> Array:
    """Writes over whatever the slot held."""
    words = _words(game, state)
    return lax.dynamic_update_index_in_dim(table, _row(entry, words), _slot(table, state, words), 0)


def _row(entry: Entry, words: Array) -> Array:
    bounds = (lax.bitcast_convert_type(bound, jnp.int32) for bound in (entry.lower, entry.upper))
    fields = jnp.stack([*bounds, entry.action, entry.depth])
    fields = fields.reshape(2, 2) if words.itemsize == 8 else fields
    return jnp.concatenate([lax.bitcast_convert_type(fields, words.dtype), words])


def _slot(table: Array, state: Position, words: Array) -> Array:
    if not isinstance(state, State):
        return (row_hash(words) % len(table)).astype(jnp.int32)
    per_part = len(table) // _PARTS
    return state.empty.count() % _PARTS * per_part + (row_hash(words) % per_part).astype(jnp.int32)


def _words(game: Rules, state: Position) -> Array:
    return identity_words([game.identity(state), state.rolling])
