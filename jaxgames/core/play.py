"""Starts and moves for a batch of games, each of which has a random key of its own."""

import functools
import math
from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.interpreters.partial_eval import dce_jaxpr

from jaxgames.base.frozen import select, take
from jaxgames.core.hashing import identity_words
from jaxgames.core.position import NO_MOVE, Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, chance, choose_any, fold


def is_random(game: Rules) -> bool:
    """Tells whether a game has any chance, in its start or after its moves."""
    return game.has_chance or starts_by_chance(game)


def starts_by_chance(game: Rules) -> bool:
    """Tells whether a game's `init` reads its key."""
    start = jax.make_jaxpr(game._start)(jax.random.key(0)).jaxpr
    _, (reads_key,) = dce_jaxpr(start, [True] * len(start.outvars))
    return reads_key


def keys_of_seeds(seeds: np.ndarray) -> Array:
    """Returns a key for each game, from a number below 2**31 that its record can hold."""
    return jax.vmap(jax.random.key)(np.asarray(seeds, np.int32))


@jax.jit
def start_all(game: Rules, keys: Array) -> Position:
    """Returns the start of a game for each of [B] keys."""
    return jax.vmap(game._start)(keys)


@jax.jit
def step_all(game: Rules, keys: Array, states: Position, actions: Array) -> Position:
    """Plays a move in each game. A game may keep its key, since the ply is folded into it."""
    return jax.vmap(game._step)(states, actions, keys)


@jax.jit
def step_where(
    game: Rules, keys: Array, states: Position, actions: Array, where: Array
) -> Position:
    """Plays a move in the games that `where` marks. The others stay as they are."""
    return select(where, step_all(game, keys, states, actions), states)


def with_exploration(
    game: Rules, keys: Array, states: Position, actions: Array, epsilon: float
) -> tuple[Array, Array]:
    """Replaces each of [B] actions by a random legal one, with the probability `epsilon`.

    Also returns which were drawn at random, even if the draw gave the same action.
    """
    explores = jax.vmap(chance, (0, None))(fold(keys, 1), epsilon)
    drawn = choose_any(fold(keys, 2), jax.vmap(game.legal)(states))
    return jnp.where(explores, drawn, actions), explores


def random_games(game: Rules, key: Array, keys: Array) -> Iterator[tuple[Position, Array]]:
    """Yields [B] positions and the random moves to be made in them, ply by ply to the end.

    One `key` decides the moves, and each game's own among `keys` decides its chance.
    """
    states = start_all(game, keys)
    for ply in range(game.max_plies + 1):
        actions = random_moves(game, jax.random.fold_in(key, ply), states)
        yield states, actions
        if states.over.all():
            return
        states = step_all(game, keys, states, actions)


@jax.jit
def random_moves(game: Rules, key: Array, states: Position) -> Array:
    """Draws one of the `candidates` in each of [B] positions."""
    return choose_any(batch_keys(key, states), jax.vmap(game.candidates)(states))


def first_of_each(game: Rules, states: Position) -> np.ndarray:
    """Returns, on the host, the place of the first of each unfinished position in a batch.

    Positions that differ only in their last move, or in their past, count as one.
    """
    alive = np.flatnonzero(~np.asarray(states.over))
    # A few sizes of batch, so that few programs are compiled.
    places = np.resize(
        np.arange(len(states.over)), 4 ** math.ceil(math.log(len(states.over) + 1, 4))
    )
    identities = np.asarray(_identities(game, take(jax.device_get(states), places)))[alive]
    return np.sort(alive[np.unique(identities, axis=0, return_index=True)[1]])


@jax.jit
@functools.partial(jax.vmap, in_axes=(None, 0))
def _identities(game: Rules, state: Position) -> Array:
    state = game.without_past(state).replace(last=jnp.int16(NO_MOVE))
    return identity_words([game.identity(state), state.turn, state.rolling])
