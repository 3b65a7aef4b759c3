"""A game and an evaluator as the root and the dynamics that our searches, and mctx's, take."""

from typing import Any

import jax
import jax.numpy as jnp
import mctx
from jax import Array, lax

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, select
from jaxgames.core import branches
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import MASKED, batch_keys, fold, mask_logits
from jaxgames.evaluators.base import Evaluator, evaluate
from jaxgames.search.simulation import Dynamics
from jaxgames.search.tree import Leaf


class Expansion(Frozen):
    """Makes leaves, with a logit for every branch and with positions as their embeddings."""

    game: Rules
    evaluator: Evaluator
    sensible: bool
    prior_temperature: Any
    stand_in: Any = None  # a bool, and [B] keys and positions that replace the children if it holds

    @property
    def slots(self) -> int:
        """S, the branches that a node has room for."""
        return max(self.game.max_legal, branches.count_rolls(self.game))

    def root(self, keys: Array, states: Position) -> Leaf:
        """Evaluates [B] positions in which a move is due."""
        return self._leaf(states, *evaluate(self.evaluator, self.game, keys, states))

    def child(self, keys: Array, parents: Position, actions: Array) -> Leaf:
        """Makes a move or a roll in each of [B] positions, and evaluates what it leads to."""
        game = self.game
        asked = children = jax.vmap(branches.follow, (None, 0, 0))(game, parents, actions)
        if self.stand_in is not None:
            keys, children = select(self.stand_in[0], self.stand_in[1:], (keys, children))
            asked = children
        elif game.has_chance and self.evaluator.before_chance:
            asked = select(parents.rolling & ~children.over, parents, children)
        elif game.has_chance:  # a new chance node is worth what one roll leads to
            asked, keys = jax.vmap(game.roll)(children, fold(keys, 0)), fold(keys, 1)
        logits, values = evaluate(self.evaluator, game, keys, asked)
        leaf = self._leaf(children, logits, for_parent(children, asked, values))
        sign = for_parent(parents, children, jnp.float32(1))
        return leaf._replace(
            reward=jnp.where(children.over, sign * leaf.value, 0),
            discount=jnp.where(children.over, 0, sign),
        )

    def dynamics(self, keys: Array) -> Dynamics:
        """Returns the game as the simulations see it, with one of [B] keys for each tree."""

        def expand(numbers: Array, parents: Position, pasts: Any, actions: Array) -> Leaf:
            many = jax.vmap(fold, (None, 0))(keys, numbers), parents.replace(past=pasts), actions
            leaf = self.child(*jax.tree.map(lambda x: lax.collapse(x, 0, 2), many))
            leaf = leaf._replace(embedding=leaf.embedding.replace(past=None)).in_slots(self.slots)
            return jax.tree.map(lambda x: x.reshape(*actions.shape, *x.shape[1:]), leaf)

        depth = self.game.max_plies * (1 + self.game.has_chance) + 1
        return Dynamics(expand, jax.vmap(self.game._record_line), depth)

    def _leaf(self, states: Position, logits: Array, values: Array) -> Leaf:
        game = self.game

        def with_rolls(state: Position, logits: Array) -> Array:
            chances = branches.roll_chances(game, state)
            of_rolls = mask_logits(jnp.log(chances), chances > 0)
            return branches.by_branch(game, state, logits, of_rolls, MASKED)

        allowed = jax.vmap(game.candidates if self.sensible else game.legal)(states)
        logits = mask_logits(logits / self.prior_temperature, allowed)
        logits = jax.vmap(with_rolls)(states, logits) if game.has_chance else logits
        zeros = jnp.zeros_like(values)
        return Leaf(zeros, zeros, values, logits, states, states.rolling)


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
        Logits [B, A] with illegal moves masked, values [B], and the states as the embedding.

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
    return mctx.RootFnOutput(prior_logits=leaf.logits, value=leaf.value, embedding=states)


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
    return Expansion(
        game=game, evaluator=evaluator, sensible=sensible, prior_temperature=temperature
    )
