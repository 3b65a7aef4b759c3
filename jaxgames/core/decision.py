"""What an agent answers."""

from typing import NamedTuple

from jax import Array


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
