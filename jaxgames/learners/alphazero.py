"""AlphaZero (Silver et al., Science 362, 2018): a network learns from its own searches' games."""

import warnings
from typing import Any, NamedTuple, Self

import jax
import numpy as np
from jax import Array

from jaxgames.base.devices import ONE_DEVICE, Devices
from jaxgames.core.game import Game
from jaxgames.evaluators.base import Uniform
from jaxgames.learners.base import Learner, Loader
from jaxgames.learners.search_config import Search
from jaxgames.learners.warm_start import initial_weights
from jaxgames.networks.architecture import Architecture, Weights
from jaxgames.networks.model import Model
from jaxgames.training.replay import Replay
from jaxgames.training.selfplay import SelfPlay, SelfPlayState
from jaxgames.training.types import Metrics
from jaxgames.training.update import Optimizer, TrainState, mean_losses


class Training(NamedTuple):
    """All that AlphaZero carries from one iteration to the next."""

    fit: TrainState
    lanes: SelfPlayState


class AlphaZero(Learner):
    """An iteration is some moves in every lane, and then some updates."""

    initial_model: str = ""  # whose weights training starts from
    network: Architecture = Architecture()
    search: Search = Search()
    selfplay: SelfPlay = SelfPlay()
    optimizer: Optimizer = Optimizer()
    first_weights: Weights = None  # once prepared
    devices: Devices = ONE_DEVICE

    def prepare(self, game: Game, key: Array, loader: Loader) -> Self:
        weights = initial_weights(game, key, self.network, self.initial_model, loader)
        return self.replace(first_weights=weights)

    def adapt(self, game: Game) -> Game:
        game = self.network.adapt(game)
        self.devices.require_divides("selfplay.games", self.selfplay.games)
        self.devices.require_divides("optimizer.batch_size", self.optimizer.batch_size)
        count, selfplay = self.devices.count, self.selfplay
        share = selfplay.replace(games=selfplay.games // count, replay=-(-selfplay.replay // count))
        share.check_memory(game)
        states = jax.eval_shape(share.init, game).states
        self.search.agent(Uniform()).check_memory(
            game, states, "search.simulations or selfplay.games"
        )
        self.optimizer.check_memory(game, self.network)
        if selfplay.final_board_weight is not None and not self.network.is_residual:
            warnings.warn(
                f"selfplay.final_board_weight does nothing, as network.kind={self.network.kind} "
                "does not predict the board",
                stacklevel=1,
            )
        return game

    def init(self, game: Game, key: Array) -> Training:
        weights = self.first_weights or self.network.init(game, key)
        fit = self.devices.copy(self.optimizer.init(weights))
        return Training(fit, self.selfplay.init(game, self.devices))

    def step(self, game: Game, key: Array, state: Training) -> tuple[Training, Metrics]:
        play_key, update_key = jax.random.split(key)
        agent = self.search.agent(self.model(state))
        lanes, stats = self.selfplay.play(game, agent, play_key, state.lanes, self.devices)
        fit, history = state.fit, []
        # A loop in Python: on the CPU, a convolution's gradient is far slower inside `lax.scan`.
        for number, chosen in enumerate(self._batches(update_key)):
            fit, losses = self.update(
                game, update_key, np.uint32(number), fit, lanes.replay, chosen
            )
            history.append(losses)

        positions = self.selfplay.games * self.selfplay.moves
        return Training(fit, lanes), mean_losses(history) | stats.metrics() | {
            "positions": positions,
            "evaluations": positions * (self.search.simulations + 1),
        }

    def model(self, state: Training) -> Model:
        return Model(architecture=self.network, weights=state.fit.weights)

    @jax.jit
    def update(
        self,
        game: Game,
        key: Array,
        number: Array,
        fit: TrainState,
        replay: Replay,
        chosen: Any = None,
    ) -> tuple[TrainState, dict[str, Array]]:
        """One gradient step on the `chosen` examples of the replay buffer, or on random ones."""
        sample_key, symmetry_key = jax.random.split(jax.random.fold_in(key, number))
        size = self.optimizer.batch_size
        examples = replay.sample(sample_key, size) if chosen is None else replay.newest(chosen)
        batch = self.optimizer.unpack(
            game, self.network, symmetry_key, self.devices.split(examples)
        )
        board_weight = self.selfplay.final_board_weight
        return self.optimizer.update(game, self.network, fit, batch, self.devices, board_weight)

    def _batches(self, key: Array) -> list[Any]:
        """What `update` takes as `chosen`, for each update of an iteration."""
        selfplay, optimizer = self.selfplay, self.optimizer
        if not selfplay.one_pass:
            return [None] * optimizer.updates
        order = np.asarray(jax.random.permutation(key, selfplay.games * selfplay.moves))
        return list(np.resize(order, (optimizer.updates, optimizer.batch_size)))

    def _spread_over(self, devices: Devices) -> Self:
        return self.replace(devices=devices)

    def _place(self, state: Training) -> Training:
        if self.devices.mesh is None:
            return super()._place(state)
        return Training(self.devices.copy(state.fit), self.devices.split(state.lanes))
