"""TD(lambda) in pattern tables (Lucas, 2008): the lecture's tabular method, at Othello's size."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxgames import training
from jaxgames.agents.greedy import Greedy
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.evaluators.patterns import Patterns
from jaxgames.games.placement.game import Game
from jaxgames.learners.pattern_learner import Exploring, PatternLearner, for_each, is_random
from jaxgames.training import Trajectory
from jaxgames.training.losses import mean_where
from jaxgames.training.types import Metrics

_PRIOR_VISITS = 4.0  # so that an entry which was met once does not take that game's whole error


class PatternState(NamedTuple):
    """All that the learner carries from one iteration to the next."""

    patterns: Patterns
    states: Position
    iteration: Array


class PatternTD(PatternLearner):
    """TD(lambda) in an `evaluators.Patterns`, by self-play at one ply: the learner `td-patterns`.

    After an iteration's moves, each entry moves by the mean error of the positions that read it.
    Those of the stage before and after count half, and a random move teaches nothing.

    Attributes:
        learning_rate: The share of an error that one update takes away. Near 2 it diverges.
    """

    @property
    def default_agent(self) -> str:
        return "greedy"

    def init(self, game: Rules, key: Array) -> PatternState:
        patterns = self.first_model or Patterns.empty(game, self.tuples, self.stages)
        return PatternState(patterns, training.start(game, self.games), jnp.int32(0))

    def step(self, game: Rules, key: Array, state: PatternState) -> tuple[PatternState, Metrics]:
        agent = Exploring(agent=Greedy(evaluator=state.patterns), rate=self.exploration)
        states, trajectory = training.self_play(game, agent, key, state.states, self.moves)
        patterns, loss, evaluations = self._learn(game, state.patterns, trajectory, state.iteration)
        metrics = training.game_metrics(trajectory) | {"loss": loss, "evaluations": evaluations}
        return PatternState(patterns, states, state.iteration + 1), metrics

    def model(self, state: PatternState) -> Patterns:
        # Half the size to store, and to fit in a cache.
        return state.patterns.replace(weights=state.patterns.weights.astype(jnp.float16))

    @jax.jit
    def _learn(
        self, game: Game, patterns: Patterns, trajectory: Trajectory, iteration: Array
    ) -> tuple[Patterns, Array, Array]:
        totals = for_each(patterns.total, game, trajectory.states)
        is_greedy = ~is_random(trajectory)
        errors = self._returns(game, trajectory, totals, ~is_greedy) - totals
        stages, places = for_each(patterns.entries, game, trajectory.states, mirrored=True)
        met = jnp.stack([errors, is_greedy.astype(jnp.float32)], axis=-1)[..., None, :]
        sums = jnp.zeros((self.stages + 2, patterns.weights.shape[1], 2), jnp.float32)
        sums = sums.at[stages[..., None] + 1, places].add(met)
        sums = sums[1:-1] + (sums[:-2] + sums[2:]) / 2
        schedule = optax.cosine_decay_schedule(
            self.learning_rate, self.horizon, self.final_fraction
        )
        _, read = patterns.entries(game, game.init())
        rate = jnp.float32(schedule(iteration.astype(jnp.float32))) / len(read)
        weights = patterns.weights + rate * sums[..., 0] / (sums[..., 1] + _PRIOR_VISITS)
        evaluations = for_each(type(game).legal, game, trajectory.states).sum() + totals.size
        return patterns.replace(weights=weights), mean_where(errors**2, is_greedy), evaluations
