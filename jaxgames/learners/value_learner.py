"""What the learners of a value network share: recent examples, and the updates on them."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.frozen import Count, repeat, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.learners.base import Learner, Loader
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model
from jaxgames.training.opponent_play import OpponentPlay, OpponentPlayState
from jaxgames.training.replay import Examples
from jaxgames.training.selfplay import EpisodeStats
from jaxgames.training.types import Metrics
from jaxgames.training.update import Optimizer, TrainState


class Training(NamedTuple):
    """All that the learner carries from one iteration to the next."""

    fit: TrainState
    bouts: OpponentPlayState
    recent: Examples  # the newest first


class ValueTargets(NamedTuple):
    """One iteration's positions and their targets, under any leading axes."""

    states: State
    value: Array  # for the mover
    has_value: Array
    stats: EpisodeStats
    evaluations: Array


class ValueLearner(Learner):
    """An iteration is some moves in every lane, and then some updates. Subclasses `collect`."""

    window: Count = 1  # iterations whose examples the updates draw from
    network: Architecture = Architecture(kind="dense", channels=128)
    play: OpponentPlay = OpponentPlay()
    optimizer: Optimizer = Optimizer()

    def collect(
        self, game: Game, model: Model, opponent: Agent | None, key: Array, bouts: OpponentPlayState
    ) -> tuple[OpponentPlayState, ValueTargets]:
        """One iteration's moves."""
        raise NotImplementedError

    @property
    def examples_per_move(self) -> int:
        """How many examples each of the learner's moves gives."""
        return 1

    def prepare(self, game: Game, key: Array, loader: Loader) -> Self:
        return self.replace(play=self.play.prepare(loader.agent))

    def adapt(self, game: Game) -> Game:
        game = self.play.adapt(self.network.adapt(game))
        recent = jax.eval_shape(self.init, game, jax.random.key(0)).recent
        check_memory(3 * bytes_of(recent), "the examples", "window, play.games or play.moves")
        self.optimizer.check_memory(game, self.network)
        return game

    @jax.jit
    def init(self, game: Game, key: Array) -> Training:
        rows = self.window * self.play.games * self.play.moves * self.examples_per_move
        start = game.init().replace(past=None)
        blank = Examples(states=start, policy=None, value=jnp.float32(0), has_value=jnp.bool(False))
        fit = self.optimizer.init(self.network.init(game, key))
        return Training(fit, self.play.init(game), repeat(blank, rows))

    def step(self, game: Game, key: Array, state: Training) -> tuple[Training, Metrics]:
        play_key, update_key = jax.random.split(key)
        (fit, bouts, recent), ends, stats, evaluations = self._play(
            game, self.play.current_opponent(state.bouts), play_key, state
        )
        losses = []
        for number in np.arange(self.optimizer.updates, dtype=np.uint32):
            fit, loss = self._update(game, update_key, number, fit, recent, ends)
            losses.append(loss)
        return Training(fit, bouts, recent), self.play.metrics(stats) | {
            "loss": float(np.mean(jax.device_get(losses))),
            "evaluations": int(evaluations),
        }

    def model(self, state: Training) -> Model:
        return Model(architecture=self.network, weights=state.fit.weights)

    @jax.jit
    def _play(
        self, game: Game, opponent: Agent | None, key: Array, state: Training
    ) -> tuple[Training, Array, EpisodeStats, Array]:
        bouts, new = self.collect(game, self.model(state), opponent, key, state.bouts)

        def push(fresh: Array, kept: Array) -> Array:
            return jnp.concatenate([fresh.reshape(-1, *kept.shape[1:]), kept])[: len(kept)]

        examples = state.recent.replace(states=new.states, value=new.value, has_value=new.has_value)
        recent = jax.tree.map(push, examples, state.recent)
        state = Training(state.fit, bouts._replace(iteration=bouts.iteration + 1), recent)
        return state, jnp.cumsum(recent.has_value), new.stats, new.evaluations.sum()

    @jax.jit
    def _update(
        self, game: Game, key: Array, number: Array, fit: TrainState, recent: Examples, ends: Array
    ) -> tuple[TrainState, Array]:
        """One gradient step. `ends` counts the examples with a value, up to each row."""
        sample_key, symmetry_key = jax.random.split(jax.random.fold_in(key, number))
        count = self.optimizer.batch_size
        ranks = jax.random.randint(sample_key, (count,), 0, ends[-1])
        examples = take(recent, jnp.searchsorted(ends, ranks, side="right"))
        examples = examples.replace(policy=jnp.zeros((count, game.num_actions), jnp.float32))
        batch = self.optimizer.unpack(game, self.network, symmetry_key, examples)
        fit, losses = self.optimizer.update(game, self.network, fit, batch)
        return fit, losses["value_loss"]
