"""Openings, random or from a book, so that deterministic agents do not repeat one game."""

import dataclasses
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import stack, take
from jaxgames.core.hashing import identity_words, row_hash
from jaxgames.core.play import (
    first_of_each,
    is_random,
    keys_of_seeds,
    random_games,
    start_all,
    step_where,
)
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules, planes_of
from jaxgames.formats.checking import even_line, records
from jaxgames.games.placement.game import without_history
from jaxgames.games.placement.state import State
from jaxgames.games.placement.turns import start_of

VARIETY = 0.75

_TRIES_PER_OPENING = 8
_END = -1

Book = list[list[Any]]  # lines of actions, after the text of a position if they begin from one


class Openings(NamedTuple):
    """Unfinished positions, and the moves that lead to them."""

    states: Position  # [B]
    moves: np.ndarray  # int[B, plies], with `_END` after a line that is shorter than the longest
    seeds: np.ndarray  # int32[B], each of which decides all the chance in its game
    positions: np.ndarray | None = None  # the text of where each begins, or "" for the start

    def lines(self) -> list[list[int]]:
        """Lists each opening's moves."""
        return [[a for a in line if a != _END] for line in np.asarray(self.moves).tolist()]


def random_openings(game: Rules, key: Array, count: int, plies: int | None = None) -> Position:
    """Draws unfinished positions by random play, as a match does for its openings.

    Args:
        game: The rules.
        key: One random key.
        count: How many. They all differ, if the game has so many.
        plies: The moves in each. By default, enough that random games seldom meet or mirror.

    Returns:
        [count] positions.
    """
    return draw_openings(game, key, count, plies).states


def draw_openings(
    game: Rules, key: Array, count: int, plies: int | None = None, variety: float = VARIETY
) -> Openings:
    """Draws `count` positions that all differ, if the game has so many; else some are used again.

    Without `plies` they are long enough for a share of all random tries, the `variety`, to differ
    by more than a symmetry. For that alone they fill no more than a quarter of the board. A game
    with chance needs no moves to vary, and its positions may repeat.
    """
    seeds = _seeds(key, tries := max(256, _TRIES_PER_OPENING * count))
    if has_chance := is_random(game):
        plies = plies or 0
    moves, best, kept = np.zeros((tries, 0), np.int32), None, np.arange(0)
    for ply, (states, actions) in enumerate(random_games(game, key, keys_of_seeds(seeds))):
        distinct = (
            np.flatnonzero(~np.asarray(states.over)) if has_chance else first_of_each(game, states)
        )
        if plies is not None or len(distinct) > len(kept):
            best, kept = Openings(states, moves, seeds), distinct
        if ply == plies or not len(distinct):
            break
        if plies is None and best and len(kept) >= count:
            is_long = ply >= game.num_points // 4
            if is_long or _count_unlike(game, best.states, kept) >= variety * tries:
                break
        moves = np.column_stack([moves, actions])
    if best is None or not len(kept):
        raise UsageError(f"no random game of {game.name} is still going after {plies or 0} plies")
    return jax.device_put(take(jax.device_get(best), np.resize(kept, count)))


def read_book(path: Path, game: Rules) -> Book:
    """Reads the moves of each of a file's games."""
    if is_random(game):
        raise UsageError(f"{game.name} has chance, so a book's moves might not be legal")
    lines: Book = []
    for number, record in enumerate(records(path, game=without_history(game)), 1):
        line: list[Any] = even_line(dataclasses.replace(record, position=""), game)
        if record.position and not record.error and record.game and record.game.title == game.title:
            line = [record.position, *line]
        if not line:
            reason = record.error or f"it is no even game of {game.title}"
            raise UsageError(f"{record.file}: opening {number} cannot be played: {reason}")
        lines.append(line)
    if not lines:
        raise UsageError(f"{path} holds no opening")
    return lines


def cut_book(book: Book, plies: int | None) -> Book:
    """Returns a book's different lines, each cut to at most some plies."""
    cut = (line[: None if plies is None else plies + isinstance(line[0], str)] for line in book)
    return [*map(list, dict.fromkeys(map(tuple, cut)))]


def book_openings(game: Rules, key: Array, count: int, book: Book) -> Openings:
    """Takes `count` of a book's lines in a random order, less those that end the game."""
    book = [book[n] for n in np.asarray(jax.random.permutation(key, len(book)))]
    positions = np.array([line[0] if line and isinstance(line[0], str) else "" for line in book])
    seeds = _seeds(key, len(book))
    if any(positions):  # each is read alone, so only as many as may be needed
        most = _TRIES_PER_OPENING * count
        book, positions, seeds = book[:most], positions[:most], seeds[:most]
    lines = [line[bool(position) :] for line, position in zip(book, positions, strict=True)]
    longest, keys = max(map(len, lines)), keys_of_seeds(seeds)
    moves = np.array([line + [_END] * (longest - len(line)) for line in lines], np.int32)
    states = start_all(game, keys)
    if any(positions):
        states = stack([jax.device_get(start_of(game, str(each), None)) for each in positions])
    for actions in moves.T:
        states = step_where(game, keys, states, actions, actions != _END)
    if not len(kept := first_of_each(game, states)):
        raise UsageError("every game of the book is over by its last move; give --opening-plies")
    chosen = np.resize(kept, count)
    openings = jax.device_put(take(Openings(jax.device_get(states), moves, seeds), chosen))
    return openings._replace(positions=positions[chosen])


def _seeds(key: Array, count: int) -> np.ndarray:
    return np.random.default_rng(np.asarray(jax.random.key_data(key))).integers(
        2**31, size=count, dtype=np.int32
    )


def _count_unlike(game: Rules, states: Position, places: np.ndarray) -> int:
    """Counts the positions at some places that no symmetry turns into each other."""
    images = np.asarray(_hashes_of_points(game, states))[places][:, game.permutations()[0]]
    return len({min(image.tobytes() for image in each) for each in images})


@jax.jit
def _hashes_of_points(game: Rules, states: Position) -> Array:
    def of_one(state: Position) -> Array:
        if isinstance(state, State):
            return (state.mover.to_grid() + np.int8(2) * state.opponent.to_grid()).ravel()
        points = planes_of(game, state).reshape(game.num_points, -1)
        return jax.vmap(lambda planes: row_hash(identity_words(planes)))(points)

    return jax.vmap(of_one)(states)
