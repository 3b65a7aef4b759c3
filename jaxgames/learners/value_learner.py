"""What the learners of a value network share: recent examples, and the updates on them."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from jaxgames.agents.base import Agent
from jaxgames.base.devices import Devices, paced
from jaxgames.base.frozen import Count, repeat, take
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.position import Position
from jaxgames.core.rules import Rules
from jaxgames.core.sampling import below
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.fitting import update_on
from jaxgames.learners.warm_start import initial_model
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model, untrained
from jaxgames.training.opponent_play import OpponentPlay, OpponentPlayState
from jaxgames.training.optimizer import Optimizer
from jaxgames.training.selfplay import EpisodeStats
from jaxgames.training.targets import Examples
from jaxgames.training.types import Metrics
from jaxgames.training.update import TrainState, health, mean_metrics


class ValueLearnerState(NamedTuple):
    """All that the learner carries from one iteration to the next."""

    train_state: TrainState
    play: OpponentPlayState
    recent: Examples  # the newest first


class ValueTargets(NamedTuple):
    """One iteration's positions and their targets, under any leading axes."""

    states: Position
    value: Array  # for the mover
    has_value: Array
    stats: EpisodeStats
    evaluations: Array


class ValueLearner(Learner):
    """An iteration is some moves in every game, and then some updates. Subclasses `collect`.

    Attributes:
        window: The iterations whose examples the updates draw from.
        initial_model: A model whose weights training starts from.
        network: The module, and its planes.
        play: The games, and the opponent.
        optimizer: The updates.
        first_model: `initial_model`, once `prepare` has loaded it.
    """

    window: Count = 1
    initial_model: str = ""
    network: Architecture = Architecture(kind="perceptron", centred=True, channels=128)
    play: OpponentPlay = OpponentPlay()
    optimizer: Optimizer = Optimizer()
    first_model: Model | None = None

    def collect(
        self,
        game: Rules,
        model: Model,
        opponent: Agent | None,
        key: Array,
        games: OpponentPlayState,
    ) -> tuple[OpponentPlayState, ValueTargets]:
        """Plays one iteration's moves.

        Args:
            game: The rules.
            model: The network so far.
            opponent: The agent to meet, or None for self-play.
            key: One random key.
            games: Those in progress.

        Returns:
            The games afterwards, and the positions to learn from.
        """
        raise NotImplementedError

    @property
    def examples_per_move(self) -> int:
        """How many examples each of the learner's moves gives."""
        return 1

    def prepare(self, game: Rules, key: Array, loader: Loader) -> Self:
        first = initial_model(game, key, self.network, self.initial_model, loader)
        return self.replace(play=self.play.prepare(loader.agent), first_model=first)

    def adapt(self, game: Rules) -> Rules:
        game = self.play.adapt(self.network.adapt(game))
        recent = jax.eval_shape(self.init, game, jax.random.key(0)).recent
        check_memory(3 * bytes_of(recent), "the examples", "window, play.games or play.moves")
        self.optimizer.check_memory(game, self.network)
        return game

    @jax.jit
    def init(self, game: Rules, key: Array) -> ValueLearnerState:
        rows = self.window * self.play.games * self.play.moves * self.examples_per_move
        start = game._start().replace(past=None)
        empty = Examples(states=start, policy=None, value=jnp.float32(0), has_value=jnp.bool(False))
        model = self.first_model or untrained(game, self.network, key)
        train_state = TrainState.create(
            model.replace(before_chance=game.has_chance), self.optimizer
        )
        state = ValueLearnerState(train_state, self.play.init(game), repeat(empty, rows))
        # Every device holds all of this. They share out the evaluations, and each batch.
        return Devices.sharing(self.optimizer.batch_size).copy(state)

    def step(
        self, game: Rules, key: Array, state: ValueLearnerState
    ) -> tuple[ValueLearnerState, Metrics]:
        play_key, update_key = jax.random.split(key)
        (train_state, games, recent), ends, stats, evaluations = self._play(
            game, self.play.current_opponent(state.play), play_key, state
        )
        losses = []
        for number in np.arange(self.optimizer.updates, dtype=np.uint32):
            train_state, loss = self._update(game, update_key, number, train_state, recent, ends)
            losses.append(paced(loss))
        return ValueLearnerState(train_state, games, recent), self.play.metrics(stats) | {
            **mean_metrics(losses),
            "evaluations": int(evaluations),
        }

    def model(self, state: ValueLearnerState) -> Model:
        return state.train_state.model

    @jax.jit
    def _play(
        self, game: Rules, opponent: Agent | None, key: Array, state: ValueLearnerState
    ) -> tuple[ValueLearnerState, Array, EpisodeStats, Array]:
        games, new = self.collect(game, self.model(state), opponent, key, state.play)

        def push(fresh: Array, kept: Array) -> Array:
            return jnp.concatenate([fresh.reshape(-1, *kept.shape[1:]), kept])[: len(kept)]

        examples = state.recent.replace(states=new.states, value=new.value, has_value=new.has_value)
        recent = jax.tree.map(push, examples, state.recent)
        state = ValueLearnerState(
            state.train_state, games._replace(iteration=games.iteration + 1), recent
        )
        played = state, jnp.cumsum(recent.has_value), new.stats, new.evaluations.sum()
        return Devices.of(state).copy(played)

    @jax.jit
    def _update(
        self,
        game: Rules,
        key: Array,
        number: Array,
        train_state: TrainState,
        recent: Examples,
        ends: Array,
    ) -> tuple[TrainState, dict[str, Array]]:
        """Takes one gradient step. `ends` counts the examples with a value, up to each row."""
        sample_key, update_key = jax.random.split(jax.random.fold_in(key, number))
        count = self.optimizer.batch_size
        ranks = below(sample_key, ends[-1], (count,))
        examples = take(recent, jnp.searchsorted(ends, ranks, side="right"))
        examples = examples.replace(policy=jnp.zeros((count, game.num_actions), jnp.float32))
        train_state, losses = update_on(game, update_key, train_state, examples)
        losses["constant_policy"] = jnp.float32(1)  # as it learns none; looking would be slow
        return train_state, health(losses) | {"loss": losses["value_loss"]}
