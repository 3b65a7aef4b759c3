"""An opponent with one fixed strategy, which a learner can find out and exploit."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames import Agent, Decision, Game, State
from jaxgames.agents.base import decide_by_values
from jaxgames.core.hashing import fingerprint, random_bits
from jaxgames.core.sampling import batch_keys


class Habit(Agent):
    """Takes a win, or blocks one. Otherwise `strategy` sets its favourite in each position."""

    strategy: int = 0

    def act(
        self, game: Game, key: Array, states: State, memory: Any = None
    ) -> tuple[Decision, None]:
        def liking(state: State) -> Array:
            actions = jnp.arange(game.num_actions)
            wins, blocks = (
                jax.vmap(game.outcome)(jax.vmap(game.step, (None, 0))(side, actions))
                == 1 - 2 * side.turn
                for side in (state, game.give_turn(state, 1 - state.turn))
            )
            seed = random_bits(fingerprint(state.mover, state.opponent), self.strategy)
            whim = (random_bits(seed, actions) >> 41).astype(jnp.float32) / 2**25
            return jnp.where(game.legal(state), whim + wins / 2 + blocks / 4, -jnp.inf)

        keys = batch_keys(key, states)
        return decide_by_values(game, keys, states, jax.vmap(liking)(states)), None
