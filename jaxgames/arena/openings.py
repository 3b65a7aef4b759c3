"""Openings, random or from a book, so that deterministic agents do not repeat one game."""

import warnings
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import repeat, take
from jaxgames.core.game import Game
from jaxgames.core.hashing import fingerprint
from jaxgames.core.sampling import batch_keys, choose_any
from jaxgames.core.state import State
from jaxgames.core.words import as_stored
from jaxgames.formats.checking import even_line, records

_TRIES_PER_OPENING = 8


class Openings(NamedTuple):
    """Unfinished positions, all at the same ply."""

    states: State  # [B]
    moves: np.ndarray  # int[B, plies]


def random_openings(game: Game, key: Array, count: int, plies: int | None = None) -> State:
    """Draws unfinished positions by random play, as a match does for its openings.

    Args:
        game: The rules.
        key: One random key.
        count: How many. They all differ, if the game has so many.
        plies: The moves in each. By default, as few as let them differ.

    Returns:
        [count] positions.
    """
    return draw_openings(game, key, count, plies).states


def draw_openings(game: Game, key: Array, count: int, plies: int | None = None) -> Openings:
    """`count` positions that all differ, if the game has so many; else some are used again.

    Without `plies` they are as short as they can be.
    """
    tries = max(256, _TRIES_PER_OPENING * count)
    states, moves = repeat(game.init(), tries), np.zeros((tries, 0), np.int32)
    best, kept = Openings(states, moves), np.flatnonzero(~np.asarray(states.over))[:1]
    for ply in range(game.max_plies if plies is None else plies):
        if plies is None and len(kept) >= count:
            break
        states, actions, hashes = _extend(game, jax.random.fold_in(key, ply), states)
        moves = np.column_stack([moves, actions])
        alive = np.flatnonzero(~np.asarray(states.over))
        distinct = np.sort(
            alive[np.unique(np.asarray(as_stored(hashes))[alive], return_index=True)[1]]
        )
        if plies is not None or len(distinct) > len(kept):
            best, kept = Openings(states, moves), distinct
        if not len(alive):
            break
    if not len(kept):
        raise UsageError(f"no random game of {game.name} is still going after {plies or 0} plies")
    return jax.device_put(take(jax.device_get(best), np.resize(kept, count)))


@jax.jit
def _extend(game: Game, key: Array, states: State) -> tuple[State, Array, Array]:
    actions = choose_any(batch_keys(key, states), jax.vmap(game.candidates)(states))
    states = jax.vmap(game.step)(states, actions)
    return states, actions, fingerprint(states.mover, states.opponent)


def read_book(path: Path, game: Game, plies: int | None) -> np.ndarray:
    """int[N, plies]: the distinct starts of a file's games. By default, as long as the shortest."""
    lines = []
    for number, record in enumerate(records(path, game=game.replace(history=0)), 1):
        if not (line := even_line(record, game)):
            reason = record.error or f"it is no even game of {game.name}:size={game.size}"
            raise UsageError(f"{record.file}: opening {number} cannot be played: {reason}")
        lines.append(line)
    plies = min(map(len, lines), default=0) if plies is None else plies
    starts = list(dict.fromkeys(tuple(line[:plies]) for line in lines if len(line) >= plies))
    if not starts:
        raise UsageError(f"{path} holds no opening of {plies or 1} moves or more")
    return np.array(starts, np.int32).reshape(len(starts), plies)


def book_openings(game: Game, key: Array, count: int, book: np.ndarray) -> Openings:
    """`count` of a book's lines in a random order. Those that end the game are left out."""
    moves = book[np.asarray(jax.random.permutation(key, len(book)))]
    states = repeat(game.init(), len(moves))
    for actions in moves.T:
        states = _step(game, states, actions)
    kept = np.flatnonzero(~np.asarray(states.over))
    if not len(kept):
        raise UsageError("every game of the book is over by its last move; give --opening-plies")
    if len(kept) < count:
        warnings.warn(
            f"the book has only {len(kept):,} openings for {count:,} pairs of games; players that "
            "leave nothing to chance will repeat games, which makes the interval too narrow",
            stacklevel=1,
        )
    return jax.device_put(take(Openings(jax.device_get(states), moves), np.resize(kept, count)))


_step = jax.jit(jax.vmap(lambda game, state, action: game.step(state, action), (None, 0, 0)))
