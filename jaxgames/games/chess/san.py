"""Names of moves: by two squares, as in UCI, and in standard algebraic notation (SAN)."""

import functools
import re
import string
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base import programs
from jaxgames.base.errors import UsageError
from jaxgames.core.bitboard import Bitboard
from jaxgames.games.chess.board import KINDS, Board
from jaxgames.games.chess.moves import planes

_FIGURINES = str.maketrans("♔♕♖♗♘♚♛♜♝♞\u00d7\u2013", "KQRBNKQRBNx-", "♙♟")
_MOVE = re.compile(
    r"(?P<piece>[PNBRQK])?(?P<file>[a-h])?(?P<rank>[1-8])?[-x:]?(?P<target>[a-h][1-8])"
    r"[=/(]?(?P<promotion>[NBRQnbrq])?\)?"
)


class _Spelt(NamedTuple):
    """A move in the parts that its names are made of."""

    piece: str  # in upper case
    origin: str
    target: str
    promotion: str
    captures: bool

    @property
    def castling(self) -> str:
        files = ord(self.target[0]) - ord(self.origin[0]) if self.piece == "K" else 0
        return {2: "O-O", -2: "O-O-O"}.get(files, "")


def uci_name(action: int, state: Board) -> str:
    """Names any action. A square beyond the edge is a question mark."""
    move = _spelt(action, *_seen(state))
    return move.origin + move.target + move.promotion.lower()


def san_name(action: int, state: Board, legal: list[int]) -> str:
    """Names one of the `legal` actions, without the sign for a check."""
    seen = _seen(state)
    move = _spelt(action, *seen)
    if move.castling:
        return move.castling
    rest = "x" * move.captures + move.target + "=" * bool(move.promotion) + move.promotion
    if move.piece == "P":
        return move.origin[0] * move.captures + rest
    others = (_spelt(each, *seen) for each in legal if each != action)
    rivals = [
        each.origin for each in others if (each.piece, each.target) == (move.piece, move.target)
    ]
    marks = "", *move.origin, move.origin
    return move.piece + next(m for m in marks if not any(m in origin for origin in rivals)) + rest


class Written(NamedTuple):
    """What a move's name says, in numbers from 0, of which -1 says nothing."""

    piece: Any  # in `KINDS`, as is the promotion
    file: Any
    rank: Any
    to_file: Any
    to_rank: Any  # or -1 for the mover's first
    promotion: Any


NOTHING = Written(-1, -1, -1, -1, -1, -1)


@functools.lru_cache(maxsize=2**14)
def readings(text: str) -> tuple[Written, ...]:
    """Lists what a text may say, in either notation, with the most literal reading first."""
    name = re.sub(r"(e\.?p\.?)?[+#!?]*$", "", text[:40].strip().translate(_FIGURINES)).strip()
    if re.fullmatch(r"[Oo0]-?[Oo0](-?[Oo0])?", name):
        return (
            Written(KINDS.index("K"), 4, -1, 6 if len(name.replace("-", "")) == 2 else 2, -1, -1),
        )
    found = []
    # People type e2e4 and nf3 in either case. A leading b is a file, if that makes a move.
    for move in filter(None, map(_MOVE.fullmatch, (name, name.capitalize(), name.lower()))):
        piece = move["piece"] or ("?" if move["file"] and move["rank"] else "P")
        file = move["file"] or ("?" if move["piece"] else move["target"][0])
        letters = (
            piece,
            file,
            move["rank"] or "?",
            *move["target"],
            (move["promotion"] or "?").upper(),
        )
        found.append(
            Written(*map(str.find, (KINDS, *["abcdefgh", "12345678"] * 2, KINDS), letters))
        )
    return tuple(dict.fromkeys(found))


@jax.jit
def fitting(game: Any, state: Board, written: Written) -> Array:
    """Gives for each plane the legal action that fits what is `written`, or -1."""
    side, kinds = game.shape[0], planes(game.shape[0])
    steps = np.array([np.multiply(each.direction, each.distance) for each in kinds], np.int32)
    to_rank = jnp.where(state.turn == 1, side - 1 - written.to_rank, written.to_rank)
    to_rank = jnp.where(written.to_rank < 0, 0, to_rank)
    files, ranks = written.to_file - steps[:, 0], to_rank - steps[:, 1]
    fits = (files >= 0) & (files < side) & (ranks >= 0) & (ranks < side) & (written.to_file >= 0)
    squares = jnp.where(fits, files * side + ranks, 0)
    actions = squares * len(kinds) + np.arange(len(kinds), dtype=np.int32)
    origins = jax.vmap(Bitboard.point, (None, 0))(game.shape, squares)
    pieces = sum(n * (origins & kind).any() for n, kind in enumerate(state.pieces.by_kind()))
    lower = np.array([KINDS.index(each.underpromotion or "Q") for each in kinds], np.int32)
    promotions = jnp.where((pieces == 0) & (to_rank == side - 1), lower, 0)
    ranks = jnp.where(state.turn == 1, side - 1 - ranks, ranks)
    for said, so in zip(
        (*written[:3], written.promotion), (pieces, files, ranks, promotions), strict=True
    ):
        fits &= (said < 0) | (said == so)
    return jnp.where(
        fits & jax.vmap(game.is_legal, (None, 0))(state, actions) & ~state.over, actions, -1
    )


def parse(game: Any, text: str, state: Board) -> int:
    """Finds the one legal action that a text names, in either notation."""
    if not readings(text):
        raise UsageError(
            f"{text[:40]!r} is no move in SAN, such as Nf3, nor as in UCI, such as g1f3"
        )
    for reading in readings(text):
        written = Written(*np.array(reading, np.int32))
        actions = np.asarray(programs.run(fitting, game, state, written))
        found = actions[actions >= 0].tolist()
        if len(found) > 1:
            raise UsageError(
                f"{text} could be {' or '.join(game.san(each, state) for each in found)}"
            )
        if found:
            return int(found[0])
    raise UsageError(
        f"{text} {'comes after the end of the game' if state.over else 'is not legal'}"
    )


def _seen(state: Board) -> tuple[np.ndarray, bool]:
    leaves, structure = jax.tree.flatten(state.replace(targets=None, hashes=None, earlier=None))
    numbers: list[Any] = [np.asarray(leaf)[()] for leaf in leaves]
    return _letters(structure, *numbers)


@functools.lru_cache(maxsize=1)  # as all the moves of a position are often named in turn
def _letters(structure: Any, *leaves: np.generic) -> tuple[np.ndarray, bool]:
    alone = structure.unflatten(map(np.asarray, leaves))
    return alone.letters(), bool(alone.turn)


def _spelt(action: int, cells: np.ndarray, is_black: bool) -> _Spelt:
    side = len(cells)
    square, number = divmod(action, len(planes(side)))
    (files, ranks), distance, promotion = planes(side)[number]
    file, rank = divmod(square, side)
    to_file, to_rank = file + files * distance, rank + ranks * distance
    is_last = to_rank == side - 1
    if is_black:
        rank, to_rank = side - 1 - rank, side - 1 - to_rank
    piece, origin = cells[file, rank].upper(), f"{string.ascii_lowercase[file]}{rank + 1}"
    if not (0 <= to_file < side and 0 <= to_rank < side):
        return _Spelt(piece, origin, "?", "", False)
    captures = cells[to_file, to_rank] != "." or (piece == "P" and bool(files))
    promotion = promotion or "Q" * (piece == "P" and is_last)
    return _Spelt(
        piece, origin, f"{string.ascii_lowercase[to_file]}{to_rank + 1}", promotion, captures
    )
