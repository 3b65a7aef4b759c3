"""Reads and writes Forsyth-Edwards Notation, and refuses a position that no game can reach."""

import re
import string
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.base.text import printable
from jaxgames.core.bitboard import Bitboard
from jaxgames.games.chess import moves
from jaxgames.games.chess.board import Board, Pieces, squares_of

# Each right to castle, with its rook's square as file and rank.
_ROOKS = {"K": (7, 0), "Q": (0, 0), "k": (7, 7), "q": (0, 7)}


class Fields(NamedTuple):
    """What FEN says, under the names that `Board` has for it."""

    pieces: Pieces
    castling: Bitboard
    en_passant: Bitboard
    turn: Any
    clock: Any
    move_number: Any


def read(text: str, side: int) -> Fields:
    """Reads a FEN. The fields after the side to move may be left out, as EPD's last two are."""
    words = text.replace("\u2013", "-").split(";")[0].split()
    if len(words) < 2 or words[1].lower() not in ("w", "b"):
        raise _refusal(text, "it should start with the ranks, and then w or b")
    rights, square = [*words[2:4], "-", "-"][:2]
    counts = [int(word) for word in re.match(r"(\d{1,4}\b ?){0,2}", " ".join(words[4:]))[0].split()]  # type: ignore[index]
    ranks = [re.sub("[1-8]", lambda n: "." * int(n[0]), each) for each in words[0].split("/")]
    if [len(each) for each in ranks] != [side] * side or re.search(
        "[^pnbrqkPNBRQK./]", "".join(ranks)
    ):
        raise _refusal(
            text, f"it should have {side} ranks of {side} squares, in the letters PNBRQK"
        )
    cells, turn = np.array([list(each) for each in ranks[::-1]]).T, int(words[1].lower() == "b")
    castling, en_passant = np.zeros((2, side, side), bool)
    for right in "" if rights == "-" else rights:
        if right not in _ROOKS or side != 8:
            kind = (
                "Chess960, which is not supported"
                if right.lower() in "abcdefgh"
                else "no game of ours"
            )
            raise _refusal(text, f"the right to castle {right} belongs to {kind}")
        file, rank = _ROOKS[right]
        if (cells[4, rank] + cells[file, rank]) != ("KR" if right.isupper() else "kr"):
            raise _refusal(
                text,
                f"{right} needs its king and rook at home; Chess960 is not supported",
            )
        castling[file, rank] = True
    if square != "-":
        if side != 8 or not re.fullmatch("[a-h]" + "63"[turn], square.lower()):
            raise _refusal(text, f"{square[:9]} is no square for this side to capture en passant")
        en_passant[string.ascii_lowercase.index(square[0].lower()), int(square[1]) - 1] = True
    if turn:
        cells, castling, en_passant = (
            np.char.swapcase(cells)[:, ::-1],
            castling[:, ::-1],
            en_passant[:, ::-1],
        )
    clock, number = [*counts, *[0, 1][len(counts) :]]
    grids = map(Bitboard.from_grid, (castling, en_passant))
    return Fields(
        Pieces.from_letters(cells), *grids, np.int8(turn), np.int16(clock), np.int16(max(number, 1))
    )  # type: ignore[call-arg]


def require_possible(text: str, fields: Fields) -> None:
    """Refuses what cannot come from play. Counting pieces is not the whole proof that it can."""
    pieces, side = fields.pieces, fields.castling.shape[0]
    for own in pieces[:2]:
        pawns, knights, bishops, rooks, queens, kings = (
            squares_of(own & k).sum() for k in pieces.by_kind()
        )
        pair = 2 if side == 8 else 1
        promoted = sum(
            max(0, n - most)
            for n, most in [(knights, pair), (bishops, pair), (rooks, pair), (queens, 1)]
        )
        if kings != 1:
            raise _refusal(text, "each side should have one king")
        if pawns + promoted > side:
            raise _refusal(
                text, "a side has more pieces than its pawns could have been promoted to"
            )
    if squares_of(pieces.pawns).reshape(side, side)[:, [0, -1]].any():
        raise _refusal(text, "a pawn stands on the first or the last rank")
    is_mover_late, is_step_impossible = jax.device_get(programs.run(_faults, fields))
    if is_mover_late:
        raise _refusal(text, "the side that is not to move is in check")
    if is_step_impossible:
        raise _refusal(text, "no pawn can just have passed the square for en passant")


def write(state: Board) -> str:
    """Writes a FEN. It names the square for en passant only if that capture is legal."""
    state = jax.device_get(state)
    cells, side = state.letters(), state.castling.shape[0]
    ranks = "/".join(map("".join, cells.T[::-1]))
    castling, en_passant = (
        squares_of(each).reshape(side, side)[:, :: -1 if state.turn else 1]
        for each in (state.castling, state.en_passant)
    )
    rights = "".join(right for right, at in _ROOKS.items() if side == 8 and castling[at])
    square = "".join(f"{string.ascii_lowercase[f]}{r + 1}" for f, r in np.argwhere(en_passant))
    board = re.sub(r"\.+", lambda dots: str(len(dots[0])), ranks)
    counts = f"{state.clock} {state.move_number}"
    return f"{board} {'wb'[state.turn]} {rights or '-'} {square or '-'} {counts}"


@jax.jit
def _faults(fields: Fields) -> tuple[jax.Array, jax.Array]:
    pieces, nothing = fields.pieces, fields.castling.when(False)
    pawn, start = fields.en_passant.shift(0, -1), fields.en_passant.shift(0, 1)
    before = pieces._replace(
        opponent=pieces.opponent ^ pawn ^ start, pawns=pieces.pawns ^ pawn ^ start
    )
    both = jax.tree.map(lambda *each: jax.numpy.stack(each), pieces.turned(), before)
    is_late, was_in_check = jax.vmap(lambda each: moves.generate(each, nothing, nothing).in_check)(
        both
    )
    is_blocked = ((fields.en_passant | start) & (pieces.mover | pieces.opponent)).any()
    has_no_pawn = (pawn - (pieces.pawns & pieces.opponent)).any()
    return is_late, fields.en_passant.any() & (is_blocked | has_no_pawn | was_in_check)


def _refusal(text: str, reason: str) -> UsageError:
    return UsageError(f"the FEN {printable(text.strip(), 100)!r} is refused: {reason}")
