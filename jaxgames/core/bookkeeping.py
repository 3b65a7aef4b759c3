"""Wraps a game's plain rules in what all games share: plies, forfeits and the end of the game.

Each function takes a method as its author wrote it, and returns the one that callers get.
"""

import contextvars
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import field_types, select
from jaxgames.core.position import Position, for_mover

Method = Callable[..., Any]

# A position is stored in checkpoints, which open with and without 64-bit types.
_NARROWER = {"int64": "int32", "float64": "float32"}
_MOST_ACTIONS = 2**15  # since `last` is an int16

_running: contextvars.ContextVar[Any] = contextvars.ContextVar("running", default=None)


def wrap(rule: Method, wrapper: Callable[[Method], Method]) -> Method:
    """Returns the method that callers get. A game's rules call each other as they were written."""

    def as_written(game: Any, *arguments: Any) -> Any:
        token = _running.set(game)
        try:
            return rule(game, *arguments)
        finally:
            _running.reset(token)

    wrapped = jax.jit(functools.wraps(rule)(wrapper(as_written)))

    @functools.wraps(rule)
    def method(game: Any, *arguments: Any, **keywords: Any) -> Any:
        return (rule if _running.get() is game else wrapped)(game, *arguments, **keywords)

    return method


def init(rule: Method) -> Method:
    """Gives every field an array of a fixed dtype, and records the start in its past."""

    def narrowed(leaf: ArrayLike) -> Array:
        dtype = jnp.result_type(leaf)
        return jnp.asarray(leaf, _NARROWER.get(dtype.name, dtype))

    def checked(game: Any, key: Array | None = None) -> Position:
        if not 0 < game.num_actions <= _MOST_ACTIONS:
            raise UsageError(f"a game has 1 to {_MOST_ACTIONS:,} actions, not {game.num_actions:,}")
        try:
            state = rule(game, key)
        except TypeError as error:
            rule(game, jax.random.key(0) if key is None else key)  # which raises any other fault
            raise UsageError(f"{game.name} starts by chance, so give init a key") from error
        if not isinstance(state, Position):
            raise UsageError(f"{game.name}'s init should return a Position, not {state!r}")
        state = jax.tree.map(narrowed, state).replace(
            **{n: jnp.asarray(getattr(state, n), x.dtype) for n, x in _defaults().items()},
            rolling=jnp.bool(False) if game.has_chance else None,
        )
        return state.replace(past=game.record(state))

    return checked


def legal(rule: Method) -> Method:
    """Allows no move after the end of the game, nor before a roll."""

    def masked(game: Any, state: Position) -> Array:
        return jnp.asarray(rule(game, state), bool) & _takes_a_move(state)

    return masked


def apply(rule: Method) -> Method:
    """Counts the ply, ends the game at `max_plies`, and makes an illegal move lose."""

    def counted(game: Any, state: Position, action: ArrayLike) -> Position:
        action = jnp.asarray(action).astype(jnp.int32)
        is_legal = (action >= 0) & (action < game.num_actions) & game.is_legal(state, action)
        played = _like(state, rule(game, state, action), f"{game.name}'s apply")
        played = played.replace(
            ply=state.ply + 1,
            last=action.astype(jnp.int16),
            over=played.over | (state.ply + 1 >= game.max_plies),
        )
        if game.has_chance:
            is_due = game.chances(played).any()
            played = played.replace(rolling=is_due & ~played.over)
        stopped = state.replace(over=jnp.bool(True), forfeited=state.forfeited | ~state.over)
        return _recorded(game, state, is_legal & _takes_a_move(state), played, stopped)

    return counted


def chances(rule: Method) -> Method:
    """Gives the probabilities as an array of float32."""

    def as_array(game: Any, state: Position) -> Array:
        return jnp.asarray(rule(game, state), jnp.float32)

    return as_array


def resolve(rule: Method) -> Method:
    """Leaves a position that awaits no roll as it is."""

    def once(game: Any, state: Position, roll: ArrayLike) -> Position:
        rolled = _like(state, rule(game, state, jnp.int32(roll)), f"{game.name}'s resolve")
        rolled = rolled.replace(rolling=jnp.bool(False))
        return _recorded(game, state, state.rolling & ~state.over, rolled, state)

    return once


def outcome(rule: Method) -> Method:
    """Gives 0 until the end of the game, and the worst result to the side that has forfeited."""

    def final(game: Any, state: Position) -> Array:
        lost = for_mover(state, -jnp.float32(game.max_outcome))
        result = jnp.where(state.forfeited, lost, jnp.asarray(rule(game, state), jnp.float32))
        return jnp.where(state.over, result, 0)

    return final


def _defaults() -> dict[str, Any]:
    defaults = {name: getattr(Position, name) for name in field_types(Position)}
    return {name: value for name, value in defaults.items() if value is not None}


def _takes_a_move(state: Position) -> Array:
    return ~state.over if state.rolling is None else ~(state.over | state.rolling)


def _like(before: Position, after: Any, method: str) -> Position:
    """Returns a rule's new position with the dtypes of the old. Refuses other shapes."""
    if isinstance(after, Position):
        after = after.replace(rolling=before.rolling, past=before.past)
    old, new = (jax.tree.map(jnp.shape, each) for each in (before, after))
    if jax.tree.flatten(old) != jax.tree.flatten(new):
        raise UsageError(f"{method} should keep a position's shapes, {old}, and returns {new}")

    def converted(old: Array, new: ArrayLike) -> Array:
        if jnp.issubdtype(jnp.result_type(new), jnp.floating) > jnp.issubdtype(
            old.dtype, jnp.floating
        ):
            raise UsageError(f"{method} puts a real number where init has {old.dtype}")
        return jnp.asarray(new).astype(old.dtype)

    return jax.tree.map(converted, before, after)


def _recorded(game: Any, state: Position, condition: Array, new: Position, old: Position) -> Any:
    # The past stays out of the selection, which would copy all of it.
    after = select(condition, new.replace(past=None), old.replace(past=None))
    return (
        after
        if state.past is None
        else after.replace(past=game.record(after.replace(past=state.past)))
    )
