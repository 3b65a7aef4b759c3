"""Agents that do not search."""

from typing import Any

import jax
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import NonNegative
from jaxgames.core.decision import Decision
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, choose, fold, mask_logits
from jaxgames.evaluators.base import evaluate


class Policy(Agent):
    """Plays the evaluator's best legal move, or samples one, with no search.

    Attributes:
        temperature: Divides the logits to sample from. 0 takes the best, and breaks ties at random.
        sensible: Whether to play only `game.candidates`: no filling of eyes, and no early pass.
        safe_pass: Whether to play on where a pass would lose, as in Go with dead stones standing.
            False gives the evaluator's raw policy.
    """

    temperature: NonNegative = 0.0
    sensible: bool = False
    safe_pass: bool = True

    @jax.jit
    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, None]:
        keys = batch_keys(key, states)
        legal = jax.vmap(game.candidates if self.sensible else game.legal)(states)
        if self.safe_pass:
            legal = jax.vmap(game.safe_moves)(states, legal)
        logits, values = evaluate(self.evaluator, game, fold(keys, 0), states)
        logits = mask_logits(logits, legal)
        actions = jax.vmap(choose, (0, 0, None))(fold(keys, 1), logits, self.temperature)
        return Decision(actions, jax.nn.softmax(logits) * legal, values), None


class Random(Policy):
    """Plays a uniformly random legal move: to the default evaluator, all moves tie."""

    safe_pass: bool = False
