"""What an agent answers."""

from typing import NamedTuple

from jax import Array


class Decision(NamedTuple):
    """An agent's answer. In a finished game the policy is all zero and the action means nothing."""

    action: Array  # int32[B]
    policy: Array  # float32[B, A]: zero on illegal moves, and sums to 1
    value: Array  # float32[B]: for the mover, if it plays the move that the agent thinks best
