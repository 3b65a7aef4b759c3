"""A game's tree as searches walk it: a branch is a move or, where chance is due, a roll."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.frozen import select
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules


def count_rolls(game: Rules) -> int:
    """Returns R, the number of different rolls, which is 0 in a game without chance."""
    if not game.has_chance:
        return 0
    return len(jax.eval_shape(lambda: game.chances(game._start())))


def count_branches(game: Rules) -> int:
    """Returns the length of an array that has room for every move, and for every roll."""
    return max(game.num_actions, count_rolls(game))


def roll_chances(game: Rules, state: Position) -> Array:
    """Returns float32[R]: the probability of each roll, or zeros if none is due."""
    return jnp.where(state.rolling, game.chances(state), 0)


def by_branch(game: Rules, state: Position, of_moves: Array, of_rolls: Array, rest: Any) -> Array:
    """Returns an array over the rolls if one is due, or else one over the moves, padded alike."""
    width = count_branches(game)
    of_rolls, of_moves = (
        jnp.pad(each, (0, width - len(each)), constant_values=rest) for each in (of_rolls, of_moves)
    )
    return jnp.where(state.rolling, of_rolls, of_moves)


def open_branches(game: Rules, state: Position) -> Array:
    """Marks the legal moves, or the possible rolls."""
    if not game.has_chance:
        return game.legal(state)
    return by_branch(game, state, game.legal(state), roll_chances(game, state) > 0, False)


def afterstate(game: Rules, state: Position, action: ArrayLike) -> Position:
    """Returns the position after a move, and before any roll."""
    return game.apply(state, action) if game.has_chance else game.step(state, action)


def follow(game: Rules, state: Position, branch: Array) -> Position:
    """Returns the position after one move, or after one roll if that is due."""
    moved = afterstate(game, state, branch)
    return select(state.rolling, game.resolve(state, branch), moved) if game.has_chance else moved
