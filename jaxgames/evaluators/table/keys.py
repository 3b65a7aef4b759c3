"""Positions as exact numbers. Saved tables depend on these codes, so they must never change."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.core import symmetry
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.core.words import Word, join

_FLAG_BITS = 3  # the top of the last word: 1 (so no key is zero), a pass before, the turn


def array_index(game: Game, state: State, fold: bool) -> Array:
    """The board in base 3, and then the turn. With `fold`, the least among the board's images."""
    cells = state.mover.to_grid().ravel() + 2 * state.opponent.to_grid().ravel().astype(jnp.int32)
    weights = (3 ** _places(game, fold)).astype(np.int32)
    return 2 * (cells * weights).sum(axis=1, dtype=jnp.int32).min() + state.turn


def key_words(game: Game) -> int:
    """The length of a `full_key`."""
    return -(-(2 * game.num_points + _FLAG_BITS) // 64)


def full_key(game: Game, state: State, fold: bool) -> Word:
    """[words]: two bits a point, which also tell a legal one from one that a ko forbids."""
    legal = game.moves(game.without_past(state))
    low, high = state.opponent | legal, state.mover | state.opponent
    cells = low.to_grid().ravel() + 2 * high.to_grid().ravel().astype(jnp.uint32)
    half_of, bit_of = np.divmod(2 * _places(game, fold), 32)
    is_least, halves = jnp.ones(len(half_of), bool), []
    for half in np.arange(2 * key_words(game)) ^ 1:  # each word's high half first
        weights = np.where(half_of == half, 1 << bit_of, 0).astype(np.uint32)
        images = (cells * weights).sum(axis=1, dtype=jnp.uint32)
        halves.append(jnp.where(is_least, images, ~np.uint32(0)).min())
        is_least &= images == halves[-1]
    follows_pass = (state.last == game.pass_action) & (game.passing == "free")
    flags = (4 + 2 * follows_pass + state.turn).astype(jnp.uint32)
    halves[-2] |= flags << np.uint32(32 - _FLAG_BITS)
    return join(jnp.stack(halves[1::2]), jnp.stack(halves[::2]))


def _places(game: Game, fold: bool) -> np.ndarray:
    """int[S, points]: where each point goes in each image."""
    symmetries = game.symmetries if fold else ()
    return np.argsort(symmetry.permutations(symmetries, game.shape, game.num_points), axis=1)
