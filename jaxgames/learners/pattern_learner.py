"""What the learners of pattern tables share: their settings, exploration and returns."""

from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from jaxgames import training
from jaxgames.agents.base import Agent
from jaxgames.agents.depth_first.horizon import final_score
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
from jaxgames.training import Trajectory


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

    def _returns(self, game: Game, moves: Trajectory, values: Array, ends: Array) -> Array:
        """Returns lambda-returns over [T, B] `values`. Where one `ends`, it is that value."""
        after = moves.next_states
        results = for_parent(moves.states, after, for_each(final_score, game, after)) / unit_of(
            game
        )
        rewards = jnp.where(ends, values, results)
        moves = moves.replace(value=values, done=moves.done | ends, reward=rewards)
        return training.examples(moves, self.trace).value


def unit_of(game: Game) -> float:
    """Returns the final score that the tables count as 1."""
    return game.num_points / 4 if game.has_margin else 1.0


def for_each(function: Any, game: Game, states: Position, **options: Any) -> Any:
    """Applies a `function` of the game and one position to [T, B] `states`."""
    return jax.vmap(jax.vmap(lambda state: function(game, state, **options)))(states)


def is_random(moves: Trajectory) -> Array:
    """Marks the moves that `Exploring` made at random, unless they were also best."""
    return jnp.take_along_axis(moves.policy, moves.action[..., None], axis=-1)[..., 0] == 0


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
        actions, _ = with_exploration(game, keys, states, decision.action, self.rate)
        return decision._replace(action=actions), None
