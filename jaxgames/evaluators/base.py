"""Evaluators: what a search asks about the positions that it reaches."""

import chex
import jax
import jax.numpy as jnp
from jax import Array

from jaxgames.base.frozen import Frozen
from jaxgames.core.game import Game
from jaxgames.core.state import State, for_mover


class Evaluator(Frozen):
    """Judges one position."""

    def __call__(self, game: Game, key: Array, state: State) -> tuple[Array, Array]:
        """Move logits float32[A], and a float32 value in [-1, 1] for the mover.

        The caller masks illegal moves and scores finished games itself.
        """
        raise NotImplementedError

    def batch(self, game: Game, keys: Array, states: State) -> tuple[Array, Array]:
        """The same for B positions."""
        return jax.vmap(lambda key, state: self(game, key, state))(keys, states)

    def adapt(self, game: Game) -> Game:
        """The game with what this needs in its states. Refuses one that it cannot judge."""
        return game


class Uniform(Evaluator):
    """Knows nothing."""

    def __call__(self, game: Game, key: Array, state: State) -> tuple[Array, Array]:
        return flat_logits(game), jnp.float32(0)


class Heuristic(Evaluator):
    """The game's own `hints` and `heuristic`."""

    def __call__(self, game: Game, key: Array, state: State) -> tuple[Array, Array]:
        hints = jnp.asarray(game.hints(state), jnp.float32).ravel()
        logits = jnp.pad(hints, (0, game.num_actions - game.num_points), "minimum")
        # No guess is as good as a win.
        return logits, jnp.clip(jnp.asarray(game.heuristic(state), jnp.float32), -0.999, 0.999)


def flat_logits(game: Game) -> Array:
    """Logits that prefer no move."""
    return jnp.zeros(game.num_actions, jnp.float32)


def evaluate(evaluator: Evaluator, game: Game, keys: Array, states: State) -> tuple[Array, Array]:
    """Logits [B, A] and values [B] in float32. A finished game gets its true value."""
    logits, values = evaluator.batch(game, keys, states)
    shapes = [(len(keys), game.num_actions), (len(keys),)]
    chex.assert_shape(
        [logits, values],
        shapes,
        custom_message="an evaluator gives a logit for each action, and one value",
    )
    values = jnp.where(states.over, for_mover(states, jax.vmap(game.outcome)(states)), values)
    return logits.astype(jnp.float32), values.astype(jnp.float32)
