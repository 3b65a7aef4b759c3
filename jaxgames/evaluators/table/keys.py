"""Positions as exact numbers. Saved tables depend on these codes, so they must never change."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.core import symmetry
from jaxgames.core.game import Game
from jaxgames.core.state import State

_FLAG_BITS = 3  # the top of the last word: 1 (so no key is blank), a pass before, the turn


def array_index(game: Game, state: State, fold: bool) -> Array:
    """The board in base 3, and then the turn. With `fold`, the least among the board's images."""
    cells = state.mover.to_grid().ravel() + 2 * state.opponent.to_grid().ravel().astype(jnp.int32)
    weights = (3 ** _places(game, fold)).astype(np.int32)
    return 2 * (cells * weights).sum(axis=1, dtype=jnp.int32).min() + state.turn


def key_words(game: Game) -> int:
    """The length of a `full_key`."""
    return -(-(2 * game.num_points + _FLAG_BITS) // 64)


def full_key(game: Game, state: State, fold: bool) -> Array:
    """uint64[words]: two bits a point, which also tell a legal one from one that a ko forbids."""
    legal = game.moves(game.without_past(state))
    low, high = state.opponent | legal, state.mover | state.opponent
    cells = low.to_grid().ravel() + 2 * high.to_grid().ravel().astype(jnp.uint64)
    word_of, bit_of = np.divmod(2 * _places(game, fold), 64)
    is_least, words = jnp.ones(len(word_of), bool), []
    for word in range(key_words(game)):
        weights = np.where(word_of == word, np.uint64(1) << bit_of.astype(np.uint64), np.uint64(0))
        images = (cells * weights).sum(axis=1)
        words.append(jnp.where(is_least, images, ~np.uint64(0)).min())
        is_least &= images == words[-1]
    follows_pass = (state.last == game.num_points) & (game.passing == "free")
    flags = (4 + 2 * follows_pass + state.turn).astype(jnp.uint64)
    words[-1] |= flags << np.uint64(64 - _FLAG_BITS)
    return jnp.stack(words)


def _places(game: Game, fold: bool) -> np.ndarray:
    """int[S, points]: where each point goes in each image."""
    symmetries = game.symmetries if fold else ()
    return np.argsort(symmetry.permutations(symmetries, game.shape, game.num_points), axis=1)
