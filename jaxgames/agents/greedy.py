"""One ply of lookahead: the player of temporal-difference learning."""

from typing import Any

import jax
from jax import Array

from jaxgames.agents.base import Agent, decide_by_values
from jaxgames.agents.successors import turn_values
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, fold


class Greedy(Agent):
    """Moves to the successor that the evaluator likes best, and breaks ties at random.

    Where a roll follows, it takes the expectation, unless the evaluator judges before the dice.
    Where a turn has several moves, as in backgammon, it compares the ends of whole turns.
    """

    @jax.jit
    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, None]:
        return self._counted(game, key, states)[0], None

    def _counted(self, game: Rules, key: Array, states: Position) -> tuple[Decision, Array]:
        """Returns the decisions, and how many positions were evaluated for them."""
        keys, legal = batch_keys(key, states), jax.vmap(game.legal)(states)
        values, evaluations = turn_values(
            self.evaluator, game, fold(keys, 0), states, legal, game.moves_in_a_turn
        )
        return decide_by_values(game, fold(keys, 1), states, values), evaluations
