"""From moves that were played to positions with targets."""

import functools
import math
from typing import Any, cast

import chex
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, select, take
from jaxgames.core.position import Position, for_mover
from jaxgames.core.rules import Rules
from jaxgames.games.placement.game import require_stones
from jaxgames.games.placement.state import State
from jaxgames.training.replay import Replay
from jaxgames.training.selfplay import Trajectory


class Examples(Frozen):
    """Positions with their targets, under any leading axes. `replace` changes a target.

    Attributes:
        states: Packed positions. Planes are built only for a batch.
        policy: [..., A], the policy's target.
        value: [...], the value's target, for the side to move.
        has_value: bool[...]. Where it is False, the value learns nothing.
        extras: None, or a dict of your own targets. See `make_batch` for how they are turned.
    """

    states: Position
    policy: Any
    value: Array
    has_value: Array
    extras: Any = None


def examples(
    trajectory: Trajectory,
    td_lambda: ArrayLike = 1.0,
    *,
    bootstrap: bool = True,
    extras: dict[str, Any] | None = None,
) -> Examples:
    """Gives each position of a trajectory its targets: the agent's policy, and a lambda-return.

    Args:
        trajectory: [T, B] moves, from `self_play`.
        td_lambda: From 0, where the value's target is the next position's search value, to 1,
            where it is the game's result.
        bootstrap: What becomes of a game that is unfinished when the trajectory ends. If True,
            its last search value stands in for its result. If False, it gives no value target.
        extras: Your own targets by name, each [T, B, ...].

    Returns:
        [T, B] examples.
    """
    if isinstance(td_lambda, int | float) and not 0 <= td_lambda <= 1:
        raise UsageError(f"td_lambda should be from 0 to 1, not {td_lambda}")
    value, has_value = _returns(trajectory, jnp.float32(td_lambda), bootstrap)
    return Examples(
        states=trajectory.states,
        policy=trajectory.policy,
        value=value,
        has_value=has_value,
        extras=extras,
    )


@jax.jit
def at_game_end(trajectory: Trajectory, values: Any) -> tuple[Any, Array]:
    """Hands what stands at each game's last move back to all its moves, as a score target needs.

    Args:
        trajectory: [T, B] moves.
        values: A pytree of [T, B, ...] arrays, such as a function of `trajectory.next_states`.

    Returns:
        The same shapes, with zeros in a game that is unfinished; and bool[T, B], False there.
    """

    def earlier(later: Any, now: tuple[Array, Any]) -> tuple[Any, Any]:
        done, values = now
        found = select(done, (values, done), later)
        return found, found

    nothing = jax.tree.map(jnp.zeros_like, take((values, trajectory.done), 0))
    return lax.scan(earlier, nothing, (trajectory.done, values), reverse=True)[1]


@jax.jit
def final_standing(game: Rules, trajectory: Trajectory) -> dict[str, Array]:
    """Gives each move the targets for ownership and score (Wu, 2019), as `Examples.extras`.

    Args:
        game: The rules.
        trajectory: [T, B] moves.

    Returns:
        For the side to move: `ownership`, int8[T, B, points], 1 on the points that it owns at the
        end of the game and -1 on the opponent's; and `score`, float32[T, B], its final margin, or
        its lead in such points if the game has no margin, in units of the root of the number of
        points. Both are 0 where `has_ended`, bool[T, B], is False.
    """
    standings, has_ended = at_game_end(trajectory, _standings(game, trajectory))
    return _for_mover(trajectory.states, standings) | {"has_ended": has_ended}


def standing_for(game: Rules, state: Position, final: Position) -> dict[str, Array]:
    """Returns the targets for ownership and score of one state, given the last of its game."""
    return _for_mover(state, _standing(game, final))


def final_margin(game: Rules, final: Position) -> Array:
    """Returns Black's final margin or, in a game without one, its lead in owned points."""
    return game.margin(final) if game.has_margin else _owners(game, final).sum(dtype=jnp.float32)


def _owners(game: Rules, final: Position) -> Array:
    owned = require_stones(game, "a target or a utility of ownership or score").owned(
        cast(State, final)
    )
    own, other = (points.to_grid().astype(jnp.int8).ravel() for points in owned)
    return for_mover(final, own - other)


def _standings(game: Rules, trajectory: Trajectory) -> dict[str, Array]:
    return jax.vmap(jax.vmap(functools.partial(_standing, game)))(trajectory.next_states)


def _standing(game: Rules, final: Position) -> dict[str, Array]:
    """Returns Black's ownership and score."""
    score = final_margin(game, final) / math.sqrt(game.num_points)
    return {"ownership": _owners(game, final), "score": score}


def _for_mover(states: Position, standings: dict[str, Array]) -> dict[str, Array]:
    return select(states.turn == 0, standings, jax.tree.map(jnp.negative, standings))


@jax.jit
def fill_results(replay: Replay, trajectory: Trajectory, game: Rules | None = None) -> Replay:
    """Writes each finished game's outcome as the value target of its stored positions.

    With `examples(trajectory, bootstrap=False)`, this lets a game last any number of iterations.

    Args:
        replay: `Examples` of the same B games, up to the move before the trajectory.
        trajectory: [T, B] moves, which have not been added yet.
        game: The rules, if the examples' `extras` hold what `final_standing` gives.

    Returns:
        The buffer, with `value`, `has_value` and any such extras set for those games.
    """
    standings = _standings(game, trajectory) if game else None
    ends = for_mover(trajectory.states, trajectory.reward), standings
    (outcomes, standings), has_ended = take(at_game_end(trajectory, ends), (0, slice(None), None))
    rows = replay.rows
    is_due = has_ended & ~rows.has_value & (jnp.arange(replay.length) < replay.written)
    value = jnp.where(is_due, for_mover(rows.states, outcomes).astype(rows.value.dtype), rows.value)
    rows = rows.replace(value=value, has_value=rows.has_value | is_due)
    if game:
        new = _for_mover(rows.states, standings) | {"has_ended": is_due}
        old = {name: rows.extras[name] for name in new}
        rows = rows.replace(extras=rows.extras | select(is_due, new, old))
    return replay.replace(rows=rows)


def lambda_returns(targets: Array, lambdas: Array) -> Array:
    """Mixes each of [T, B] one-step targets with the next return, whose share is in `lambdas`."""

    def earlier(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
        target, share = now
        mixed = (1 - share) * target + share * later
        return mixed, mixed

    chex.assert_equal_shape([targets, lambdas])
    shares = jnp.float32(lambdas).at[-1].set(0)
    return lax.scan(earlier, jnp.zeros_like(targets[0]), (targets, shares), reverse=True)[1]


@functools.partial(jax.jit, static_argnames="bootstrap")
def _returns(trajectory: Trajectory, td_lambda: Array, bootstrap: bool) -> tuple[Array, Array]:
    values, rewards = for_mover(trajectory.states, jnp.stack([trajectory.value, trajectory.reward]))
    # No search has seen the position after the last move, so that move's own value stands in.
    targets = jnp.where(trajectory.done, rewards, jnp.concatenate([values[1:], values[-1:]]))
    value = for_mover(trajectory.states, lambda_returns(targets, td_lambda * ~trajectory.done))
    has_value = at_game_end(trajectory, None)[1] | bootstrap
    return jnp.where(has_value, value, 0), has_value
