"""What an agent answers."""

from typing import NamedTuple

import numpy as np
from jax import Array
from jax.typing import ArrayLike

from jaxgames.base.errors import UsageError

NO_ROOM = -2  # the action of a search that met more legal moves than the game's `max_legal`


class Decision(NamedTuple):
    """An agent's answer for B games. In a finished one the policy is zero, and the action is any.

    Attributes:
        action: int32[B], the move to play.
        policy: float32[B, A], zero on illegal moves, and summing to 1.
        value: float32[B], for the side to move, if it plays the move that the agent thinks best.
    """

    action: Array
    policy: Array
    value: Array


def require_room(actions: ArrayLike) -> None:
    """Refuses the actions of a search that has had to leave out a legal move. Runs on the host."""
    if np.any(np.asarray(actions) == NO_ROOM):
        raise UsageError("a search has met more legal moves than the game's max_legal; raise that")
