"""TD(lambda) in a network, as in TD-Gammon (Tesauro, Communications of the ACM 38, 1995)."""

from typing import Any

import jax.numpy as jnp
from jax import Array, lax

from jaxgames.agents.base import Agent
from jaxgames.agents.greedy import Greedy
from jaxgames.base.frozen import Fraction
from jaxgames.core.position import for_mover
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import fold, indexed_keys
from jaxgames.learners.value_learner import ValueLearner, ValueTargets
from jaxgames.networks.model import Model
from jaxgames.training.exploration import Exploration, td_returns
from jaxgames.training.opponent_play import OpponentPlayState


class NetworkTD(ValueLearner):
    """TD(lambda) in a value network: the learner `td-network`.

    It fits lambda-returns, since eligibility traces would copy the weights for every game.

    Attributes:
        trace: Lambda. 0 learns from the next move's value, and 1 from the result.
        exploration: The random moves.
        window: The iterations whose examples the updates draw from.
        initial_model: A model whose weights training starts from.
        network: The module, and its planes.
        play: The games, and the opponent.
        optimizer: The updates.
    """

    trace: Fraction = 0.7
    exploration: Exploration = Exploration()

    @property
    def default_agent(self) -> str:
        return "greedy"

    def collect(
        self,
        game: Rules,
        model: Model,
        opponent: Agent | None,
        key: Array,
        games: OpponentPlayState,
    ) -> tuple[OpponentPlayState, ValueTargets]:
        keys, agent = indexed_keys(key, self.play.games), Greedy(evaluator=model)

        def move(games: OpponentPlayState, number: Array) -> tuple[OpponentPlayState, Any]:
            decision, evaluations = agent._counted(game, fold(fold(keys, number), 0), games.states)
            after, step, stats = self.exploration.move(
                game, self.play, model, decision, opponent, fold(keys, number), games
            )
            return after, (step, stats, evaluations)

        numbers = jnp.arange(self.play.moves, dtype=jnp.uint32)
        games, (steps, stats, evaluations) = lax.scan(move, games, numbers)
        value = for_mover(steps.states, td_returns(steps, self.trace))
        return games, ValueTargets(steps.states, value, steps.is_learnt, stats, evaluations)
