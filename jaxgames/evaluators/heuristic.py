"""Evaluators that are a fixed function of the position."""

import jax.numpy as jnp
from jax import Array

from jaxgames.base.frozen import Natural
from jaxgames.core.hashing import fingerprint, identity_words, random_bits, row_hash
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.words import unsigned, word
from jaxgames.evaluators.base import Evaluator
from jaxgames.games.placement.state import State


class Heuristic(Evaluator):
    """Takes the logits from the game's own `move_order`, and the value from its `heuristic`."""

    def __call__(self, game: Rules, key: Array, state: Position) -> tuple[Array, Array]:
        logits = jnp.asarray(game.move_order(state), jnp.float32)
        # No guess is as good as a win.
        return logits, jnp.clip(jnp.asarray(game.heuristic(state), jnp.float32), -0.999, 0.999)


class Hashed(Evaluator):
    """Gives arbitrary but repeatable logits and values, from a hash of the position.

    It is as uneven as a network and nearly free, so it suits testing and timing a search. Logits
    lie in [-2, 2), and values in [-0.9, 0.9).

    Attributes:
        seed: Each gives other numbers.
    """

    seed: Natural = 0

    def __call__(self, game: Rules, key: Array, state: Position) -> tuple[Array, Array]:
        if isinstance(state, State):
            seed = random_bits(fingerprint(state.mover, state.opponent), self.seed)
        else:
            seed = random_bits(word(row_hash(identity_words(game.identity(state)))), self.seed)
        bits = unsigned(random_bits(seed, jnp.arange(game.num_actions + 1)) >> 41)
        numbers = bits.astype(jnp.float32) / 2**22 - 1
        return 2 * numbers[:-1], 0.9 * numbers[-1]
