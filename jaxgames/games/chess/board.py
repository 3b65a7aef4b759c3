"""A chess position as the mover sees it, so that no rule branches on colour.

A bitboard's rows are the files, and its columns the ranks, counted from the mover's own. So a step
is (files to the right, ranks forwards), and square `file * side + rank` is numbered as in pgx.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from jax import Array

from jaxgames.core.bitboard import Bitboard, union
from jaxgames.core.position import Position
from jaxgames.core.words import as_stored
from jaxgames.games.chess import drawing

KINDS = "PNBRQK"
FIFTY_MOVES = 100  # plies


class Pieces(NamedTuple):
    """Each side's squares, and those of each kind. A queen is a bishop and a rook."""

    mover: Bitboard
    opponent: Bitboard
    pawns: Bitboard
    knights: Bitboard
    bishops: Bitboard
    rooks: Bitboard

    @classmethod
    def from_letters(cls, cells: np.ndarray) -> Self:
        """Packs FEN's letters by file and rank, of which the upper case ones are the mover's."""
        groups = KINDS, KINDS.lower(), "Pp", "Nn", "BbQq", "RrQq"
        return cls(*(Bitboard.from_grid(np.isin(cells, list(group))) for group in groups))

    @property
    def kings(self) -> Bitboard:
        """Both kings."""
        return (self.mover | self.opponent) - (
            self.pawns | self.knights | self.bishops | self.rooks
        )

    def by_kind(self) -> list[Bitboard]:
        """Returns both sides' pieces of each of the `KINDS`."""
        queens = self.bishops & self.rooks
        return [
            self.pawns,
            self.knights,
            self.bishops - queens,
            self.rooks - queens,
            queens,
            self.kings,
        ]

    def turned(self) -> "Pieces":
        """Returns the same pieces as the opponent sees them."""
        mover, opponent, *kinds = map(flipped, self)
        return Pieces(opponent, mover, *kinds)


class Board(Position):
    """A position of chess. Printing one draws it.

    Attributes:
        pieces: As the mover sees them.
        castling: The rooks that may still castle.
        en_passant: The square to which a pawn may legally capture so, if there is one.
        targets: The legal moves, as the squares that they reach in each of `moves.DIRECTIONS`.
        in_check: bool, whether the mover is.
        clock: int16, the plies since a capture or a pawn's move.
        move_number: int16, as in FEN.
        hashes: A word for this position and each before it, newest first.
        earlier: The `pieces` of earlier positions, newest first, as their own movers saw them.
    """

    pieces: Pieces
    castling: Bitboard
    en_passant: Bitboard
    targets: Any
    in_check: Array
    clock: Array
    move_number: Array
    hashes: Any
    earlier: Any

    @property
    def is_repeat(self) -> Array:
        """Whether this position has occurred before."""
        return (self.hashes[1:] == self.hashes[0]).any()

    def letters(self) -> np.ndarray:
        """Returns FEN's letter on each square, or a dot, by file and rank from a1."""
        side = self.pieces.mover.shape[0]
        mover, opponent, *kinds = (
            squares_of(each) for each in (*self.pieces[:2], *self.pieces.by_kind())
        )
        is_white = opponent if self.turn else mover
        cells = np.select(kinds, list(KINDS), ".")
        cells = np.where(is_white, cells, np.char.lower(cells)).reshape(side, side)
        return cells[:, ::-1] if self.turn else cells

    def __str__(self) -> str:
        return (
            drawing.text(self.letters(), self._caption()) if np.ndim(self.turn) == 0 else repr(self)
        )

    def _repr_svg_(self) -> str | None:
        return drawing.svg(self.letters(), self._caption()) if np.ndim(self.turn) == 0 else None

    def _caption(self) -> str:
        return "Game over" if self.over else f"{('White', 'Black')[int(self.turn)]} to move"


def squares_of(board: Bitboard) -> np.ndarray:
    """Unpacks one bitboard to bool[squares] on the host, without a call to the device."""
    bits = np.asarray(as_stored(board.words[0]), np.uint64)
    return (bits >> np.arange(board.shape[0] ** 2, dtype=np.uint64)) & np.uint64(1) == 1


def rank(side: int, number: int) -> Bitboard:
    """Returns the squares of a rank, counted from 0 at the mover's edge."""
    return Bitboard.from_grid(np.indices((side, side))[1] == number)


def flipped(board: Bitboard) -> Bitboard:
    """Returns a set of squares with the ranks in the opposite order."""
    side = board.shape[0]
    if side != 8:
        return union((board & rank(side, n)).shift(0, side - 1 - 2 * n) for n in range(side))
    for width in 4, 2, 1:
        near = Bitboard.from_grid(np.indices((8, 8))[1] // width % 2 == 0)
        board = (board & near).shift(0, width) | board.shift(0, -width) & near
    return board
