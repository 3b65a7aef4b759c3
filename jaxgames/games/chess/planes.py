"""Planes that a small network may ask for in place of AlphaZero's: one board, and its attacks."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.fusion import apart, once
from jaxgames.core.bitboard import Bitboard, union
from jaxgames.core.rules import Rules
from jaxgames.core.words import half
from jaxgames.games.chess import moves
from jaxgames.games.chess.board import FIFTY_MOVES, Board


def pieces(game: Rules, state: Board) -> Array:
    """Builds 18 planes of the present board alone.

    They are each side's six kinds of piece, the rooks that may castle, the square for a capture en
    passant, whether the position has occurred before, ones, the clock, and the rank.
    """
    everywhere = ~state.castling.when(False)
    kinds = [side & kind for side in state.pieces[:2] for kind in state.pieces.by_kind()]
    marks = [state.castling, state.en_passant, everywhere.when(state.is_repeat), everywhere]
    ranks = np.float32(np.indices(game.shape)[1] / (game.shape[1] - 1))
    clock = jnp.full(game.shape, jnp.float32(state.clock) / FIFTY_MOVES)
    return jnp.dstack([_planes([*kinds, *marks]), clock, ranks])


def attacks(game: Rules, state: Board) -> Array:
    """Builds 14 planes of what the pieces bear on.

    Each side has six: the squares that it attacks by pawns, by knights, along diagonals, along
    lines and by its king, and those that it attacks twice. Then come the targets of the legal
    moves, and whether the mover is in check.
    """
    sets = []
    for by_kind in moves.attacks(state.pieces, is_mover=True), moves.attacks(state.pieces, False):
        attacked = twice = state.castling.when(False)
        for reached in (each for kind in by_kind for each in kind):
            attacked, twice = attacked | reached, twice | attacked & reached
        sets += [*map(union, by_kind), twice]
    return _planes(
        [*sets, union(state.targets), (~state.castling.when(False)).when(state.in_check)]
    )


def unpacked(sets: Bitboard, squares: np.ndarray) -> Array:
    """Returns bool[squares, K] from a bitboard whose word has an axis of K sets."""
    is_low, masks = squares[:, None] < 32, (1 << squares[:, None] % 32).astype(np.uint32)
    halves = (half(sets.words[0], which) for which in (0, 1))
    return apart(lambda low, high: jnp.where(is_low, low, high) & masks != 0, *halves)


def _planes(sets: list[Bitboard]) -> Array:
    rows, columns = sets[0].shape
    bits = unpacked(once(moves.stacked(once(sets))), np.arange(rows * columns))
    return jnp.float32(bits).reshape(rows, columns, -1)
