"""A game and an evaluator as the root and the dynamics of a search."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.frozen import Frozen, select
from jaxgames.core import branches
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import MASKED, fold, mask_logits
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

    def embedding_like(self, states: Position) -> Position:
        """Returns something shaped as what the nodes for [B] positions hold."""
        return states.replace(past=None)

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
