"""TD(lambda) in a network, as in TD-Gammon (Tesauro, Communications of the ACM 38, 1995)."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent, fold
from jaxgames.agents.greedy import Greedy
from jaxgames.core import Game
from jaxgames.evaluators import for_mover
from jaxgames.frozen import Fraction
from jaxgames.learners.selfplay import keys_by_lane
from jaxgames.learners.sparring import Bouts
from jaxgames.learners.temporal import Exploration, lambda_returns
from jaxgames.learners.value import Harvest, ValueLearner
from jaxgames.networks.model import Model


class NetworkTD(ValueLearner):
    """It fits lambda-returns, since eligibility traces would copy the weights for every lane."""

    trace: Fraction = 0.7  # lambda: 0 learns from the next move's value, and 1 from the result
    exploration: Exploration = Exploration()

    @property
    def default_agent(self) -> str:
        return "greedy"

    def harvest(
        self, game: Game, model: Model, rival: Agent | None, key: Array, bouts: Bouts
    ) -> tuple[Bouts, Harvest]:
        keys, agent = keys_by_lane(key, self.play.games), Greedy(evaluator=model)

        def move(bouts: Bouts, number: Array) -> tuple[Bouts, Any]:
            after, backup, tally = self.exploration.move(
                game, self.play, agent, rival, fold(keys, number), bouts
            )
            return after, (backup, tally, jax.vmap(game.legal)(bouts.states).sum())

        numbers = jnp.arange(self.play.moves, dtype=jnp.uint32)
        bouts, (backups, tally, evaluations) = lax.scan(move, bouts, numbers)
        value = for_mover(backups.states, lambda_returns(backups, self.trace))
        return bouts, Harvest(backups.states, value, backups.is_learnt, tally, evaluations)
