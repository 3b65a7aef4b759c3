"""The Evaluator: what a search asks about the positions that it reaches."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Frozen, repeat, take
from jaxgames.core.branches import roll_chances
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold


class Evaluator(Frozen):
    """Gives a position move logits and a value. Networks, tables and rollouts all do.

    A subclass writes `__call__` or `batch`, and gets the other. Its annotated fields are its
    settings and its weights, and make it an immutable pytree.

    Example:
        ```python
        class Material(Evaluator):
            scale: float = 0.1

            def __call__(self, game, key, state):
                lead = state.mover.count() - state.opponent.count()
                return jnp.zeros(game.num_actions), jnp.tanh(self.scale * lead)
        ```
    """

    @property
    def before_chance(self) -> bool:
        """Whether it judges positions before the dice are rolled, as TD-Gammon does, or after."""
        return False

    @property
    def has_dynamics(self) -> bool:
        """Whether a tree search follows its own model of the game, as in MuZero, and no rules."""
        return False

    def __call__(self, game: Rules, key: Array, state: Position) -> tuple[Array, Array]:
        """Judges one position. The caller masks illegal moves, and scores finished games itself.

        Args:
            game: The rules.
            key: One random key.
            state: One position.

        Returns:
            Logits [A], and a value in [-1, 1] for the side to move.
        """
        if type(self).batch is Evaluator.batch:
            raise NotImplementedError(f"{type(self).__name__} should define __call__ or batch")
        return take(self.batch(game, key[None], repeat(state, 1)), 0)

    def batch(self, game: Rules, keys: Array, states: Position) -> tuple[Array, Array]:
        """Judges B positions at once.

        Args:
            game: The rules.
            keys: [B] random keys.
            states: [B] positions.

        Returns:
            Logits [B, A], and values [B] for the side to move.
        """
        return jax.vmap(lambda key, state: self(game, key, state))(keys, states)

    def _with_value_of(
        self, other: "Evaluator", game: Rules, keys: Array, states: Position
    ) -> tuple[Array, Array]:
        """Returns this one's logits for a batch, and the values of an `other`."""
        return self.batch(game, keys, states)[0], other.batch(game, keys, states)[1]

    def adapt(self, game: Rules) -> Rules:
        """Returns `game` with what this needs in its states, such as earlier boards.

        Raises:
            UsageError: If it cannot judge that game.
        """
        return game


def flat_logits(game: Rules) -> Array:
    """Logits that prefer no move."""
    return jnp.zeros(game.num_actions, jnp.float32)


def evaluate(
    evaluator: Evaluator, game: Rules, keys: Array, states: Position
) -> tuple[Array, Array]:
    """Asks an evaluator as the searches do, so that a finished game gets its true value.

    Args:
        evaluator: Any evaluator.
        game: The rules.
        keys: [B] random keys.
        states: [B] positions.

    Returns:
        Unmasked logits float32[B, A], and values float32[B] for the side to move.

    Raises:
        UsageError: If the evaluator's outputs have other shapes.
    """
    logits, values = evaluator.batch(game, keys, states)
    count = len(states.turn)
    if (jnp.shape(logits), jnp.shape(values)) != ((count, game.num_actions), (count,)):
        raise UsageError(
            f"for each position, {type(evaluator).__name__} should give logits of shape "
            f"({game.num_actions},) and a value of shape (), not {jnp.shape(logits)[1:]} and "
            f"{jnp.shape(values)[1:]}"
        )
    values = jnp.where(states.over, jax.vmap(game.final_value)(states), values)
    return logits.astype(jnp.float32), values.astype(jnp.float32)


def afterstate_values(evaluator: Evaluator, game: Rules, keys: Array, states: Position) -> Array:
    """Returns the values [B] of positions that may await a roll, for the side to move in them.

    An evaluator that judges positions after the dice gives its expectation over all rolls.
    """
    if not game.has_chance or evaluator.before_chance:
        return evaluate(evaluator, game, keys, states)[1]

    def value_after(roll: Array) -> Array:
        rolled = jax.vmap(game.resolve, (0, None))(states, roll)
        return for_parent(states, rolled, evaluate(evaluator, game, fold(keys, roll), rolled)[1])

    chances = jax.vmap(roll_chances, (None, 0))(game, states).T
    values = lax.map(value_after, jnp.arange(len(chances), dtype=jnp.int32))
    expected = jnp.where(chances > 0, chances * values, 0).sum(axis=0)
    return jnp.where(states.rolling, expected, values[0])


class Uniform(Evaluator):
    """Knows nothing: every move has the same logit, and every position is worth 0."""

    def __call__(self, game: Rules, key: Array, state: Position) -> tuple[Array, Array]:
        return flat_logits(game), jnp.float32(0)
