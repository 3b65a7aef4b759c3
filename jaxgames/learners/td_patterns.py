"""TD(lambda) in pattern tables (Lucas, 2008): the lecture's tabular method, at Othello's size."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import optax
from jax import Array

from jaxgames import training
from jaxgames.agents.base import Agent
from jaxgames.agents.depth_first.horizon import final_score
from jaxgames.agents.greedy import Greedy
from jaxgames.base.devices import Devices
from jaxgames.base.errors import UsageError
from jaxgames.base.frozen import Count, Fraction, Positive
from jaxgames.base.memory import check_memory
from jaxgames.core.decision import Decision
from jaxgames.core.play import with_exploration
from jaxgames.core.position import Position, for_parent
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import batch_keys, fold
from jaxgames.evaluators.patterns import USUAL, Patterns
from jaxgames.evaluators.trained import bare
from jaxgames.games.placement.game import Game, require_stones
from jaxgames.learners.base import Learner, Loader
from jaxgames.training.losses import mean_where
from jaxgames.training.types import Metrics

_PRIOR_VISITS = 4.0  # so that an entry which was met once does not take that game's whole error


class PatternState(NamedTuple):
    """All that the learner carries from one iteration to the next."""

    patterns: Patterns
    states: Position
    iteration: Array


class PatternLearner(Learner):
    """What the learners of an `evaluators.Patterns` share.

    They learn the final margin, in quarters of the board, or in a game without one the result.

    Attributes:
        tuples: As `Patterns` takes them.
        stages: The parts of the game that have tables of their own.
        games: How many are played at once.
        moves: Those made in each game in an iteration.
        exploration: The chance of a random move, which ends a return.
        trace: Lambda. 0 learns from the next position's value, and 1 from the end of the game.
        learning_rate: The size of the first updates.
        horizon: Iterations for which that falls, on a cosine.
        final_fraction: The share of it that stays after them.
        initial_model: Tables with the same tuples and stages to start from.
        first_model: Those, once `prepare` has loaded them.
    """

    tuples: str = USUAL
    stages: Count = 8
    games: Count = 512
    moves: Count = 64
    exploration: Fraction = 0.1
    trace: Fraction = 0.7
    learning_rate: Positive = 0.9
    horizon: Count = 100
    final_fraction: Fraction = 0.1
    initial_model: str = ""
    first_model: Patterns | None = None

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        if not self.initial_model:
            return self
        model = loader.model(self.initial_model)
        model.adapt(game)
        if not isinstance(model, Patterns):
            raise UsageError(
                f"initial_model should be pattern tables, not a {type(model).__name__}"
            )
        if (model.tuples, len(model.weights)) != (self.tuples, self.stages):
            raise UsageError(
                "initial_model has other tables; to use it, set "
                f"stages={len(model.weights)} 'tuples={model.tuples}'"
            )
        weights = model.weights.astype(jnp.float32)
        return self.replace(first_model=bare(model).replace(weights=weights))

    def adapt(self, game: Rules) -> Rules:
        game = require_stones(game, "a learner of pattern tables")
        _, places = jax.eval_shape(
            lambda: Patterns.empty(game, self.tuples, self.stages).entries(game, game.init())
        )
        per_move = 16 * len(places) + 8 * game.num_actions
        share = self.games // Devices.sharing(self.games).count
        check_memory(share * self.moves * per_move, "an iteration", "games or moves")
        return game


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
        self, game: Game, patterns: Patterns, trajectory: training.Trajectory, iteration: Array
    ) -> tuple[Patterns, Array, Array]:
        def each(function: Any, states: Position, **options: Any) -> Any:
            return jax.vmap(jax.vmap(lambda state: function(game, state, **options)))(states)

        totals = each(patterns.total, trajectory.states)
        chance = jnp.take_along_axis(trajectory.policy, trajectory.action[..., None], axis=-1)
        is_greedy = chance[..., 0] > 0
        results = each(final_score, after := trajectory.next_states) / unit_of(game)
        # A random move ends the return, with the position's own value.
        returns = trajectory.replace(
            value=totals,
            done=trajectory.done | ~is_greedy,
            reward=jnp.where(is_greedy, for_parent(trajectory.states, after, results), totals),
        )
        errors = training.examples(returns, self.trace).value - totals

        stages, places = each(patterns.entries, trajectory.states, mirrored=True)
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
        evaluations = each(type(game).legal, trajectory.states).sum() + totals.size
        return patterns.replace(weights=weights), mean_where(errors**2, is_greedy), evaluations


def unit_of(game: Game) -> float:
    """Returns the final score that the tables count as 1."""
    return game.num_points / 4 if game.has_margin else 1.0


class Exploring(Agent):
    """Its policy stays that of its `agent`, and so is 0 at a random move that was not also best."""

    agent: Agent
    rate: float

    @jax.jit
    def act(
        self, game: Rules, key: Array, states: Position, memory: Any = None
    ) -> tuple[Decision, None]:
        keys = batch_keys(key, states)
        decision, _ = self.agent.act(game, fold(keys, 0), states)
        return decision._replace(
            action=with_exploration(game, keys, states, decision.action, self.rate)
        ), None
