"""Openings, random or from a book, so that deterministic agents do not repeat one game."""

from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import repeat, select, take
from jaxgames.core.game import Game
from jaxgames.core.hashing import fingerprint
from jaxgames.core.sampling import batch_keys, choose_any
from jaxgames.core.state import State
from jaxgames.core.words import as_stored
from jaxgames.formats.checking import even_line, records

VARIETY = 0.75

_TRIES_PER_OPENING = 8
_END = -1


class Openings(NamedTuple):
    """Unfinished positions, and the moves that lead to them."""

    states: State  # [B]
    moves: np.ndarray  # int[B, plies], with `_END` after a line that is shorter than the longest

    def lines(self) -> list[list[int]]:
        """Lists each opening's moves."""
        return [[a for a in line if a != _END] for line in np.asarray(self.moves).tolist()]


def random_openings(game: Game, key: Array, count: int, plies: int | None = None) -> State:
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
    game: Game, key: Array, count: int, plies: int | None = None, variety: float = VARIETY
) -> Openings:
    """Draws `count` positions that all differ, if the game has so many; else some are used again.

    Without `plies` they are long enough for a share of all random tries, the `variety`, to differ
    by more than a symmetry. For that alone they fill no more than a quarter of the board.
    """
    tries = max(256, _TRIES_PER_OPENING * count)
    states, moves = repeat(game.init(), tries), np.zeros((tries, 0), np.int32)
    best, kept = Openings(states, moves), np.flatnonzero(~np.asarray(states.over))[:1]
    for ply in range(game.max_plies if plies is None else plies):
        if plies is None and len(kept) >= count:
            is_long = ply >= game.num_points // 4
            if is_long or _count_unlike(game, best.states, kept) >= variety * tries:
                break
        states, actions = _extend(game, jax.random.fold_in(key, ply), states)
        moves, distinct = np.column_stack([moves, actions]), _distinct(states)
        if plies is not None or len(distinct) > len(kept):
            best, kept = Openings(states, moves), distinct
        if not len(distinct):
            break
    if not len(kept):
        raise UsageError(f"no random game of {game.name} is still going after {plies or 0} plies")
    return jax.device_put(take(jax.device_get(best), np.resize(kept, count)))


def read_book(path: Path, game: Game) -> list[list[int]]:
    """Reads the moves of each of a file's games."""
    lines = []
    for number, record in enumerate(records(path, game=game.replace(history=0)), 1):
        if not (line := even_line(record, game)):
            reason = record.error or f"it is no even game of {game.name}:size={game.size}"
            raise UsageError(f"{record.file}: opening {number} cannot be played: {reason}")
        lines.append(line)
    if not lines:
        raise UsageError(f"{path} holds no opening")
    return lines


def book_openings(game: Game, key: Array, count: int, book: list[list[int]]) -> Openings:
    """Takes `count` of a book's lines in a random order, less those that end the game."""
    longest = max(map(len, book))
    moves = np.array([line + [_END] * (longest - len(line)) for line in book], np.int32)
    moves = moves.reshape(len(book), longest)[np.asarray(jax.random.permutation(key, len(book)))]
    states = repeat(game.init(), len(moves))
    for actions in moves.T:
        states = _follow(game, states, actions)
    if not len(kept := _distinct(states)):
        raise UsageError("every game of the book is over by its last move; give --opening-plies")
    return jax.device_put(take(Openings(jax.device_get(states), moves), np.resize(kept, count)))


def _distinct(states: State) -> np.ndarray:
    """Returns the place of the first of each unfinished position, in their order."""
    alive = np.flatnonzero(~np.asarray(states.over))
    hashes = np.asarray(as_stored(_fingerprints(states)))[alive]
    return np.sort(alive[np.unique(hashes, return_index=True)[1]])


def _count_unlike(game: Game, states: State, places: np.ndarray) -> int:
    """Counts the positions at some places that no symmetry turns into each other."""
    images = np.asarray(_cells(states))[places][:, game._permutations(game.symmetries)[0]]
    return len({min(image.tobytes() for image in each) for each in images})


@jax.jit
def _extend(game: Game, key: Array, states: State) -> tuple[State, Array]:
    actions = choose_any(batch_keys(key, states), jax.vmap(game.candidates)(states))
    return jax.vmap(game.step)(states, actions), actions


@jax.jit
def _follow(game: Game, states: State, actions: Array) -> State:
    return select(actions != _END, jax.vmap(game.step)(states, actions), states)


@jax.jit
def _fingerprints(states: State) -> Any:
    return fingerprint(states.mover, states.opponent)


@jax.jit
@jax.vmap
def _cells(state: State) -> Array:
    return (state.mover.to_grid() + np.int8(2) * state.opponent.to_grid()).ravel()
