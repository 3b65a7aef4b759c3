"""Pattern tables that are fitted to what a search with them finds, as Othello programs' are.

After Buro, "From simple features to sophisticated evaluation functions" (1998).
"""

import functools
from typing import Annotated, Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pydantic
from jax import Array, lax

from jaxgames import training
from jaxgames.agents.alphabeta import AlphaBeta
from jaxgames.agents.depth_first import search, table
from jaxgames.agents.depth_first.deepening import Deepening
from jaxgames.agents.depth_first.horizon import ToTheEnd
from jaxgames.agents.policy import Policy
from jaxgames.base.devices import paced
from jaxgames.base.frozen import (
    Count,
    Fraction,
    Natural,
    NonNegative,
    Positive,
    SettingError,
    select,
    take,
)
from jaxgames.base.fusion import apart
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below
from jaxgames.evaluators.patterns import Patterns
from jaxgames.games.placement.game import Game
from jaxgames.learners.pattern_learner import (
    Exploring,
    PatternLearner,
    for_each,
    is_random,
    unit_of,
)
from jaxgames.training import Replay, Trajectory
from jaxgames.training.types import Metrics

_NEWEST = 0.75  # the share of all positions so far that is learnt from, as the first are poor
_STAGE_REACH = 0.35  # the share of a game over which an entry's weights are expected to stay alike
_ROUNDING = 2**-7  # of a saved weight, in units, so that its file compresses


class FittedState(NamedTuple):
    """All that the learner carries from one iteration to the next.

    Attributes:
        parts: [stages, entries]. Each stage's weights are a sum of these rows.
        opt_state: Adam's.
        states: [B] games in progress.
        replay: Positions, each with its target.
    """

    parts: Array
    opt_state: optax.OptState
    states: Position
    replay: Replay


