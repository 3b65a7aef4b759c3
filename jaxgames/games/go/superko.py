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

from jaxgames.base.devices import is_cpu
from jaxgames.base.frozen import Frozen, select
from jaxgames.core.bitboard import Bitboard
from jaxgames.core.hashing import fingerprint
from jaxgames.core.words import Word, where, word
from jaxgames.games.chains import Chains, captured_by
from jaxgames.games.placement.state import State

_POINT_BITS = 9
_SUM_BITS = 16


class Past(Frozen):
    """An entry for each ply. Those beyond a state's own ply mean nothing."""

    hashes: Word  # [plies]
    sums: Array  # uint32[plies]: Black's checksum in the low half, White's in the high half


def empty_past(max_plies: int) -> Past:
    """Makes a past with room for the start and every move."""
    return Past(
        hashes=word(jnp.zeros(max_plies + 1, jnp.uint32)), sums=jnp.zeros(max_plies + 1, jnp.uint32)
    )


def record(state: State) -> Past:
    """Returns the past with this board, or each of several, as the entry for its ply."""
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
    """Returns one word for all the boards so far, whatever their order."""
    hashes = state.past.hashes
    return jax.tree.map(jnp.sum, where(jnp.arange(len(hashes)) <= state.ply, hashes))


def repeating(state: State, chains: Chains, moves: Bitboard, plies: Array) -> Bitboard:
    """Returns those of `moves` that bring back one of the first `plies` boards of the past."""
    is_played = jnp.arange(len(state.past.hashes), dtype=jnp.int32) < plies
    points, is_suspect = _suspects(state, is_played)

    def hash_after(stone: Bitboard) -> Word:
        stones = state.mover | stone, state.opponent - captured_by(state, chains, stone)
        return fingerprint(*select(state.turn == 0, stones, stones[::-1]))

    def among_moves(is_named: Array) -> Bitboard:
        stones = Bitboard.point(moves.shape, points).when(is_named)
        return moves & jax.tree.map(jnp.bitwise_or.reduce, stones)

    def try_next(carry: tuple[Bitboard, Bitboard]) -> tuple[Bitboard, Bitboard]:
        suspects, guilty = carry
        stone = suspects.first()
        repeats = jnp.any(is_played & (state.past.hashes == hash_after(stone)))
        return suspects - stone, guilty | stone.when(repeats)

    def one_by_one() -> Bitboard:
        start = among_moves(is_suspect), moves.when(False)
        return lax.while_loop(lambda carry: carry[0].any(), try_next, start)[1]

    def all_at_once() -> Bitboard:
        """Tries all at once, for an accelerator, which has the width and is slow to loop."""
        hashes = jax.vmap(hash_after)(Bitboard.point(moves.shape, points))
        return among_moves(is_suspect & (state.past.hashes == hashes))

    return one_by_one() if is_cpu() else all_at_once()


def _suspects(state: State, is_played: Array) -> tuple[Array, Array]:
    """Returns the only move that could lead to each earlier board, and whether there is one."""
    own_sums = state.past.sums >> (_SUM_BITS * state.turn.astype(jnp.uint32))
    excess = (own_sums - _checksum(state.mover)) % 2**_SUM_BITS
    points = excess % 2**_POINT_BITS
    return points, is_played & (_term(points) == excess)


def _term(point: Any) -> Any:
    """Returns a stone's share of the checksum: its point, below bits not linear in it."""
    return (point | (point * point * 0x9E37 + 0x5555) >> 5 << _POINT_BITS) % 2**_SUM_BITS


def _checksum(stones: Bitboard) -> Array:
    rows, columns = stones.shape
    terms = _term(np.arange(rows * columns, dtype=np.uint32).reshape(rows, columns))
    total = sum(
        (stones & Bitboard.from_grid(terms >> bit & 1)).count() << bit for bit in range(_SUM_BITS)
    )
    return jnp.uint32(total % 2**_SUM_BITS)
