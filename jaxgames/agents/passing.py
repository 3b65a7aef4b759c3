"""Keeps an agent from passing into a loss, in a game such as Go where it may always pass."""

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.core.game import Game
from jaxgames.core.state import State, for_mover


def without_losing_pass(game: Game, states: State, allowed: Array) -> Array:
    """`allowed` [B, A], less a pass that loses at once or if the opponent passes too.

    The pass stays where no sensible move is left, as any other would fill an eye.
    """
    if game.passing != "free":
        return allowed

    def must_play_on(state: State, allowed: Array) -> Array:
        end = state.replace(past=None)
        for _ in range(2):
            end = game.step(end, game.pass_action)
        return (for_mover(state, game.outcome(end)) < 0) & (allowed & game.candidates(state))[
            :-1
        ].any()

    is_pass = jnp.arange(game.num_actions) == game.num_actions - 1
    return allowed & ~(is_pass & jax.vmap(must_play_on)(states, allowed)[:, None])
