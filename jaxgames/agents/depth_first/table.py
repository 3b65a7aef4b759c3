"""The transposition table. A hash only chooses the slot: each entry holds its whole position."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.core.game import Game
from jaxgames.core.hashing import digest
from jaxgames.core.state import State
from jaxgames.core.words import unsigned, word

# Positions with different numbers of stones use different parts of the table, so that the few
# costly entries near the root are not overwritten by the many near the leaves.
_PARTS = 16


class Entry(NamedTuple):
    """What is known of a position."""

    lower: Array  # float32 bounds on the mover's score
    upper: Array
    action: Array  # int32: the best move so far, or -1
    depth: Array  # int32: that of the search which found the bounds; never 0


def empty(game: Game, state: State, most: int) -> Array:
    """Unsigned [entries, words]: an entry's four fields in 16 bytes, and then the position."""
    entries = min(most, _PARTS * 3**game.num_points)
    row = jax.eval_shape(
        _row, Entry(jnp.float32(0), jnp.float32(0), jnp.int32(0), jnp.int32(0)), _words(game, state)
    )
    return jnp.zeros((entries, len(row)), row.dtype)


def look_up(table: Array, game: Game, state: State, depth: Array) -> Entry:
    """The position's entry, or one that says nothing. Another depth's gives only its move."""
    words = _words(game, state)
    fields, identity = jnp.split(table[_slot(table, state, words)], [-len(words) % table.shape[1]])
    lower, upper, action, stored_depth = lax.bitcast_convert_type(fields, jnp.int32).ravel()
    is_found = (stored_depth != 0) & jnp.all(identity == jnp.stack(words))
    has_bounds = is_found & (stored_depth == depth)
    return Entry(
        lower=jnp.where(has_bounds, lax.bitcast_convert_type(lower, jnp.float32), -jnp.inf),
        upper=jnp.where(has_bounds, lax.bitcast_convert_type(upper, jnp.float32), jnp.inf),
        action=jnp.where(is_found, action, -1),
        depth=depth,
    )


def store(table: Array, game: Game, state: State, entry: Entry) -> Array:
    """Writes over whatever the slot held."""
    words = _words(game, state)
    return lax.dynamic_update_index_in_dim(table, _row(entry, words), _slot(table, state, words), 0)


def _row(entry: Entry, words: list[Array]) -> Array:
    bounds = (lax.bitcast_convert_type(bound, jnp.int32) for bound in (entry.lower, entry.upper))
    fields = jnp.stack([*bounds, entry.action, entry.depth])
    fields = fields.reshape(2, 2) if words[0].itemsize == 8 else fields
    return jnp.concatenate([lax.bitcast_convert_type(fields, words[0].dtype), jnp.stack(words)])


def _slot(table: Array, state: State, words: list[Array]) -> Array:
    per_part = len(table) // _PARTS
    place = unsigned(digest([word(each) for each in words])) % per_part
    return state.empty.count() % _PARTS * per_part + place.astype(jnp.int32)


def _words(game: Game, state: State) -> list[Array]:
    def as_integers(leaf: Array) -> Array:
        is_real = jnp.issubdtype(leaf.dtype, jnp.floating)
        return lax.bitcast_convert_type(leaf, f"uint{8 * leaf.itemsize}") if is_real else leaf

    leaves = (
        unsigned(as_integers(jnp.ravel(leaf))) for leaf in jax.tree.leaves(game.identity(state))
    )
    return [each for leaf in leaves for each in leaf]
