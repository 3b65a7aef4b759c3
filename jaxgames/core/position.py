"""What every game's position holds, and how a value changes with the side to move."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.frozen import Frozen

NO_MOVE = -1


class Position(Frozen):
    """The base of a game's own record. A batch of them has a leading axis on each array.

    A subclass adds fields, annotated as `jax.Array` or as any pytree. Its rules set `turn` and
    `over`, and `Rules` keeps the others up to date.

    Attributes:
        turn: int8, 0 if the first player is to move and 1 if the second.
        ply: int32, the moves made so far, passes included.
        last: int16, the last action, or -1.
        over: bool, whether the game has ended.
        forfeited: bool, whether the side to move tried an illegal move, and so lost.
        rolling: bool, whether chance is still to be drawn. It is None in a game without chance.
        past: What grows with the game, such as superko's hashes. See `Rules.record`.
    """

    turn: Any = np.int8(0)
    ply: Any = np.int32(0)
    last: Any = np.int16(NO_MOVE)
    over: Any = np.False_
    forfeited: Any = np.False_
    rolling: Any = None
    past: Any = None


def for_mover(state: Position, outcome: Array | np.ndarray) -> Array:
    """Turns a value for the first player into one for the side to move in `state`, or back."""
    return jnp.where(state.turn == 0, outcome, -outcome)


def for_parent(parent: Position, child: Position, value: Array) -> Array:
    """Turns a value for the mover in `child` into one for the mover in `parent`, or back."""
    return jnp.where(child.turn == parent.turn, value, -value)
