"""Positional superko: which moves would bring back an earlier board.

Hashing the result of every move and comparing it with every earlier board would cost far more than
the rest of the rules. But a move adds exactly one stone to its own colour, whatever it captures.
So each board also leaves a checksum of each colour, a sum over its stones; where an earlier sum
exceeds the mover's by one stone's term, the term names the only move that could lead there. Those
few suspects are then played and compared by their 64-bit hash. The checksum misses none.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from jaxgames.base.frozen import Frozen, select
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.hashing import fingerprint
from jaxgames.core.state import State
from jaxgames.core.words import Word, where, word
from jaxgames.games.chains import Chains, captured_by

_POINT_BITS = 9
_SUM_BITS = 16


class Past(Frozen):
    """An entry for each ply. Those beyond a state's own ply mean nothing."""

    hashes: Word  # [plies]
    sums: Array  # uint32[plies]: Black's checksum in the low half, White's in the high half


def empty_past(max_plies: int) -> Past:
    """Room for the start and every move."""
    return Past(
        hashes=word(jnp.zeros(max_plies + 1, jnp.uint32)), sums=jnp.zeros(max_plies + 1, jnp.uint32)
    )


def record(state: State) -> Past:
    """The past with this board as the entry for its ply."""
    black, white = state.by_colour()
    sums = _checksum(black) | _checksum(white) << _SUM_BITS
    return Past(
        hashes=jax.tree.map(
            lambda old, new: old.at[state.ply].set(new),
            state.past.hashes,
            fingerprint(black, white),
        ),
        sums=state.past.sums.at[state.ply].set(sums),
    )


def summary(state: State) -> Word:
    """One word for all the boards so far, whatever their order."""
    hashes = state.past.hashes
    return jax.tree.map(jnp.sum, where(jnp.arange(len(hashes)) <= state.ply, hashes))


def repeating(state: State, chains: Chains, moves: Bitboard, plies: Array) -> Bitboard:
    """Those of `moves` that bring back one of the first `plies` boards of the past."""
    is_played = jnp.arange(len(state.past.hashes), dtype=jnp.int32) < plies

    def try_next(carry: tuple[Bitboard, Bitboard]) -> tuple[Bitboard, Bitboard]:
        suspects, guilty = carry
        stone = suspects.first()
        stones = state.mover | stone, state.opponent - captured_by(state, chains, stone)
        hashed = fingerprint(*select(state.turn == 0, stones, stones[::-1]))
        return suspects - stone, guilty | stone.when(
            jnp.any(is_played & (state.past.hashes == hashed))
        )

    start = moves & _suspects(state, is_played), moves.when(False)
    return lax.while_loop(lambda carry: carry[0].any(), try_next, start)[1]


def _suspects(state: State, is_played: Array) -> Bitboard:
    own_sums = state.past.sums >> (_SUM_BITS * state.turn.astype(jnp.uint32))
    excess = (own_sums - _checksum(state.mover)) % 2**_SUM_BITS
    point = excess % 2**_POINT_BITS
    points = Bitboard.point(state.mover.shape, point).when(is_played & (_term(point) == excess))
    return jax.tree.map(jnp.bitwise_or.reduce, points)


def _term(point: Any) -> Any:
    """A stone's share of the checksum: its point, below bits that are not linear in it."""
    return (point | (point * point * 0x9E37 + 0x5555) >> 5 << _POINT_BITS) % 2**_SUM_BITS


def _checksum(stones: Bitboard) -> Array:
    rows, columns = stones.shape
    terms = _term(np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns))
    total = sum(
        (stones & Bitboard.from_grid(terms >> bit & 1)).count() << bit for bit in range(_SUM_BITS)
    )
    return jnp.uint32(total % 2**_SUM_BITS)
