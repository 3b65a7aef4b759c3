"""Evaluators that are a fixed function of the position."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.base.frozen import Natural
from jaxgames.core.game import Game
from jaxgames.core.hashing import fingerprint, random_bits
from jaxgames.core.state import State
from jaxgames.core.words import unsigned
from jaxgames.evaluators.base import Evaluator


class Heuristic(Evaluator):
    """Takes the logits from the game's own `hints`, and the value from its `heuristic`."""

    def __call__(self, game: Game, key: Array, state: State) -> tuple[Array, Array]:
        hints = jnp.asarray(game.hints(state), jnp.float32).ravel()
        actions = game._actions
        if not actions.is_one_a_point:
            hints = jnp.where(game.moves(state).to_grid().ravel(), hints, hints.min())
            hints = jax.ops.segment_max(
                hints, np.array(actions.of_points, np.int32), actions.placing
            )
        logits = jnp.pad(hints, (0, game.num_actions - actions.placing), "minimum")
        # No guess is as good as a win.
        return logits, jnp.clip(jnp.asarray(game.heuristic(state), jnp.float32), -0.999, 0.999)


class Hashed(Evaluator):
    """Gives arbitrary but repeatable logits and values, from a hash of the stones.

    It is as uneven as a network and nearly free, so it suits testing and timing a search. Logits
    lie in [-2, 2), and values in [-0.9, 0.9).

    Attributes:
        seed: Each gives other numbers.
    """

    seed: Natural = 0

    def __call__(self, game: Game, key: Array, state: State) -> tuple[Array, Array]:
        seed = random_bits(fingerprint(state.mover, state.opponent), self.seed)
        bits = unsigned(random_bits(seed, jnp.arange(game.num_actions + 1)) >> 41)
        numbers = bits.astype(jnp.float32) / 2**22 - 1
        return 2 * numbers[:-1], 0.9 * numbers[-1]
