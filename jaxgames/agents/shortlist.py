"""Monte Carlo with a network: the network names a few moves, and playouts choose among them.

After Hirabayashi and Matsuda, "Computer Go Learning with Monte Carlo Method and Neural Network".
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent, decide_by_values
from jaxgames.agents.monte_carlo import Playouts
from jaxgames.agents.successors import move_values
from jaxgames.base.frozen import Count, Fraction
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import MASKED, batch_keys, chance, choose, fold
from jaxgames.evaluators.rollout import Rollout


class Shortlist(Agent):
    """Lists the few of `game.candidates` that the evaluator likes best, and plays each out.

    Attributes:
        length: The moves on the list.
        playouts: For each of them.
        epsilon: The chance that a place on the list goes to a random move.
    """

    length: Count = 3
    playouts: Playouts = 32
    epsilon: Fraction = 0.1

    @jax.jit
    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, None]:
        keys = batch_keys(key, states)
        results = self.results(game, fold(keys, 0), states)
        return decide_by_values(game, fold(keys, 1), states, results), None

    def results(self, game: Rules, keys: Array, states: Position) -> Array:
        """Plays the list out.

        Args:
            game: The rules.
            keys: [B] random keys.
            states: [B] positions.

        Returns:
            float32[B, A]: the mean result of each listed move, and -inf elsewhere.
        """
        candidates, actions = jax.vmap(game.candidates)(states), game.num_actions
        guesses = move_values(self.evaluator, game, fold(keys, 0), states, candidates, actions)
        shares = jax.vmap(self._list)(fold(keys, 1), guesses) * self.playouts
        most = min(self.length, actions) * self.playouts
        return move_values(Rollout(), game, fold(keys, 2), states, shares, most, samples_rolls=True)

    def _list(self, key: Array, guesses: Array) -> Array:
        def add(is_listed: Array, key: Array) -> tuple[Array, None]:
            explore_key, choice_key = jax.random.split(key)
            is_open = (guesses > -jnp.inf) & ~is_listed
            merit = jnp.where(chance(explore_key, self.epsilon), 0, guesses)
            move = choose(choice_key, jnp.where(is_open, merit, MASKED))
            return is_listed | is_open & (jnp.arange(len(guesses)) == move), None

        keys = jax.random.split(key, min(self.length, len(guesses)))
        return lax.scan(add, jnp.zeros(len(guesses), bool), keys)[0]
