"""Positions as exact numbers. Saved tables depend on these codes, so they must never change."""

from typing import Any, cast

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.core import symmetry
from jaxgames.core.hashing import identity_words
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.words import Word, half, join
from jaxgames.games.placement.game import Game
from jaxgames.games.placement.state import State

_FLAG_BITS = 3  # the top of the last word: 1 (so no key is zero), a pass before, the turn


def array_index(game: Any, state: Any, fold: bool) -> Array:
    """Returns the board in base 3 and then the turn; with `fold`, the least of its images."""
    cells = state.mover.to_grid().ravel() + 2 * state.opponent.to_grid().ravel().astype(jnp.int32)
    weights = (3 ** _places(game, fold)).astype(np.int32)
    return 2 * (cells * weights).sum(axis=1, dtype=jnp.int32).min() + state.turn


def key_words(game: Rules) -> int:
    """Returns the length of a `full_key`."""
    return len(jax.eval_shape(lambda: full_key(game, game._start(), False)))


def full_key(game: Rules, state: Position, fold: bool) -> Word:
    """Returns a position as [words], of which the last has its top bit set."""
    if isinstance(game, Game):
        return _stones_key(game, cast(State, state), fold)
    # In halves, which are the same with and without 64-bit types.
    leaves = jax.tree.leaves([game.identity(state), state.rolling])
    parts = [[half(x, 0), half(x, 1)] if x.dtype == np.uint64 else x for x in leaves]
    halves = identity_words(parts).astype(jnp.uint32)
    halves = jnp.pad(halves, (0, 2 - len(halves) % 2), constant_values=np.uint32(2**31))
    return join(halves[::2], halves[1::2])


def _stones_key(game: Game, state: State, fold: bool) -> Word:
    """Has two bits a point, which also tell a legal one from one that a ko forbids."""
    words = -(-(2 * game.num_points + _FLAG_BITS) // 64)
    legal = game.moves(game.without_past(state))
    low, high = state.opponent | legal, state.mover | state.opponent
    cells = low.to_grid().ravel() + 2 * high.to_grid().ravel().astype(jnp.uint32)
    half_of, bit_of = np.divmod(2 * _places(game, fold), 32)
    is_least, halves = jnp.ones(len(half_of), bool), []
    for part in np.arange(2 * words) ^ 1:  # each word's high half first
        weights = np.where(half_of == part, 1 << bit_of, 0).astype(np.uint32)
        images = (cells * weights).sum(axis=1, dtype=jnp.uint32)
        halves.append(jnp.where(is_least, images, ~np.uint32(0)).min())
        is_least &= images == halves[-1]
    follows_pass = (state.last == game.pass_action) & (game.passing == "free")
    flags = (4 + 2 * follows_pass + state.turn).astype(jnp.uint32)
    halves[-2] |= flags << np.uint32(32 - _FLAG_BITS)
    return join(jnp.stack(halves[1::2]), jnp.stack(halves[::2]))


def _places(game: Game, fold: bool) -> np.ndarray:
    """Returns int[S, points]: where each point goes in each image."""
    symmetries = game.symmetries if fold else ()
    return np.argsort(symmetry.permutations(symmetries, game.shape, game.num_points), axis=1)
