"""A game and an evaluator as the root and the recurrent function that mctx's policies take."""

from typing import Any

import mctx
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys
from jaxgames.evaluators.base import Evaluator
from jaxgames.search.expansion import Expansion
from jaxgames.search.learnt import expansion_for


def root(
    game: Rules,
    evaluator: Evaluator,
    key: Array,
    states: Position,
    *,
    sensible: bool = False,
    prior_temperature: float = 1.0,
) -> mctx.RootFnOutput:
    """Evaluates the positions that one of mctx's policies starts from.

    Args:
        game: The rules, which may have no chance.
        evaluator: Gives the logits and the values.
        key: One random key, or [B] of them.
        states: [B] positions.
        sensible: Whether to allow only `game.candidates`, in place of all legal moves.
        prior_temperature: Divides the logits.

    Returns:
        Logits [B, A] with illegal moves masked, values [B], and as the embedding the states, or
        the hidden states of an evaluator that `has_dynamics`.

    Example:
        ```python
        output = mctx.gumbel_muzero_policy(
            None, key, search.root(game, model, key, states), search.recurrent_fn(game, model),
            num_simulations=32, invalid_actions=~jax.vmap(game.legal)(states),
        )
        ```
    """
    expansion = _for_mctx(game, evaluator, sensible, prior_temperature)
    leaf = expansion.root(batch_keys(key, states), states)
    return mctx.RootFnOutput(prior_logits=leaf.logits, value=leaf.value, embedding=leaf.embedding)


def recurrent_fn(
    game: Rules, evaluator: Evaluator, *, sensible: bool = False, prior_temperature: float = 1.0
) -> mctx.RecurrentFn:
    """Makes the function with which mctx plays a move and evaluates the position after it.

    A move that ends the game has its result as the reward, and a discount of 0. Any other has no
    reward, and a discount of -1 if the turn changes, or 1 if the mover keeps it.

    Args:
        game: The rules, which may have no chance.
        evaluator: Gives the logits and the values.
        sensible: Whether to allow only `game.candidates`, in place of all legal moves.
        prior_temperature: Divides the logits.

    Returns:
        A function of `(params, key, actions, states)`. It ignores `params`, so pass None.
    """
    expansion = _for_mctx(game, evaluator, sensible, prior_temperature)

    def expand(params: Any, key: Array, actions: Array, states: Position) -> tuple[Any, Position]:
        leaf = expansion.child(batch_keys(key, states), states, actions)
        output = mctx.RecurrentFnOutput(
            reward=leaf.reward, discount=leaf.discount, prior_logits=leaf.logits, value=leaf.value
        )
        return output, leaf.embedding

    return expand


def _for_mctx(game: Rules, evaluator: Evaluator, sensible: bool, temperature: float) -> Expansion:
    if game.has_chance:
        raise UsageError(
            f"{game.name} has chance, and mctx's policies would take one roll for a move's only "
            "result; use the agent gumbel or puct, whose trees have chance nodes"
        )
    return expansion_for(game, evaluator, sensible, temperature)
