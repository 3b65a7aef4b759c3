"""The legal moves of chess, for all pieces at once: with no list, no trial of each, and no loop.

In one direction a square can be reached only by the nearest piece behind it. So sixteen sets of
squares, one for each direction and each leap of a knight, hold all moves (Isenberg's DirGolem).
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.fusion import once
from jaxgames.core.bitboard import Bitboard, union
from jaxgames.games.chess.board import Pieces, rank

Step = tuple[int, int]

# Opposite directions stand side by side, and the rook's come first.
LINES = ((0, -1), (0, 1), (-1, 0), (1, 0), (-1, -1), (1, 1), (-1, 1), (1, -1))
LEAPS = ((-2, -1), (-2, 1), (-1, -2), (-1, 2), (2, -1), (2, 1), (1, -2), (1, 2))
DIRECTIONS = LINES + LEAPS
_FORWARD, _CAPTURES = (0, 1), ((1, 1), (-1, 1))
UNDERPROMOTIONS = "RBN"


class Plane(NamedTuple):
    """One of the kinds of move from a square, of which AlphaZero has 73."""

    direction: Step
    distance: int = 1
    underpromotion: str = ""


@functools.cache
def planes(side: int) -> tuple[Plane, ...]:
    """Lists the planes in pgx's order."""
    lower = [Plane(step, 1, kind) for kind in UNDERPROMOTIONS for step in (_FORWARD, *_CAPTURES)]
    lines = [
        Plane(step, distance)
        for number, step in enumerate(LINES)
        for distance in range(1, side)[:: 1 if number % 2 else -1]
    ]
    return (*lower, *lines, *map(Plane, LEAPS))


class Moves(NamedTuple):
    """What the rules say of a position."""

    targets: tuple[Bitboard, ...]  # by direction
    en_passant: Bitboard  # if that capture is legal
    in_check: Array


def generate(pieces: Pieces, castling: Bitboard, en_passant: Bitboard) -> Moves:
    """Finds the squares that the mover can legally reach in each direction."""
    own, other, side = pieces.mover, pieces.opponent, pieces.mover.shape[0]
    empty, king = once((~(own | other), pieces.kings & own))
    sliders = {step: pieces.bishops if all(step) else pieces.rooks for step in LINES}
    # The opponent's rays pass through the king, which cannot retreat along them.
    theirs = once({s: _ray(sliders[s] & other, empty | king, s) for s in LINES})
    kings = once({step: _ray(king, empty, step) for step in LINES})
    attacked = union(
        [
            *theirs.values(),
            (pieces.knights & other).neighbours(LEAPS),
            (pieces.kings & other).neighbours(LINES),
            (pieces.pawns & other).neighbours([*map(_back, _CAPTURES)]),
        ]
    )
    checkers = other & union(
        [
            *(kings[step] & sliders[step] for step in LINES),
            king.neighbours(LEAPS) & pieces.knights,
            king.neighbours(_CAPTURES) & pieces.pawns,
        ]
    )
    # Where the king's ray meets one that comes the other way, a piece is pinned or may block.
    between = {s: kings[s] & theirs[_back(s)] | kings[_back(s)] & theirs[s] for s in LINES}
    attacked, checkers, all_between = once((attacked, checkers, union(between.values())))
    checks = checkers.count()
    allowed = once((~own).when(checks == 0) | (checkers | all_between & empty).when(checks == 1))
    free = {step: own - (all_between - between[step]) for step in LINES}

    targets = {s: _ray(sliders[s] & free[s], empty, s) & allowed for s in LINES}
    pushed = (pieces.pawns & free[_FORWARD]).shift(*_FORWARD) & empty
    if side == 8:
        pushed |= (pushed & rank(side, 2)).shift(*_FORWARD) & empty
    targets[_FORWARD] |= pushed & allowed
    passed, legal_en_passant = en_passant.shift(0, -1), en_passant.when(False)
    may_take = en_passant.when(((en_passant | passed) & allowed).any())
    exposing = _between_on_the_rank(king, pieces.rooks & other, empty | passed)
    for step in _CAPTURES:
        pawns = pieces.pawns & free[step]
        taken = (pawns - exposing).shift(*step) & may_take
        targets[step] |= pawns.shift(*step) & other & allowed | taken
        legal_en_passant |= taken
    safe = ~(own | attacked)
    for step in LINES:
        targets[step] |= king.shift(*step) & safe
    for files, rook in ((-1, 4), (1, 3)) if side == 8 else ():
        passing = king.when(checks == 0).shift(files, 0) & empty & safe
        reach = kings[files, 0] & castling & king.shift(files * rook, 0)
        targets[files, 0] |= (passing.shift(files, 0) & safe).when(reach.any())
    knights = pieces.knights & own - all_between
    targets |= {step: knights.shift(*step) & allowed for step in LEAPS}
    return Moves(once(tuple(targets[step] for step in DIRECTIONS)), legal_en_passant, checks > 0)


