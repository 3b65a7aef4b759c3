"""One ply of lookahead: the player of temporal-difference learning."""

from typing import Any

import jax
from jax import Array

from jaxgames.agents.base import Agent, decide_by_values
from jaxgames.agents.successors import move_values
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, fold

_CPU_WIDTH = 1024  # few moves are legal, so a wider last chunk would be mostly padding


class Greedy(Agent):
    """Moves to the successor that the evaluator likes best, and breaks ties at random.

    Where a roll follows, it takes the expectation, unless the evaluator judges before the dice.
    """

    @jax.jit
    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, None]:
        keys, legal = batch_keys(key, states), jax.vmap(game.legal)(states)
        values = move_values(
            self.evaluator, game, fold(keys, 0), states, legal, game.max_legal, _CPU_WIDTH
        )
        return decide_by_values(game, fold(keys, 1), states, values), None