class FittedPatterns(PatternLearner):
    """Fitted value iteration in an `evaluators.Patterns`: the learner `fitted-patterns`.

    Alpha-beta plays itself. A position's target is a lambda-return over the values of those
    searches, and near the end the solver's exact score. The tables are fitted to many of them by
    ridge regression, which also keeps each entry alike from one stage to the next.

    Attributes:
        depth: Of the search, in plies.
        futility: Its margin, as in `agents.AlphaBeta`.
        solve_empties: With at most so many empty points, the target is exact.
        opening_plies: Each game starts with up to so many random moves.
        replay: The positions that are kept.
        batch_size: Positions in an update.
        updates: Updates in an iteration.
        ridge: A weight is drawn to 0 as if by so many positions.
        learning_rate: Adam's, at first.
    """

    depth: Annotated[int, pydantic.Field(ge=1, le=1000)] = 4
    futility: NonNegative = 0.16
    solve_empties: Annotated[int, pydantic.Field(ge=0, le=1000)] = 0
    opening_plies: Natural = 0
    exploration: Fraction = 0.05
    replay: Count = 2**20
    batch_size: Count = 32768
    updates: Annotated[int, pydantic.Field(ge=1, le=1_000_000)] = 8
    ridge: NonNegative = 30.0
    learning_rate: Positive = 0.002

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.replay < self.games:
            raise SettingError(f"replay should be at least games, which is {self.games}")

    @property
    def default_agent(self) -> str:
        return f"alphabeta:depth={self.depth}"

    def adapt(self, game: Rules) -> Rules:
        game = super().adapt(game)
        state = jax.eval_shape(self.init, game, jax.random.key(0))
        check_memory(bytes_of(state), "the replay buffer", "replay")
        check_memory(1024 * self.batch_size, "an update", "batch_size")
        return game

    def init(self, game: Rules, key: Array) -> FittedState:
        weights = (self.first_model or Patterns.empty(game, self.tuples, self.stages)).weights
        parts = _mixed(np.linalg.inv(self._mixture), weights)
        states = Trajectory.empty(game, 1, self.games).states
        replay = Replay.like((states, jnp.zeros((1, self.games), jnp.float32)), self.replay)
        return FittedState(parts, self._adam.init(parts), training.start(game, self.games), replay)

    def step(self, game: Rules, key: Array, state: FittedState) -> tuple[FittedState, Metrics]:
        opening_key, play_key, update_key = jax.random.split(key, 3)
        states, starts = state.states, None
        if self.opening_plies:
            starts = training.sample_openings(
                game, Policy(temperature=1.0), opening_key, self.games, self.opening_plies
            )
            states = select(states.ply == 0, starts, states)
        player = _Searching(
            evaluator=self.model(state), depth=self.depth, futility=self.futility, deepening=True
        )
        agent = Exploring(agent=player, rate=self.exploration)
        states, trajectory = training.self_play(game, agent, play_key, states, self.moves, starts)
        targets, loss = self._targets(game, player.evaluator, trajectory)
        replay = _stored(state.replay, (trajectory.states, targets))
        parts, opt_state = state.parts, state.opt_state
        for number in np.arange(self.updates, dtype=np.uint32):
            examples, count = self._sample(update_key, number, replay)
            parts, opt_state = paced(self._update(game, parts, opt_state, examples, count))
        metrics = training.game_metrics(trajectory) | {"loss": loss}
        return FittedState(parts, opt_state, states, replay), metrics

    def model(self, state: FittedState) -> Patterns:
        weights = _ROUNDING * jnp.round(_mixed(self._mixture, state.parts) / _ROUNDING)
        return Patterns(tuples=self.tuples, weights=weights.astype(jnp.float16))

    def _ignored_in(self, game: Rules) -> list[str]:
        return ["max_evaluations"]  # the search counts none

    @property
    def _mixture(self) -> np.ndarray:
        """[stages, stages]: a factor of the covariance that an entry's weights are given."""
        gap = abs(np.subtract.outer(*[np.arange(self.stages)] * 2)) / self.stages / _STAGE_REACH
        values, vectors = np.linalg.eigh((1 + gap) * np.exp(-gap))  # Matern's, of order 3/2
        # A vector's sign is the library's choice, and a checkpoint must not depend on that.
        scales = np.sign(vectors[0]) * np.sqrt(np.maximum(values, 1e-9))
        return (vectors * scales).astype(np.float32)

    @property
    def _adam(self) -> optax.GradientTransformation:
        steps = self.horizon * self.updates
        rate = optax.cosine_decay_schedule(self.learning_rate, steps, self.final_fraction)
        # Gradients are sums over positions, so an entry that is seldom met takes small steps.
        return optax.adam(lambda count: jnp.float32(rate(jnp.float32(count))), eps=1.0)

    @jax.jit
    def _targets(self, game: Game, patterns: Patterns, moves: Trajectory) -> tuple[Array, Array]:
        """Returns each position's target [T, B], and the tables' error, which have not met them."""
        unit, states = unit_of(game), moves.states
        most = game.num_points / unit if game.has_margin else 1.0
        found = jnp.clip(jnp.arctanh(moves.value), -most, most)
        is_solved = states.empty.count() <= self.solve_empties  # type: ignore[attr-defined]
        if self.solve_empties:
            found = jnp.where(is_solved, _exact_scores(game, states, is_solved) / unit, found)
        targets = self._returns(game, moves, found, is_solved | is_random(moves))
        return targets, jnp.mean((targets - for_each(patterns.total, game, states)) ** 2)

    @jax.jit
    def _sample(self, key: Array, number: Array, replay: Replay) -> tuple[Any, Array]:
        """Draws the examples of one update, and counts those that it could have drawn."""
        rows = jnp.ceil(_NEWEST * replay.written.astype(jnp.float32)).astype(jnp.int32)
        count = jnp.minimum(rows, replay.length) * self.games
        numbers = below(jax.random.fold_in(key, number), count, (self.batch_size,))
        return replay.newest(numbers), count

    @jax.jit
    def _update(
        self, game: Game, parts: Array, opt_state: optax.OptState, examples: Any, count: Array
    ) -> tuple[Array, optax.OptState]:
        """Takes one gradient step on some of so many examples."""
        states, targets = examples
        patterns = Patterns(tuples=self.tuples, weights=_mixed(self._mixture, parts))
        errors = apart(lambda: jax.vmap(functools.partial(patterns.total, game))(states) - targets)
        stages, places = jax.vmap(functools.partial(patterns.entries, game, mirrored=True))(states)
        sums = jnp.zeros(parts.size, jnp.float32)
        sums = sums.at[stages[:, None] * parts.shape[1] + places].add(errors[:, None])
        pull = self.ridge * self.batch_size / count.astype(jnp.float32)
        gradient = _mixed(self._mixture.T, sums.reshape(parts.shape)) + pull * parts
        change, opt_state = self._adam.update(gradient, opt_state)
        return parts + change, opt_state


class _Searching(AlphaBeta):
    """Its table is small, since clearing a large one would take longer than the search."""

    @property
    def _deepening(self) -> Deepening:
        return super()._deepening.replace(entries=2 ** min(self.depth + 7, 17))


@functools.partial(jax.jit, donate_argnames="replay")
def _stored(replay: Replay, examples: Any) -> Replay:
    return replay.add(examples)


def _mixed(mixture: np.ndarray, rows: Array) -> Array:
    return jnp.matmul(mixture, rows, precision=lax.Precision.HIGHEST)


def _exact_scores(game: Game, states: Position, is_wanted: Array) -> Array:
    """Solves those of [T, B] positions that are wanted, game by game and the last first."""
    columns, rows = jnp.nonzero(is_wanted.T, size=is_wanted.size)
    count, infinity = is_wanted.sum(), jnp.float32(jnp.inf)

    def solve(number: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        known, scores = carry
        at = rows[count - 1 - number], columns[count - 1 - number]
        running = search.begin(game, known, take(states, at), -infinity, infinity, ToTheEnd())
        running, score = search.advance(game, running, jnp.int32(2**31 - 1))
        return running.table, scores.at[at].set(score)

    start = table.empty(game, game._start(), 2**16), jnp.zeros(is_wanted.shape, jnp.float32)
    return lax.fori_loop(0, count, solve, start)[1]