def attacks(pieces: Pieces, is_mover: bool) -> list[list[Bitboard]]:
    """Returns what a side attacks in each direction: by pawns, leaps, diagonals, lines and king."""
    own, empty = pieces.mover if is_mover else pieces.opponent, ~(pieces.mover | pieces.opponent)
    rays = [
        [_ray(own & sliders, empty, step) for step in steps]
        for sliders, steps in ((pieces.bishops, LINES[4:]), (pieces.rooks, LINES[:4]))
    ]
    return [
        [(own & pieces.pawns).shift(*(s if is_mover else _back(s))) for s in _CAPTURES],
        [(own & pieces.knights).shift(*step) for step in LEAPS],
        *once(rays),
        [(own & pieces.kings).neighbours(LINES)],
    ]


def origins(pieces: Pieces, targets: tuple[Bitboard, ...]) -> list[Bitboard]:
    """Returns, for each plane, the squares from which its move is legal."""
    side, empty = pieces.mover.shape[0], ~(pieces.mover | pieces.opponent)
    found = {}
    for step, reached in zip(DIRECTIONS, targets, strict=True):
        for distance in range(1, side if step in LINES else 2):
            reached = reached.shift(*_back(step))
            found[step, distance], reached = reached & pieces.mover, reached & empty
    promoting = pieces.pawns & rank(side, side - 2)
    return [found[p[:2]] & promoting if p.underpromotion else found[p[:2]] for p in planes(side)]


@functools.cache
def target_squares(side: int) -> np.ndarray:
    """Returns the square that each action reaches, or some square if it would leave the board."""
    steps = [(p.direction[0] * side + p.direction[1]) * p.distance for p in planes(side)]
    return (np.add.outer(np.arange(side**2), steps).ravel() % side**2).astype(np.int32)


class Move(NamedTuple):
    """What an action would do on any board."""

    origin: Bitboard
    target: Bitboard  # or nothing, beyond the edge
    path: Bitboard  # the squares between them
    direction: Array  # its place in DIRECTIONS
    underpromotion: Array  # its place in UNDERPROMOTIONS, or -1


def move_of(side: int, action: Array) -> Move:
    """Decodes an action."""
    kinds, shape = planes(side), (side, side)
    square, plane = jnp.divmod(action, len(kinds))
    columns = [[*p.direction, p.distance, DIRECTIONS.index(p.direction)] for p in kinds]
    files, ranks, distance, direction = once(
        tuple(jnp.asarray(c)[plane] for c in np.array(columns, np.int32).T)
    )
    file, row = square // side + files * distance, square % side + ranks * distance
    is_on_board = (file >= 0) & (file < side) & (row >= 0) & (row < side)
    path = union(
        Bitboard.point(shape, square + n * (files * side + ranks)).when(n < distance)
        for n in range(1, side - 1)
    )
    target = Bitboard.point(shape, file * side + row).when(is_on_board)
    origin, target, path = once((Bitboard.point(shape, square), target, path))
    return Move(origin, target, path, direction, jnp.where(plane < 9, plane // 3, -1))


def _back(step: Step) -> Step:
    return -step[0], -step[1]


def _ray(sliders: Bitboard, empty: Bitboard, step: Step) -> Bitboard:
    """Returns the squares that some sliders attack in one direction, by a Kogge-Stone fill."""
    for length in 1, 2, 4:
        if length < sliders.shape[0] - 1:
            sliders |= sliders.shift(step[0] * length, step[1] * length) & empty
            empty &= empty.shift(step[0] * length, step[1] * length)
    return sliders.shift(*step)


def _between_on_the_rank(king: Bitboard, rooks: Bitboard, empty: Bitboard) -> Bitboard:
    """Returns what stands alone between the king and a rook, once a pawn is taken en passant."""
    return union(_ray(king, empty, s) & _ray(rooks, empty, _back(s)) for s in ((-1, 0), (1, 0)))


def stacked(boards: list[Bitboard]) -> Bitboard:
    """Returns some sets as one bitboard whose word has a last axis for them."""
    return jax.tree.map(lambda *words: jnp.stack(words, axis=-1), *boards)
