"""A learnt model as the root and the dynamics of a search, as in MuZero."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.errors import UsageError
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import mask_logits
from jaxgames.evaluators.base import Evaluator
from jaxgames.search.expansion import Expansion
from jaxgames.search.simulation import Dynamics
from jaxgames.search.tree import Leaf


class Latent(Position):
    """A hidden state in place of a position. Below the root, `turn` is the model's guess."""

    hidden: Array


class LearntExpansion(Expansion):
    """Makes leaves by the evaluator's own dynamics. The rules are asked only about the root."""

    evaluator: Any

    @property
    def slots(self) -> int:
        return self.game.num_actions

    def embedding_like(self, states: Position) -> Position:
        shapes = jax.eval_shape(self.root, None, states).embedding
        return jax.tree.map(lambda each: jnp.zeros(each.shape, each.dtype), shapes)

    def root(self, keys: Array, states: Position) -> Leaf:
        game = self.game
        if game.has_chance:
            raise UsageError(f"MuZero's model has no dice, so it cannot search {game.name}")
        hidden, logits, value, zeros, _ = self.evaluator.initial_inference(game, states)
        known = {name: getattr(states, name) for name in ("turn", "ply", "last", "over")}
        latent = Latent(hidden=hidden, forfeited=states.forfeited, **known)
        value = jnp.where(states.over, jax.vmap(game.final_value)(states), value)
        return self._leaf(states, logits, value)._replace(embedding=latent, reward=zeros)

    def child(self, keys: Array, parents: Any, actions: Array) -> Leaf:
        step = self.evaluator.recurrent_inference(self.game, parents.hidden, actions)
        latent = parents.replace(
            hidden=step.hidden,
            turn=parents.turn ^ (step.discount < 0),
            ply=parents.ply + 1,
            last=actions.astype(parents.last.dtype),
        )
        logits = mask_logits(step.logits / self.prior_temperature, jnp.bool(True))
        return Leaf(step.reward, step.discount, step.value, logits, latent)

    def dynamics(self, keys: Array) -> Dynamics:
        # The model does not know where a game must end.
        return super().dynamics(keys)._replace(record=lambda past, _: past, depth=2**31)


def expansion_for(game: Rules, evaluator: Evaluator, sensible: bool, temperature: Any) -> Expansion:
    """Returns the expansion by the evaluator's dynamics if it has any, and else by the rules."""
    cls = LearntExpansion if evaluator.has_dynamics else Expansion
    return cls(game=game, evaluator=evaluator, sensible=sensible, prior_temperature=temperature)
