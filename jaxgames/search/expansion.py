"""A game and an evaluator as the two things that mctx's policies, and our searches, take."""

from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array

from jaxgames.core.game import Game
from jaxgames.core.sampling import batch_keys, mask_logits
from jaxgames.core.state import State, for_parent
from jaxgames.evaluators.base import Evaluator, evaluate


def root(
    game: Game,
    evaluator: Evaluator,
    key: Array,
    states: State,
    *,
    sensible: bool = False,
    prior_temperature: float = 1.0,
) -> mctx.RootFnOutput:
    """Evaluates the positions that a search starts from.

    Args:
        game: The rules.
        evaluator: Gives the logits and the values.
        key: One random key, or [B] of them.
        states: [B] positions.
        sensible: Whether to allow only `game.candidates`, in place of all legal moves.
        prior_temperature: Divides the logits.

    Returns:
        Logits [B, A] with illegal moves masked, values [B], and the states as the embedding.

    Example:
        ```python
        output = mctx.gumbel_muzero_policy(
            None, key, search.root(game, model, key, states), search.recurrent_fn(game, model),
            num_simulations=32, invalid_actions=~jax.vmap(game.legal)(states),
        )
        ```
    """
    logits, values = evaluate(evaluator, game, batch_keys(key, states), states)
    allowed = jax.vmap(game.candidates if sensible else game.legal)(states)
    return mctx.RootFnOutput(
        prior_logits=mask_logits(logits / prior_temperature, allowed),
        value=values,
        embedding=states,
    )


def recurrent_fn(
    game: Game, evaluator: Evaluator, *, sensible: bool = False, prior_temperature: float = 1.0
) -> mctx.RecurrentFn:
    """Makes the function with which mctx plays a move and evaluates the position after it.

    A move that ends the game has its result as the reward, and a discount of 0. Any other has no
    reward, and a discount of -1 if the turn changes, or 1 if the mover keeps it.

    Args:
        game: The rules.
        evaluator: Gives the logits and the values.
        sensible: Whether to allow only `game.candidates`, in place of all legal moves.
        prior_temperature: Divides the logits.

    Returns:
        A function of `(params, key, actions, states)`. It ignores `params`, so pass None.
    """

    def expand(
        params: Any, key: Array, actions: Array, states: State
    ) -> tuple[mctx.RecurrentFnOutput, State]:
        children = jax.vmap(game.step)(states, actions)
        new = root(
            game, evaluator, key, children, sensible=sensible, prior_temperature=prior_temperature
        )
        sign = for_parent(states, children, jnp.float32(1))
        step = mctx.RecurrentFnOutput(
            reward=jnp.where(children.over, sign * new.value, 0),
            discount=jnp.where(children.over, 0, sign),
            prior_logits=new.prior_logits,
            value=new.value,
        )
        return step, children

    return expand
