"""A position as a few dozen counts, like those that a chess program's evaluation adds up."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.fusion import once
from jaxgames.core.bitboard import Bitboard, union
from jaxgames.core.rules import Rules
from jaxgames.games.chess import moves
from jaxgames.games.chess.board import FIFTY_MOVES, Board, Pieces, flipped, rank

_OF_SQUARES = 0.125  # the weight of a set of squares, of which there are far more than pieces


def counts(game: Rules, state: Board) -> Array:
    """Builds a board of one point: the mover's counts, the opponent's, and three of both.

    Those three are the check, whether the position has occurred before, and the clock.
    """
    own, other = (_attacked(state.pieces, is_mover) for is_mover in (True, False))
    sets = _of_mover(state.pieces, state.castling, own, other)
    turned = [[flipped(each) for each in side] for side in (other, own)]
    sets += _of_mover(state.pieces.turned(), flipped(state.castling), *once(turned))
    numbers = once(moves.stacked(once([each for each, _ in sets]))).count()
    rest = jnp.stack([state.in_check, state.is_repeat, jnp.float32(state.clock) / FIFTY_MOVES])
    weights = np.array([weight for _, weight in sets], np.float32)
    return jnp.concatenate([jnp.float32(numbers) * weights, rest]).reshape(1, 1, -1)


def _attacked(pieces: Pieces, is_mover: bool) -> list[Bitboard]:
    """Returns what a side attacks by pawns, knights, bishops, rooks, queens and its king."""
    queens = pieces.bishops & pieces.rooks
    lesser = pieces._replace(bishops=pieces.bishops - queens, rooks=pieces.rooks - queens)
    *by_lesser, _ = map(union, moves.attacks(lesser, is_mover))
    _, _, diagonals, lines, _ = moves.attacks(
        pieces._replace(bishops=queens, rooks=queens), is_mover
    )
    by_king = (pieces.kings & pieces[not is_mover]).neighbours(moves.LINES)
    return once([*by_lesser, union([*diagonals, *lines]), by_king])


def _of_mover(
    pieces: Pieces, castling: Bitboard, own: list[Bitboard], other: list[Bitboard]
) -> list[tuple[Bitboard, float]]:
    """Lists the sets to count for one side, each with a weight that brings it near 1."""
    shape, side = pieces.mover.shape, pieces.mover.shape[0]
    *men, king = (pieces.mover & kind for kind in pieces.by_kind())
    pawns, minors = men[0], men[1] | men[2]
    defended, attacked = union(own), union(other)
    by_lesser = [other[0].when(False), other[0], other[0], union(other[:3]), union(other[:4])]
    from_centre = abs(np.indices(shape) - (side - 1) / 2).max(axis=0)
    inner, middle, edge = map(
        Bitboard.from_grid, (from_centre < 1, from_centre < 2, from_centre == from_centre.max())
    )
    behind = _filled(pieces.pawns & pieces.opponent, -1).shift(0, -1)
    passed = pawns - (behind | behind.neighbours([(-1, 0), (1, 0)]))
    files = _filled(_filled(pawns, 1), -1)
    far_half = Bitboard.from_grid(np.indices(shape)[1] >= side / 2)
    around = king.neighbours(moves.LINES)
    material = zip(men, (0.5, 1, 1, 1, 1), strict=True)
    of_pieces = [
        *(
            each & (attacked - defended | lesser)
            for each, lesser in zip(men, by_lesser, strict=True)
        ),
        *(pawns & rank(side, side - n) for n in (2, 3)),
        passed,
        passed & far_half,
        pawns & inner,
        pawns & _filled(pawns, 1).shift(0, 1),
        pawns - files.neighbours([(-1, 0), (1, 0)]),
        pawns & around,
        minors & rank(side, 0),
        minors & middle,
        men[3] - files,
        castling & pieces.mover,
        king & rank(side, 0),
        king & edge,
        king & middle,
        around.neighbours(moves.LINES) & pieces.kings & pieces.opponent,
    ]
    of_squares = [
        *(each - pieces.mover - other[0] for each in own[1:5]),
        defended & middle,
        pieces.mover & attacked,
        around & attacked,
        around - attacked - pieces.mover,
    ]
    return [*material, *((x, 0.5) for x in of_pieces), *((x, _OF_SQUARES) for x in of_squares)]


def _filled(pawns: Bitboard, ranks: int) -> Bitboard:
    """Returns some squares with all those on their files in one direction."""
    for length in 1, 2, 4:
        pawns |= pawns.shift(0, ranks * length)
    return pawns
