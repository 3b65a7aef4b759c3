"""AlphaZero (Silver et al., Science 362, 2018): a network learns from its own searches' games."""

import functools
import warnings
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.tree_util import Partial

from jaxgames import training
from jaxgames.base.devices import Devices
from jaxgames.base.frozen import repeat
from jaxgames.base.memory import bytes_of, check_memory
from jaxgames.core.game import Game
from jaxgames.core.state import State
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.fitting import update_on
from jaxgames.learners.search_config import Search
from jaxgames.learners.sections import Loss, SelfPlay, Targets
from jaxgames.learners.warm_start import initial_model
from jaxgames.networks.architecture import Architecture
from jaxgames.networks.model import Model, untrained
from jaxgames.training import Examples, Optimizer, Replay, TrainState, Trajectory
from jaxgames.training.types import Metrics


class AlphaZeroState(NamedTuple):
    """All that AlphaZero carries from one iteration to the next.

    Attributes:
        train_state: The network and its optimiser.
        states: [B] games in progress.
        replay: Their positions, as `training.Examples`.
        recent: Their latest moves, unless the target is the game's result.
    """

    train_state: TrainState
    states: State
    replay: Replay
    recent: Trajectory | None


class AlphaZero(Learner):
    """Learns from self-play. An iteration is some moves in every game, and then some updates.

    In place of a section, `network` takes a Flax module, `search` an agent, `targets` and `loss` a
    function each, and `optimizer` an optax optimiser. Their own fields become config keys.

    Attributes:
        initial_model: A model whose weights training starts from, as `jaxgames.load` names it.
        network: The module, and its planes.
        search: The agent that plays.
        selfplay: How much it plays, and how much is kept.
        targets: What the value learns.
        loss: What the updates lower.
        optimizer: How they do it.
        first_model: `initial_model`, once `prepare` has loaded it.

    Example:
        ```python
        learner = learners.AlphaZero(network=MyModule(), optimizer=optax.sgd(0.05))
        jaxgames.train({"game": "othello", "learner": learner})
        ```
    """

    initial_model: str = ""
    network: Architecture = Architecture()
    search: Search = Search()
    selfplay: SelfPlay = SelfPlay()
    targets: Targets = Targets()
    loss: Loss = Loss()
    optimizer: Optimizer = Optimizer()
    first_model: Model | None = None

    def prepare(self, game: Game, key: Array, loader: Loader) -> Self:
        if any(part.plugin for part in (self.network, self.targets, self.loss, self.optimizer)):
            # Shapes alone show most faults in a user's parts, before any folder is made.
            state = jax.eval_shape(self.init, game, key)
            _, losses = jax.eval_shape(self._update, game, key, 0, state.train_state, state.replay)
            if self.network.plugin and "board_loss" not in losses:
                self._warn_if_board_is_unused()
        return self.replace(
            first_model=initial_model(game, key, self.network, self.initial_model, loader)
        )

    def adapt(self, game: Game) -> Game:
        game, devices, selfplay = self.network.adapt(game), Devices.current(), self.selfplay
        devices.require_divides("selfplay.games", selfplay.games)
        devices.require_divides("optimizer.batch_size", self.optimizer.batch_size)
        held = bytes_of(jax.eval_shape(self._begin, game)) // devices.count
        check_memory(held, "the replay buffer", "selfplay.replay or selfplay.games")
        share = jax.eval_shape(lambda: repeat(game.init(), selfplay.games // devices.count))
        self.search.check_memory(game, share, "search.simulations or selfplay.games")
        self.optimizer.check_memory(game, self.network)
        if not (self.network.plugin or self.network.is_residual):
            self._warn_if_board_is_unused()
        return game

    def init(self, game: Game, key: Array) -> AlphaZeroState:
        model = self.first_model or untrained(game, self.network, key)
        train_state = Devices.current().copy(TrainState.create(model, self.optimizer))
        return AlphaZeroState(train_state, *self._begin(game))

    def step(self, game: Game, key: Array, state: AlphaZeroState) -> tuple[AlphaZeroState, Metrics]:
        play_key, update_key = jax.random.split(key)
        agent = self.search.agent(self.model(state))
        states, trajectory = training.self_play(
            game, agent, play_key, state.states, self.selfplay.moves
        )
        replay, recent = self._store(game, state.replay, state.recent, trajectory)
        train_state, history = state.train_state, []
        for number, chosen in enumerate(self._batches(update_key)):
            train_state, losses = self._update(
                game, update_key, np.uint32(number), train_state, replay, chosen
            )
            history.append(losses)
        metrics = training.mean_metrics(history) | training.game_metrics(trajectory)
        metrics["evaluations"] = metrics["positions"] * (getattr(agent, "simulations", 0) + 1)
        return AlphaZeroState(train_state, states, replay, recent), metrics

    def model(self, state: AlphaZeroState) -> Model:
        return state.train_state.model

    @jax.jit
    def _begin(self, game: Game) -> tuple[State, Replay, Trajectory | None]:
        selfplay = self.selfplay
        recent = Trajectory.empty(game, game.max_plies + selfplay.moves, selfplay.games)
        replay = Replay.like(self._examples(game, recent), selfplay.capacity(game))
        kept = None if self.targets.kind == "result" else Devices.current().split(recent, axis=1)
        return training.start(game, selfplay.games), replay, kept

    def _examples(self, game: Game, trajectory: Trajectory) -> Examples:
        """As they are stored."""
        examples = self.targets(game, trajectory)
        if self.selfplay.final_board_weight is not None and examples.final_board is None:
            examples = examples.replace(final_board=training.final_boards(trajectory))
        value = examples.value.astype(jnp.int8 if self.targets.kind == "result" else jnp.float32)
        return examples.replace(policy=examples.policy.astype(jnp.float16), value=value)

    @functools.partial(jax.jit, donate_argnames="replay")
    def _store(
        self, game: Game, replay: Replay, recent: Trajectory | None, new: Trajectory
    ) -> tuple[Replay, Trajectory | None]:
        if recent is None:  # a result can be filled in later, with no need to keep the moves
            return training.fill_results(replay, new).add(self._examples(game, new)), None
        recent = jax.tree.map(lambda old, new: jnp.concatenate([old[len(new) :], new]), recent, new)
        return replay.add(self._examples(game, recent), replacing=game.max_plies), recent

    @jax.jit
    def _update(
        self,
        game: Game,
        key: Array,
        number: Array,
        state: TrainState,
        replay: Replay,
        chosen: Any = None,
    ) -> tuple[TrainState, dict[str, Array]]:
        """One gradient step on the `chosen` examples of the replay buffer, or on random ones."""
        sample_key, update_key = jax.random.split(jax.random.fold_in(key, number))
        size = self.optimizer.batch_size
        examples = replay.sample(sample_key, size) if chosen is None else replay.newest(chosen)
        policy = examples.policy.astype(jnp.float32)  # rounding has moved its sum
        policy /= jnp.maximum(policy.sum(axis=1, keepdims=True), 1e-6)
        weights = {"value_weight": self.optimizer.value_weight}
        if self.selfplay.final_board_weight is not None:
            weights["final_board_weight"] = self.selfplay.final_board_weight
        loss = (
            self.loss.make() if self.loss.plugin else Partial(training.policy_value_loss, **weights)
        )
        return update_on(game, update_key, state, examples.replace(policy=policy), loss)

    def _batches(self, key: Array) -> list[Any]:
        """What `_update` takes as `chosen`, for each update of an iteration."""
        selfplay, optimizer = self.selfplay, self.optimizer
        if not selfplay.one_pass:
            return [None] * optimizer.updates
        order = np.asarray(jax.random.permutation(key, selfplay.games * selfplay.moves))
        return list(np.resize(order, (optimizer.updates, optimizer.batch_size)))

    def _warn_if_board_is_unused(self) -> None:
        if self.selfplay.final_board_weight is not None and not self.loss.plugin:
            warnings.warn(
                f"selfplay.final_board_weight does nothing, as network.kind={self.network.kind} "
                "does not predict the board",
                stacklevel=1,
            )
