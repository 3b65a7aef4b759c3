"""TD(lambda) in a network, as in TD-Gammon (Tesauro, Communications of the ACM 38, 1995)."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.agents.greedy import Greedy
from jaxgames.base.frozen import Fraction
from jaxgames.core.game import Game
from jaxgames.core.sampling import fold, indexed_keys
from jaxgames.core.state import for_mover
from jaxgames.learners.value_learner import ValueLearner, ValueTargets
from jaxgames.networks.model import Model
from jaxgames.training.exploration import Exploration, lambda_returns
from jaxgames.training.opponent_play import OpponentPlayState


class NetworkTD(ValueLearner):
    """It fits lambda-returns, since eligibility traces would copy the weights for every lane."""

    trace: Fraction = 0.7  # lambda: 0 learns from the next move's value, and 1 from the result
    exploration: Exploration = Exploration()

    @property
    def default_agent(self) -> str:
        return "greedy"

    def collect(
        self, game: Game, model: Model, opponent: Agent | None, key: Array, bouts: OpponentPlayState
    ) -> tuple[OpponentPlayState, ValueTargets]:
        keys, agent = indexed_keys(key, self.play.games), Greedy(evaluator=model)

        def move(bouts: OpponentPlayState, number: Array) -> tuple[OpponentPlayState, Any]:
            after, backup, stats = self.exploration.move(
                game, self.play, agent, opponent, fold(keys, number), bouts
            )
            return after, (backup, stats, jax.vmap(game.legal)(bouts.states).sum())

        numbers = jnp.arange(self.play.moves, dtype=jnp.uint32)
        bouts, (backups, stats, evaluations) = lax.scan(move, bouts, numbers)
        value = for_mover(backups.states, lambda_returns(backups, self.trace))
        return bouts, ValueTargets(backups.states, value, backups.is_learnt, stats, evaluations)
