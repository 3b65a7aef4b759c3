"""Policies stored with a place for each legal move, in a game that has far more actions."""

import functools

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import true_indices
from jaxgames.training.selfplay import Trajectory
from jaxgames.training.targets import Examples


def is_sparse(game: Rules) -> bool:
    """Tells whether a game vouches for a `max_legal` of half its actions or fewer."""
    return type(game).max_legal is not Rules.max_legal and 2 * game.max_legal <= game.num_actions


def packed(game: Rules, moves: Trajectory) -> Trajectory:
    """Returns [T, B] moves whose policies hold only their legal moves, in the actions' order."""
    each = jax.vmap(jax.vmap(functools.partial(pack, game)))
    return moves.replace(policy=each(moves.states, moves.policy))


def pack(game: Rules, state: Position, policy: Array) -> Array:
    """Returns the part of one position's policy [A] that its legal moves have."""
    return policy.at[_legal_actions(game, state)].get(mode="fill", fill_value=0)


@jax.jit
def unpacked(game: Rules, examples: Examples) -> Examples:
    """Returns [B] examples with a policy over all actions, whether or not theirs was packed."""
    if examples.policy.shape[-1] == game.num_actions:
        return examples

    def spread(state: Position, policy: Array) -> Array:
        zeros = jnp.zeros(game.num_actions, policy.dtype)
        return zeros.at[_legal_actions(game, state)].set(policy, mode="drop")

    return examples.replace(policy=jax.vmap(spread)(examples.states, examples.policy))


def _legal_actions(game: Rules, state: Position) -> Array:
    return true_indices(game.legal(state), jnp.arange(game.max_legal, dtype=jnp.int32))
