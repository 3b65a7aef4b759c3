"""An opponent with one fixed strategy, which a learner can find out and exploit."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames import Agent, Decision, Game, State
from jaxgames.agents import batch_keys, decide_by_values
from jaxgames.evaluators import Hashed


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
            whim = (Hashed(seed=self.strategy)(game, key, state)[0] + 2) / 16  # below a quarter
            return jnp.where(game.legal(state), whim + wins / 2 + blocks / 4, -jnp.inf)

        keys = batch_keys(key, states)
        return decide_by_values(game, keys, states, jax.vmap(liking)(states)), None
